"""Time on the host: a lock on small and huge frames, and the command line from start to end."""

import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np

from benchmarks.contenders import attempt, ours
from benchmarks.tables import Options, Row, Table
from focuslock import autofocus
from focuslock.frames import resolve_roi
from focuslock.sim import SimRig, View, aerial_rig

COMMANDS = (
    "--help",
    "focus --sim aerial",
    "focus --sim aerial --controller grbl",
    "focus --sim microassembly",
)


class Sensor:
    """A camera of any size, with the rig's picture in its middle."""

    def __init__(self, rig: SimRig, frame: np.ndarray) -> None:
        self._rig, self._frame = rig, frame

    def capture(self) -> np.ndarray:
        resolve_roi(self._frame.shape).cut(self._frame)[:] = self._rig.camera.capture()
        return self._frame


def run(options: Options) -> list[Table]:
    sizes = [_lock(shape, options.seeds(0.2)) for shape in ((128, 128), (512, 512), (6032, 8424))]
    note = (
        "`predictive` with no network, on one reused 12-bit frame. Memory is the peak of what"
        " one run allocates, the simulator included."
    )
    commands: list[Row] = [
        {"command": f"focuslock {words}", "median ms": _command_ms(words)} for words in COMMANDS
    ]
    return [
        Table("Computing in a lock", sizes, note),
        Table("The command line", commands, "From start to exit, over 7 runs."),
    ]


def _lock(shape: tuple[int, int], seeds: range) -> Row:
    frame = np.zeros(shape, np.uint16)
    view, per_frame = View(resolve_roi(shape).cut(frame).shape), []
    for seed in seeds:
        rig = aerial_rig(seed, scene="texture", view=view)
        outcome = attempt(ours(), Sensor(rig, frame), rig.axis, rig.error, 2)
        per_frame.append(outcome.compute_ms / outcome.frames)
    tracemalloc.start()
    autofocus(Sensor(rig, frame), rig.axis)
    peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return {
        "frame": f"{shape[1]}x{shape[0]}",
        "median ms a frame": float(np.median(per_frame)),
        "p99 ms a frame": float(np.percentile(per_frame, 99)),
        "frame MB": frame.nbytes / 1e6,
        "peak MB": peak_mb,
    }


def _command_ms(words: str) -> float:
    command, times = [str(Path(sys.executable).with_name("focuslock")), *words.split()], []
    for _ in range(7):
        began = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        times.append(time.perf_counter() - began)
    return 1e3 * float(np.median(times))
