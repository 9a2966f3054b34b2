"""The service on real serial drivers, with devices that are late, vanish or are cut short."""

import json
import random
import signal
import subprocess
import threading
import time
from contextlib import ExitStack

import numpy as np
import pytest

from focuslock.service import Client, Supervisor
from focuslock.service.state import State
from focuslock.sim import VirtualClock
from focuslock_bridge.emulators import serve_on_pty
from tests.bridge.bench import emulator_at, scale_of
from tests.rig.rigs import SIM, config_of, emulated, write
from tests.service.harness import CHART, FOCUSLOCK, served, socket_path, spawned

GRBL = f"""
[sim]
focus = 300
[camera]
driver = "sim"
[axis]
driver = "grbl"
port = "{{port}}"
units = "unit"
scale = {scale_of("grbl")}
limits = [0, 512]
tolerance = 2
"""


def until(condition):
    deadline_s = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.005)


def physical(emulator):
    return emulator.motor.physical / scale_of("grbl")


class Socket:
    """A port with a steady name, as in /dev/serial/by-id, and a controller with its own supply."""

    def __init__(self, folder, speed):
        self.port, self.cable, self.emulator = (
            folder / "port",
            ExitStack(),
            emulator_at("grbl", 100),
        )
        self.emulator.motor.speed = speed * abs(scale_of("grbl"))

    def plug(self):
        self.port.symlink_to(self.cable.enter_context(serve_on_pty(self.emulator)))
        self.cable.callback(self.port.unlink)


def test_a_port_that_is_late_and_then_vanishes_in_mid_move_is_waited_for(tmp_path):
    outlet, clock = Socket(tmp_path, speed=1500), VirtualClock()
    emulator, config = outlet.emulator, config_of(tmp_path, GRBL.format(port=outlet.port) + CHART)

    def run_for(seconds):
        end_s = clock.monotonic() + seconds
        while clock.monotonic() < end_s:
            clock.sleep(supervisor.step())
        return supervisor.status()

    with outlet.cable, Supervisor(config, tmp_path / "state", clock=clock) as supervisor:
        answer = supervisor.trigger()
        assert "cannot open" in run_for(100)["device_fault"]
        assert isinstance(answer.exception(0), OSError)
        outlet.plug()
        lock = run_for(12)["last_lock"]
        assert lock["positions"] == [pytest.approx(300, abs=2)]

        emulator.motor.place(20 * scale_of("grbl"))
        puller = threading.Thread(
            target=lambda: (until(lambda: emulator.moving), outlet.cable.close())
        )
        puller.start()
        supervisor.trigger()
        status = run_for(30)
        puller.join()
        assert (status["locked"], status["activity"]) == (False, "waiting")
        assert (status["last_failure"]["reason"], status["last_lock"]) == ("device_fault", lock)
        assert emulator.commands[-1] == "M8"

        supervisor.hold(60)
        outlet.plug()
        assert run_for(30)["device_fault"] is None
        assert emulator.commands[-1] == "M9"
        assert run_for(40)["locked"]
        assert physical(emulator) == pytest.approx(300, abs=2)

        outlet.cable.close()
        assert not run_for(5)["locked"]
        outlet.plug()
        assert run_for(12)["locked"]


def test_the_chart_goes_out_although_the_camera_is_missing(tmp_path):
    camera = f'[camera]\ndriver = "v4l2"\ndevice = "{tmp_path}/video0"\n'
    with emulated("grbl") as (emulator, text):
        config = config_of(tmp_path, camera + text[text.index("[axis]") :] + CHART)
        with Supervisor(config, tmp_path / "state") as supervisor:
            supervisor.step()
            assert "video0" in supervisor.status()["device_fault"]
            assert emulator.commands == ["M9"]


