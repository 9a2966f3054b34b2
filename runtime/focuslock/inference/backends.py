"""Find a model's files, and choose what runs it."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from focuslock.errors import InputError
from focuslock.inference import npu

if TYPE_CHECKING:
    from focuslock.inference.manifest import Manifest

BACKENDS = ("auto", "rknn", "onnx")
WEIGHTS = Path(__file__).parents[1] / "weights"
SHIPPED = ("aerial", "wavemamba")
CONVERTED = "/usr/local/share/focuslock"  # or $FOCUSLOCK_MODELS: shipped models' .rknn files

log = logging.getLogger(__name__)


class Session(Protocol):
    def run(self, batch: np.ndarray) -> np.ndarray:
        """Map float32 (batch, channels, height, width) to (batch, outputs)."""


@dataclass(frozen=True)
class LoadedModel:
    manifest: "Manifest"
    session: Session
    backend: str
    backend_reason: str


def model_path(name_or_path: str | Path) -> Path:
    """Take a shipped model's name, a model's file, or the folder that training wrote."""
    if name_or_path in SHIPPED:
        return WEIGHTS / f"{name_or_path}.onnx"
    path = Path(name_or_path)
    if path.is_dir():
        found = sorted(path.glob("*.onnx")) or sorted(path.glob("*.rknn"))
        if len(found) != 1:
            raise InputError(f"{path} holds {len(found)} models: name one .onnx or .rknn file")
        return found[0]
    if path.suffix not in (".onnx", ".rknn"):
        raise InputError(
            f"unknown model {str(path)!r}: name {', '.join(SHIPPED)}, or a .onnx or .rknn file"
        )
    return path


def open_model(name_or_path: str | Path, backend: str = "auto", cores: str = "auto") -> LoadedModel:
    """Only `auto` falls back, and it says why."""
    from focuslock.inference.manifest import read_manifest

    if backend not in BACKENDS:
        raise InputError(f"unknown back end {backend!r}: choose from {', '.join(BACKENDS)}")
    if cores not in npu.CORE_MASKS:
        raise InputError(f"unknown NPU cores {cores!r}: choose from {', '.join(npu.CORE_MASKS)}")
    path = model_path(name_or_path)
    manifest = read_manifest(path)
    if backend == "rknn":
        return _on_npu(path, manifest, cores, "asked for by name")
    if backend == "onnx":
        return _on_cpu(path, manifest, "asked for by name")
    try:
        return _on_npu(path, manifest, cores, "the NPU passed its known-answer check")
    except (OSError, InputError) as error:
        if not path.with_suffix(".onnx").exists():
            raise
        loud = logging.WARNING if npu.on_board() else logging.INFO
        return _on_cpu(path, manifest, str(error), loud)


def _on_cpu(path: Path, named: "Manifest", reason: str, level: int = logging.INFO) -> LoadedModel:
    from focuslock.inference.cpu import CpuSession

    model = path.with_suffix(".onnx")
    manifest = _twin_manifest(model, path, named)
    session = CpuSession(model, manifest.input_shape)
    log.log(level, "%s runs on ONNX Runtime: %s", model.name, reason)
    return LoadedModel(manifest, session, "onnx", reason)


def _on_npu(path: Path, named: "Manifest", cores: str, reason: str) -> LoadedModel:
    if not npu.on_board():
        raise OSError("this machine has no RK3588 NPU")
    model = path.with_suffix(".rknn")
    if path.parent == WEIGHTS and not model.exists():
        model = Path(os.environ.get("FOCUSLOCK_MODELS", CONVERTED)) / model.name
    if not model.exists():
        raise InputError(f"{model} is missing: make it with focuslock-export")
    manifest = _twin_manifest(model, path, named)
    if manifest.npu is None:
        raise InputError(f"the manifest of {model} has no known answers: run focuslock-export")
    session = npu.NpuSession(model, manifest.input_shape, manifest.npu, cores)
    log.info("%s runs on the NPU: %s", model.name, reason)
    return LoadedModel(manifest, session, "rknn", reason)


def _twin_manifest(model: Path, named_path: Path, named: "Manifest") -> "Manifest":
    """Read the manifest of `model`, which must hold the same weights as the file that was named."""
    from focuslock.inference.manifest import read_manifest

    if model == named_path:
        return named
    twin = read_manifest(model)
    if len({m.npu.source_sha256 if m.npu else m.sha256 for m in (twin, named)}) > 1:
        raise InputError(f"{model} holds other weights than {named_path}: export it again")
    return twin
