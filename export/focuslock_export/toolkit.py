"""Rockchip's toolkit, in a process and a Python environment of its own.

It needs older libraries than focuslock does, logs from native code, litters its working folder, and
can simulate a model only in the process that built it. So that process stays, as a back end.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from focuslock.errors import InputError
from focuslock_export.checks import ExportError

WORKER = Path(__file__).with_name("toolkit_worker.py")


def converter_python() -> Path:
    """Return the interpreter that has the toolkit. It need not exist."""
    named = os.environ.get("FOCUSLOCK_CONVERTER")
    return Path(named).absolute() if named else Path(sys.prefix, "converter", "bin", "python")


def require_converter() -> None:
    if not converter_python().exists():
        raise InputError(
            f"the converter is not at {converter_python()}: `make export` installs it, and"
            " FOCUSLOCK_CONVERTER can name another Python that has rknn-toolkit2"
        )


class Simulator:
    """The converted model in the toolkit's simulator of the NPU. `log` is that of its build."""

    def __init__(self, worker: subprocess.Popen[str], scratch: Path) -> None:
        self._worker, self._scratch = worker, scratch
        self.toolkit_version: str = self._reply()["version"]
        self.log = self._read_log()

    def run(self, batch: np.ndarray) -> np.ndarray:
        np.save(self._scratch / "input.npy", batch)
        print(file=self._worker.stdin, flush=True)
        self._reply()
        return np.asarray(np.load(self._scratch / "output.npy"))

    def _reply(self) -> dict[str, Any]:
        assert self._worker.stdout
        if line := self._worker.stdout.readline():
            return dict(json.loads(line))
        self._worker.wait()
        cause = self._read_log().strip().rpartition("\n")[2]
        raise ExportError(f"the toolkit could not convert the model: {cause}")

    def _read_log(self) -> str:
        return (self._scratch / "toolkit.log").read_text(errors="replace")


@contextmanager
def convert(
    model: Path, target: Path, scratch: Path, calibration: Sequence[np.ndarray] = ()
) -> Iterator[Simulator]:
    """Write `target` for the RK3588: in fp16, or in int8 given `calibration` inputs."""
    require_converter()
    names = [f"calibration{index}.npy" for index in range(len(calibration))]
    for name, batch in zip(names, calibration, strict=True):
        np.save(scratch / name, batch)
    command: list[str | Path] = [converter_python(), "-I", WORKER]
    command += [model.resolve(), target.resolve(), *names]
    pipe = subprocess.PIPE
    with (
        (scratch / "toolkit.log").open("wb") as log,
        subprocess.Popen(
            command, cwd=scratch, stdin=pipe, stdout=pipe, stderr=log, text=True
        ) as worker,
    ):
        try:
            yield Simulator(worker, scratch)
        finally:
            worker.kill()
