"""WaveMamba-IQA beside the classical measures: the micro-assembly paper's Table 2 and Figure 8.

SROCC and PLCC are taken in each sequence against the paper's label, which falls linearly with the
distance from focus, and then averaged over the sequences.
"""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from benchmarks.tables import Options, Row, Table
from focuslock.measures import MEASURES, sharpness
from focuslock.sweeps import open_sweep
from focuslock_models.examples import correlations
from focuslock_models.score_data import CAMERAS, unseen_sequence

PAPER = {"horizontal": (0.9786, 0.9624), "oblique": (0.9598, 0.9443)}
NAMES = sorted(MEASURES, key=lambda name: name != "wavemamba")


def run(options: Options) -> list[Table]:
    tables = [_simulated(options.seeds(0.04))]
    return [*tables, _real(options.stacks)] if options.stacks else tables


def _correlations(frames: Iterable[np.ndarray], labels: Sequence[float]) -> np.ndarray:
    """Return [measure, SROCC or PLCC]."""
    scores = np.array([[sharpness(frame, name) for name in NAMES] for frame in frames])
    return np.array([correlations(column.tolist(), labels) for column in scores.T])


def _simulated(seeds: range) -> Table:
    rows: list[Row] = [{"measure": name} for name in (*NAMES, "the paper's, on its own data")]
    for camera in CAMERAS:
        sequences = (unseen_sequence(seed, camera) for seed in seeds)
        found = [_correlations([e.grey for e in s], [e.score for e in s]) for s in sequences]
        for row, pair in zip(rows, [*np.mean(found, 0).tolist(), PAPER[camera]], strict=True):
            row[f"SROCC, {camera}"], row[f"PLCC, {camera}"] = pair
    note = (
        f"{len(seeds)} unseen sequences a camera, each of 41 frames to 32 px of blur on both sides"
        " of focus, of a glinting sphere with its own size, place and light."
    )
    return Table("Sharpness scores on the simulated micro-assembly cameras", rows, note)


def _real(stacks: Path) -> Table:
    rows: list[Row] = []
    sroccs = []
    for source in sorted(stacks.glob("*/source.json")):
        sweep = open_sweep(source.parent)
        focus = sweep.positions[json.loads(source.read_bytes())["reference_frame"]]
        sroccs.append(_correlations(sweep, [-abs(at - focus) for at in sweep.positions])[:, 0])
        rows.append(
            {"stack": source.parent.name} | dict(zip(NAMES, sroccs[-1].tolist(), strict=True))
        )
    if sroccs:
        rows.append({"stack": "mean"} | dict(zip(NAMES, np.mean(sroccs, 0).tolist(), strict=True)))
    note = (
        "SROCC against the distance from each stack's reference frame, on whole frames. No stack"
        " was trained on. Most references are the peak of a gradient score, which favours those."
    )
    return Table("Sharpness scores on real stacks", rows, note)
