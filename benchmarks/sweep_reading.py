"""Time and peak memory to score short and long sweeps, from Python and from the command line.

Each case runs once in a fresh process, so both figures include starting Python and its imports.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import tifffile

from benchmarks.tables import Options, Row, Table

SIDE_PX = 512
COUNTS = (20, 2000)
# A child's ru_maxrss starts from its parent's, so each reports its own high-water mark.
PEAK = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
PROGRAMS = {
    "Python": (
        "from focuslock.sweeps import open_sweep; from focuslock.measures import sharpness; "
        "[sharpness(frame) for frame in open_sweep(sys.argv[1])]"
    ),
    "command": (
        "from focuslock.cli import main; "
        "assert main(['score', sys.argv[1], '--measure', 'smsg', '--json']) == 0"
    ),
}


def run(options: Options) -> list[Table]:
    rows: list[Row] = []
    stores = {"8-bit PNG folder": _png_folder, "12-bit TIFF stack": _tiff, "MPEG-4 video": _video}
    for label, store in stores.items():
        by_program: dict[str, Row] = {name: {"sweep": label, "through": name} for name in PROGRAMS}
        for count in COUNTS:
            with tempfile.TemporaryDirectory() as folder:
                store(Path(folder), count)
                for name, program in PROGRAMS.items():
                    seconds, peak_mb = _measure(program, folder)
                    by_program[name] |= {f"{count}: s": seconds, f"{count}: peak MB": peak_mb}
        rows += by_program.values()
    note = (
        f"SMSG of every {SIDE_PX}x{SIDE_PX} frame, once, in a fresh process on one thread, "
        "start-up included. The command is `focuslock score --measure smsg --json`."
    )
    return [Table("Scoring sweeps of 20 and 2,000 frames", rows, note)]


def _measure(program: str, folder: str) -> tuple[float, float]:
    threads = {"OMP_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1", "OPENCV_FFMPEG_THREADS": "1"}
    began = time.perf_counter()
    output = subprocess.check_output(
        [sys.executable, "-c", f"import sys; {program}; {PEAK}", folder], env=os.environ | threads
    )
    return time.perf_counter() - began, int(output.split()[-1]) / 1024


def _frames(count: int) -> Iterator[np.ndarray]:
    coarse = np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8)
    scene = cv2.resize(coarse, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_NEAREST)
    for offset in np.linspace(-10, 10, count):
        yield cv2.blur(scene, (1 + 2 * round(abs(offset)),) * 2)


def _png_folder(folder: Path, count: int) -> None:
    for index, frame in enumerate(_frames(count)):
        cv2.imwrite(str(folder / f"z{index}.png"), frame)


def _tiff(folder: Path, count: int) -> None:
    pages = (frame * np.uint16(16) for frame in _frames(count))
    tifffile.imwrite(folder / "sweep.tif", pages, shape=(count, SIDE_PX, SIDE_PX), dtype=np.uint16)


def _video(folder: Path, count: int) -> None:
    codec, size = cv2.VideoWriter.fourcc(*"mp4v"), (SIDE_PX, SIDE_PX)
    writer = cv2.VideoWriter(str(folder / "sweep.mp4"), codec, 25, size, isColor=False)
    for frame in _frames(count):
        writer.write(frame)
    writer.release()