def test_a_shared_camera_is_open_only_during_a_run(tmp_path):
    (tmp_path / "shared_camera.py").write_text(
        "import numpy\nOPEN = []\nclass Camera:\n"
        "    def __init__(self): OPEN.append(True)\n"
        "    def close(self): OPEN.append(False)\n"
        "    def capture(self): return numpy.zeros((64, 64), 'u1')\n"
    )
    text = SIM.replace('"sim"', '"shared_camera:Camera"', 1) + "[service]\nshare_camera = true"
    with Supervisor(config_of(tmp_path, text), tmp_path / "state") as supervisor:
        supervisor.step()
        supervisor.step()
        assert __import__("shared_camera").OPEN == [True, False]


def test_a_hold_waits_for_the_run_on_the_callers_own_camera(tmp_path):
    exposing, finish = threading.Event(), threading.Event()

    class Camera:
        def capture(self):
            exposing.set()
            finish.wait()
            return np.zeros((64, 64), np.uint8)

    with served(tmp_path, SIM, camera=Camera()) as client:
        exposing.wait()
        assert client.status()["activity"] == "moving"
        threading.Timer(0.1, finish.set).start()
        status = client.hold()
        assert (status["activity"], status["runs"]) == ("held", 1)


def test_sigterm_in_mid_move_stops_the_motor_and_stores_no_focus(tmp_path):
    outlet = Socket(tmp_path, speed=20)
    emulator, config = outlet.emulator, write(tmp_path, GRBL.format(port=outlet.port) + CHART)
    with outlet.cable, socket_path() as path:
        outlet.plug()
        with spawned(config, tmp_path / "state", path) as (process, notices):
            assert b"WATCHDOG=1" in [notices.recv(4096) for _ in range(2)]
            until(lambda: emulator.moving)
            process.send_signal(signal.SIGTERM)
            assert process.wait(60) == 0
        assert not path.exists()
    assert not emulator.moving
    assert abs(emulator.motor.count - emulator.motor.targets[-1]) > abs(scale_of("grbl"))
    assert emulator.commands[-1] == "M9"
    state = json.loads((tmp_path / "state/state.json").read_bytes())
    assert (state["lock"], state["failure"]["reason"]) == (None, "cancelled")


def test_chart_out_tidies_up_after_a_kill(tmp_path):
    with emulated("grbl") as (emulator, text):
        config = write(tmp_path, text + CHART)
        subprocess.run([*FOCUSLOCK, "serve", "--config", config, "--chart-out"], check=True)
        assert (emulator.commands, emulator.motor.targets) == (["M9"], [])


@pytest.mark.slow
def test_200_kills_at_random_moments(tmp_path):
    """Each start is first kept from moving, by its interlock, to see it take the mirror out."""
    rng, door, folder = random.Random(0), tmp_path / "door", tmp_path / "state"
    service = '[service]\npoll_s = 0.01\n[service.interlock]\ndriver = "file"\npath = "door"\n'
    left_in = locks = 0
    with emulated("grbl") as (emulator, text), socket_path() as path:
        config, client = write(tmp_path, text + CHART + service), Client(path)

        def keep_busy():
            try:
                while True:
                    client.trigger()
            except OSError:
                return

        for kill in range(200):
            door.write_text("0")
            with spawned(config, folder, path):
                until(lambda: client.status()["interlock"])
                assert emulator.commands[-1] == "M9"
                door.write_text("1")
                (asker := threading.Thread(target=keep_busy)).start()
                if kill % 2:  # files are written just after the mirror goes out
                    until(lambda: emulator.commands[-1] == "M8")
                    until(lambda: emulator.commands[-1] == "M9")
                time.sleep(rng.uniform(0, 0.005 if kill % 2 else 0.8))
            asker.join()
            until(lambda: not emulator.moving)
            left_in += emulator.commands[-1] == "M8"
            if (folder / "state.json").exists():
                lock = State.model_validate_json((folder / "state.json").read_bytes()).lock
                assert lock is None or lock.positions[0] == pytest.approx(300, abs=2)
                locks += lock is not None
            assert all(json.loads(run.read_bytes()) for run in folder.glob("runs/*.json"))
    print(f"{left_in} kills left the mirror in; {locks} left a lock in the state")
    assert not list(folder.rglob("*.aside-*"))
    assert min(left_in, locks) > 50
