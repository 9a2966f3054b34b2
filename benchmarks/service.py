"""What the service costs, as a real process on the simulator with the CNN, on the wall clock."""

import os
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from benchmarks.tables import Options, Row, Table
from focuslock.service import Client

COMMAND = [sys.executable, str(Path(sysconfig.get_path("scripts"), "focuslock"))]
IDLE_S = 20.0
REPEATS = 15

RIG = """
[camera]
driver = "timed_rig:Camera"
[axis]
driver = "timed_rig:Axis"
limits = [0, 512]
tolerance = 2
[temperature]
driver = "sim"
[model]
path = "aerial"
"""
# The simulator, noting when it is first moved and first asked for a frame.
DRIVERS = """
import time
from pathlib import Path
from focuslock.sim import aerial_rig

SIM = aerial_rig({seed})

def note(name):
    now_s, path = time.monotonic(), Path(__file__).with_name(name)
    if not path.exists():
        path.write_text(repr(now_s))

class Camera:
    def capture(self):
        note("captured")
        return SIM.camera.capture()

class Axis:
    limits, resolution, position = SIM.axis.limits, SIM.axis.resolution, SIM.axis.position

    def move_to(self, position):
        note("moved")
        SIM.axis.move_to(position)
"""


class Service:
    """`focuslock serve`, once it has made its first run."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.client = folder, Client(folder / "socket")
        (folder / "moved").unlink(missing_ok=True)
        places = ["--config=rig.toml", "--state=state", "--socket=socket"]
        began_s = time.monotonic()
        self.process = subprocess.Popen(
            [*COMMAND, "serve", *places], cwd=folder, stderr=subprocess.DEVNULL
        )
        while not self._locked():
            if self.process.poll() is not None or time.monotonic() > began_s + 60:
                self.close()
                raise OSError("the service did not lock")
            time.sleep(0.1)
        self.first_move_s = float((folder / "moved").read_text()) - began_s

    def close(self) -> None:
        self.process.terminate()
        self.process.wait()

    def memory_mb(self, field: str = "VmRSS") -> float:
        return int(self._proc("status").partition(f"{field}:")[2].split()[0]) * 1024 / 1e6

    def open_files(self) -> int:
        time.sleep(0.2)  # for the last client's socket to close
        return len(list(Path(f"/proc/{self.process.pid}/fd").iterdir()))

    def idle_percent(self) -> float:
        before_s = self._cpu_s()
        time.sleep(IDLE_S)
        return 100 * (self._cpu_s() - before_s) / IDLE_S

    def trigger_to_capture_ms(self) -> float:
        (noted := self.folder / "captured").unlink(missing_ok=True)
        time.sleep(0.05)
        began_s = time.monotonic()
        self.client.trigger()
        return 1000 * (float(noted.read_text()) - began_s)

    def command_ms(self, *words: str) -> float:
        began_s, named = time.monotonic(), {"FOCUSLOCK_SOCKET": str(self.client.path)}
        subprocess.run([*COMMAND, *words], env=os.environ | named, capture_output=True, check=True)
        return 1000 * (time.monotonic() - began_s)

    def _locked(self) -> bool:
        with suppress(ConnectionError):
            return bool(self.client.status()["locked"])
        return False

    def _cpu_s(self) -> float:
        user, system = self._proc("stat").rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def _proc(self, name: str) -> str:
        return Path(f"/proc/{self.process.pid}/{name}").read_text()


def _median(measure: Callable[[], float], repeats: int = REPEATS) -> float:
    return float(np.median([measure() for _ in range(repeats)]))


def _costs(service: Service, first_move_s: float) -> list[Row]:
    figures = [
        ("start to first move, s", first_move_s, 1.5),
        ("trigger to first capture, ms", _median(service.trigger_to_capture_ms), 10),
        ("focuslock status, ms", _median(lambda: service.command_ms("status")), 150),
        ("focuslock --help, ms", _median(lambda: service.command_ms("--help")), 150),
        ("idle, % of a core", service.idle_percent(), 1),
    ]
    return [{"measure": name, "measured": value, "at most": most} for name, value, most in figures]


def _endurance(service: Service, refocuses: int) -> list[Row]:
    rows: list[Row] = []
    done = locks = 0
    for share in (0.1, 0.5, 1):
        while done < share * refocuses:
            done, locks = done + 1, locks + service.client.trigger()["locked"]
        held: Row = {"memory MB": service.memory_mb(), "open files": service.open_files()}
        rows.append({"refocuses": done, "locked": locks} | held)
    return rows


def run(options: Options) -> list[Table]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "rig.toml").write_text(RIG)
        (folder / "timed_rig.py").write_text(DRIVERS.format(seed=options.seed))

        def start_and_stop() -> float:
            (brief := Service(folder)).close()
            return brief.first_move_s

        first_move_s, service = _median(start_and_stop, 5), Service(folder)
        try:
            costs, endurance = _costs(service, first_move_s), _endurance(service, 10 * options.runs)
            peak_mb = service.memory_mb("VmHWM")
        finally:
            service.close()
    costs.append({"measure": "peak memory, MB", "measured": peak_mb, "at most": 200})
    note = (
        "`focuslock serve` with the CNN on ONNX Runtime. The simulator is in the same process, and "
        f"counts in its memory and its start. Times are medians, of 5 starts or {REPEATS} calls; "
        f"the trigger is the Python client's, and idling is measured over {IDLE_S:g} s."
    )
    return [
        Table("What the service costs", costs, note),
        Table("The service over many refocuses", endurance, "Each is a request over the socket."),
    ]
