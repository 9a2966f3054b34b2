"""Rockchip's toolkit, in a process of its own.

It logs from native code, litters its working folder, and can simulate a model only in the process
that built it. So that process stays, and serves as a back end.
"""

import os
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from ctypes import CDLL
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

from focuslock.errors import InputError
from focuslock_export.checks import ExportError

_built: Any = None  # In the toolkit's process: its RKNN object.


def toolkit_version() -> str:
    try:
        return version("rknn-toolkit2")
    except PackageNotFoundError as error:
        raise InputError("rknn-toolkit2 is not installed: `make export` installs it") from error


@dataclass(frozen=True)
class Simulator:
    """The converted model in the toolkit's simulator of the NPU, and the log of its build."""

    _process: ProcessPoolExecutor
    log: str

    def run(self, batch: np.ndarray) -> np.ndarray:
        return self._process.submit(_infer, batch).result()


@contextmanager
def convert(
    model: Path, target: Path, scratch: Path, calibration: Sequence[np.ndarray] = ()
) -> Iterator[Simulator]:
    """Write `target` for the RK3588: in fp16, or in int8 given `calibration` inputs."""
    inputs = [scratch.resolve() / f"calibration{index}.npy" for index in range(len(calibration))]
    for path, batch in zip(inputs, calibration, strict=True):
        np.save(path, batch)
    log = scratch / "toolkit.log"
    log.write_bytes(b"")
    paths = (model.resolve(), target.resolve(), log.resolve())
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        try:
            process.submit(_build, *paths, [path.name for path in inputs]).result()
        except (ExportError, BrokenProcessPool) as error:
            raise ExportError(f"the toolkit could not convert the model: {error}") from error
        yield Simulator(process, log.read_text(errors="replace"))


def _build(model: Path, target: Path, log: Path, calibration: list[str]) -> None:
    global _built
    os.chdir(log.parent)
    with log.open("ab") as file:
        os.dup2(file.fileno(), sys.stdout.fileno())
        os.dup2(file.fileno(), sys.stderr.fileno())
    dataset = Path("calibration.txt")
    dataset.write_text("\n".join(calibration))
    try:
        from rknn.api import RKNN

        _built = RKNN(verbose=True)
        if (
            _built.config(target_platform="rk3588")
            or _built.load_onnx(str(model))
            or _built.build(do_quantization=bool(calibration), dataset=str(dataset))
            or _built.export_rknn(str(target))
            or _built.init_runtime()
        ):
            raise ExportError("a step returned an error")
    except Exception as error:  # Of any type, and not always one that can cross processes.
        raise ExportError(str(error).strip().rpartition("\n")[2]) from None
    finally:
        sys.stdout.flush()
        CDLL(None).fflush(None)


def _infer(batch: np.ndarray) -> np.ndarray:
    return np.asarray(_built.inference(inputs=[batch], data_format="nchw")[0])
