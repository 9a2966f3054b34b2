"""The time of one inference on each back end that is present, and on a board for each core mask.

Where PyTorch is installed, WaveMamba's `paper` preset is timed too, with random weights. Where
Rockchip's toolkit is, its simulator of the NPU does the inference in a closed loop.
"""

import os
import time
from collections.abc import Callable
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.tables import Options, Row, Table
from focuslock import autofocus
from focuslock.errors import InputError
from focuslock.inference import DefocusModel, ScoreModel, load_defocus_model, npu
from focuslock.inference.backends import SHIPPED, LoadedModel, model_path, open_model
from focuslock.inference.cpu import CpuSession
from focuslock.inference.models import as_model
from focuslock.sim import aerial_rig

THREADS = [count for count in (1, 2, 4) if count <= (os.cpu_count() or 1)]
LOCK_UNITS = 2


def run(options: Options) -> list[Table]:
    frame, repeats = aerial_rig(options.seed).render(50), len(options.seeds(0.2))
    rows = [row for name in SHIPPED for row in _timings(name, frame, repeats)]
    note = (
        f"Wall time from a 512x512 frame to its number, encoding included, over {repeats} runs."
        + ("" if npu.on_board() else " This machine has no NPU.")
    )
    tables = [Table("Inference", rows, note)]
    if find_spec("torch"):
        tables.append(_presets(frame, repeats))
    if find_spec("onnx"):
        from focuslock_export.toolkit import converter_python

        if converter_python().exists():
            tables.append(closed_loop(options.seeds(0.1)))
    return tables


def _times_ms(loaded: LoadedModel, frame: np.ndarray, repeats: int) -> np.ndarray:
    model = as_model(loaded)
    read: Callable[[np.ndarray], float] = (
        model.score if isinstance(model, ScoreModel) else model.defocus
    )
    model.session.run(np.zeros(model.manifest.input_shape, np.float32))  # Warm up.
    marks = [time.perf_counter()]
    for _ in range(repeats):
        read(frame)
        marks.append(time.perf_counter())
    return 1000 * np.diff(marks)


def _on_threads(name: str | Path, threads: int) -> LoadedModel:
    loaded = open_model(name, "onnx")
    session = CpuSession(model_path(name), loaded.manifest.input_shape, threads)
    return replace(loaded, session=session)


def _timings(name: str, frame: np.ndarray, repeats: int) -> list[Row]:
    def row(backend: str, loaded: LoadedModel) -> Row:
        median, slow = np.percentile(_times_ms(loaded, frame, repeats), [50, 99]).tolist()
        return {"model": name, "back end": backend, "median, ms": median, "p99, ms": slow}

    rows = [row(f"ONNX Runtime, {count} thread(s)", _on_threads(name, count)) for count in THREADS]
    for cores in npu.CORE_MASKS if npu.on_board() else ():
        try:
            rows.append(row(f"NPU, cores {cores}", open_model(name, "rknn", cores)))
        except (OSError, InputError) as error:
            rows.append({"model": name, "back end": f"NPU, cores {cores}: {error}"})
    return rows


def _presets(frame: np.ndarray, repeats: int) -> Table:
    from focuslock_models.storage import build, save_onnx

    edge = _on_threads("wavemamba", 2)
    edge_ms = float(np.median(_times_ms(edge, frame, repeats)))
    with TemporaryDirectory() as folder:
        path, changes = Path(folder, "paper.onnx"), {"input_shape": (1, 3, 224, 224)}
        manifest = edge.manifest.model_copy(update=changes | {"network": "paper"})
        save_onnx(build("paper"), manifest, path)
        paper_ms = float(_times_ms(_on_threads(path, 2), frame, 1)[0])
    rows: list[Row] = [
        {"preset": "edge", "one frame, ms": edge_ms, "times as fast": paper_ms / edge_ms},
        {"preset": "paper", "one frame, ms": paper_ms, "times as fast": 1},
    ]
    note = "ONNX Runtime on two threads, all crops of one frame. `paper` has random weights."
    return Table("WaveMamba's presets", rows, note)


def closed_loop(seeds: range) -> Table:
    from focuslock_export.toolkit import convert

    def row(backend: str, model: DefocusModel) -> Row:
        runs = []
        for rig in map(aerial_rig, seeds):
            result = autofocus(rig.camera, rig.axis, tolerance=LOCK_UNITS, model=model)
            error = abs(rig.error())
            runs.append((100 * (result.locked and error <= LOCK_UNITS), error, result.frames))
        means = np.mean(runs, 0).tolist()
        columns = (f"locked within {LOCK_UNITS} units, %", "mean error", "frames")
        return {"inference by": backend} | dict(zip(columns, means, strict=True))

    model = load_defocus_model("aerial", "onnx")
    with TemporaryDirectory() as name:
        folder = Path(name)
        with convert(model_path("aerial"), folder / "aerial.rknn", folder) as simulator:
            simulated = replace(model, session=simulator, backend="rknn")
            rows = [row("ONNX Runtime", model), row("the RKNN simulator, fp16", simulated)]
    note = f"`predictive` on the same {len(seeds)} seeded runs of the aerial rig."
    return Table("A closed loop on the NPU's simulator", rows, note)
