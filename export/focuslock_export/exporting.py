"""From a checkpoint or an ONNX model to a checked `.rknn`."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from focuslock.errors import InputError
from focuslock.inference import DefocusModel, npu
from focuslock.inference.backends import SHIPPED, LoadedModel, Session, model_path
from focuslock.inference.cpu import CpuSession
from focuslock.inference.encoding import ENCODERS
from focuslock.inference.manifest import (
    Manifest,
    NpuBuild,
    manifest_path,
    read_manifest,
    write_manifest,
)
from focuslock.inference.models import as_model
from focuslock_export.checks import ExportError, Placement, check_graph, check_log, check_parity
from focuslock_export.frames import check_frames
from focuslock_export.toolkit import Simulator, convert, require_converter

# The most that any frame may differ by: for the CNN a share of the manifest's scale, which is half
# the defocus that it was trained to; for WaveMamba a score.
DEFOCUS_BOUNDS = {"fp16": 1 / 512, "int8": 0.1}
SCORE_BOUNDS = {"fp16": 0.005, "int8": 0.1}
OWN_ERROR_SHARE = 0.25  # of a CNN's mean error: a difference that it drowns is allowed too
ONNX_BOUND_SHARE = 0.1  # of the fp16 bound, between PyTorch and ONNX Runtime


@dataclass(frozen=True)
class Report:
    """Differences are per frame, in axis units for the CNN and in score for WaveMamba."""

    model: Path
    manifest: Manifest
    onnx_bytes: int
    placement: Placement
    onnx_differences: np.ndarray | None  # None for a shipped model
    rknn_differences: np.ndarray
    bound: float


def export(
    source: str | Path,
    out: Path,
    precision: str = "fp16",
    sweep: Path | None = None,
    bound: float | None = None,
) -> Report:
    """Write the `.rknn`, the ONNX model and their manifests into `out`, or else nothing.

    `sweep` has frames from across the focus range, for the checks and for int8's calibration.
    """
    require_converter()
    from_checkpoint = Path(source).suffix == ".pt"
    origin = Path(source) if from_checkpoint else model_path(source)
    if source in SHIPPED:
        reference, manifest = None, read_manifest(origin)
    else:  # Only this needs PyTorch.
        from focuslock_models.session import TorchSession
        from focuslock_models.storage import load_network, save_onnx

        network, manifest = load_network(source)
        reference = TorchSession(network)
    frames = check_frames(manifest, origin.parent, sweep)
    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".export-", dir=out) as folder:
        model = Path(folder) / ("model.onnx" if from_checkpoint else origin.name)
        if from_checkpoint:
            manifest = save_onnx(network, manifest, model)
        else:
            shutil.copyfile(origin, model)
            write_manifest(model, manifest)
        report = convert_checked(model, manifest, reference, frames, precision, bound)
        for path in (model, report.model):
            for file in (path, manifest_path(path)):
                file.replace(out / file.name)
    return replace(report, model=out / report.model.name)


def convert_checked(
    model: Path,
    manifest: Manifest,
    reference: Session | None,
    frames: Sequence[np.ndarray],
    precision: str = "fp16",
    bound: float | None = None,
) -> Report:
    """Convert `model` in its folder, and hold it to `reference`, the network in PyTorch.

    The shipped models need no reference: the tests hold them to PyTorch.
    """
    if precision not in SCORE_BOUNDS:
        raise InputError(f"unknown precision {precision!r}: choose from fp16, int8")
    check_graph(model)
    bound = bound or _default_bound(manifest, precision)
    on_cpu = _readings(CpuSession(model, manifest.input_shape), manifest, frames)
    onnx_differences = None
    if reference is not None:
        onnx_differences = check_parity(
            "ONNX Runtime differs from PyTorch",
            on_cpu,
            _readings(reference, manifest, frames),
            ONNX_BOUND_SHARE * _default_bound(manifest, "fp16"),
        )
    encoded = map(ENCODERS[manifest.network], frames) if precision == "int8" else []
    calibration = [crops[: manifest.input_shape[0]] for crops in encoded]
    target = model.with_suffix(".rknn")
    with convert(model, target, model.parent, calibration) as simulator:
        placement = check_log(simulator.log)
        simulated = _readings(simulator, manifest, frames)
        name = "the RKNN simulator differs from ONNX Runtime"
        rknn_differences = check_parity(name, simulated, on_cpu, bound)
        build = NpuBuild(
            toolkit=simulator.toolkit_version,
            precision=precision,
            source_sha256=manifest.sha256,
            known_answers=_known_answers(simulator, manifest),
        )
    sealed = write_manifest(target, manifest.model_copy(update={"npu": build}))
    return Report(
        target, sealed, manifest.size_bytes, placement, onnx_differences, rknn_differences, bound
    )


def _default_bound(manifest: Manifest, precision: str) -> float:
    if manifest.network == "mobilenetv2":
        return max(
            DEFOCUS_BOUNDS[precision] * manifest.scale, OWN_ERROR_SHARE * manifest.mean_error
        )
    return SCORE_BOUNDS[precision]


def _readings(session: Session, manifest: Manifest, frames: Sequence[np.ndarray]) -> np.ndarray:
    """Run the frames as the runtime would, to get the numbers that its user sees."""
    model = as_model(LoadedModel(manifest, session, "under test", ""))
    read = model.defocus if isinstance(model, DefocusModel) else model.score
    return np.array([read(frame) for frame in frames])


def _known_answers(simulator: Simulator, manifest: Manifest) -> tuple[list[float], list[float]]:
    sharp, soft = (simulator.run(npu.probe(index, manifest.input_shape)) for index in (0, 1))
    if not np.isfinite(np.stack([sharp, soft])).all() or npu.agrees(sharp, soft[0].tolist()):
        raise ExportError("the model's output does not follow its input, so it cannot be checked")
    return sharp[0].tolist(), soft[0].tolist()
