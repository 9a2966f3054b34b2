"""A supervisor on the simulator's clock, and a real service in a process of its own."""

import os
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from focuslock.devices.temperature import CheckedThermometer
from focuslock.rig import open_rig
from focuslock.service import Client, Supervisor, listening
from focuslock.sim import Thermal
from tests.rig.rigs import SIM, config_of

RIG = SIM + '[temperature]\ndriver = "sim"\n[sim]\nfocus = 300\nstart = 200\n[service]\n'
CHART = '[chart]\nswitch_in = ["M8"]\nswitch_out = ["M9"]\nsettle_s = 0\n'
FOCUSLOCK = [sys.executable, "-c", "import sys, focuslock.cli as cli; sys.exit(cli.main())"]


@dataclass
class Harness:
    """`readings` come from the sensor first; an exception among them is raised."""

    sim: object
    supervisor: Supervisor = None
    readings: list = field(default_factory=list)
    events: list = field(default_factory=list)

    def read(self):
        reading = self.readings.pop(0) if self.readings else self.sim.thermal.read()
        if isinstance(reading, Exception):
            raise reading
        return reading

    def run_for(self, seconds):
        """Return the triggers of the moves that were made meanwhile."""
        clock, seen = self.sim.clock, len(self.events)
        end_s = clock.monotonic() + seconds
        while clock.monotonic() < end_s:
            clock.sleep(self.supervisor.step())
        return [event["trigger"] for event in self.events[seen:] if event["event"] == "end"]

    def warm(self, by_c, over_s, lag_s=1e-3, units_per_c=1.5):
        sim = self.sim
        began_s, first_c, sim.focus = sim.clock.monotonic(), sim.thermal.read(), sim.true_focus()

        def ambient_c(time_s):
            return first_c + by_c * min((time_s - began_s) / over_s, 1)

        sim.thermal = Thermal(sim.clock, ambient_c, units_per_c, lag_s)

    @property
    def status(self):
        return self.supervisor.status()


@contextmanager
def supervised(folder, text=RIG, change=lambda rig: rig):
    with open_rig(config_of(folder, text)) as rig:
        harness = Harness(rig.simulation[0])
        rig = change(replace(rig, thermometer=rig.thermometer and CheckedThermometer(harness.read)))
        with (
            Supervisor(rig, folder / "state", clock=harness.sim.clock) as harness.supervisor,
            harness.supervisor.following(harness.events.append),
        ):
            yield harness


@contextmanager
def socket_path():
    """A socket's path has 107 bytes at most, which pytest's folders can exceed."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder, "control.sock")


@contextmanager
def served(folder, text=RIG, **options):
    """Yield a client of a supervisor that runs in a thread, on the wall clock."""
    with (
        socket_path() as path,
        Supervisor(config_of(folder, text), folder / "state", **options) as supervisor,
        listening(supervisor, path),
    ):
        loop = threading.Thread(target=supervisor.run)
        loop.start()
        try:
            yield Client(path)
        finally:
            supervisor.stop()
            loop.join()


@contextmanager
def spawned(config, state, path):
    """Yield `focuslock serve` once it is ready, with the socket on which it notifies systemd."""
    address = path.with_name("notify.sock")
    address.unlink(missing_ok=True)
    command = [*FOCUSLOCK, "serve", "--config", config, "--state", state, "--socket", path]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notices:
        notices.bind(str(address))
        notices.settimeout(60)
        with subprocess.Popen(command, env=os.environ | {"NOTIFY_SOCKET": str(address)}) as process:
            try:
                while notices.recv(4096) != b"READY=1":
                    pass
                yield process, notices
            finally:
                process.kill()
