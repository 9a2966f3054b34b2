"""The maritime paper's Tables 8 to 11, on the simulated aerial rig with its CNN."""

import tracemalloc
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from benchmarks.contenders import (
    CYCLE,
    Contender,
    Outcome,
    as_printed,
    attempt,
    mean,
    ours,
    peers,
    summary,
)
from benchmarks.tables import Options, Row, Table
from focuslock import autofocus, load_defocus_model, sharpness
from focuslock.sim import SimRig, aerial_rig

TOLERANCE = 2
PAPER: Row = {
    "method": "the paper, on its own rig",
    "success %": 100,
    "mean error": 0.9,
    "frames": 9.1,
    "cycle ms": 728,
}


def run(options: Options) -> list[Table]:
    model, seeds = load_defocus_model("aerial"), options.seeds()
    default = ours(model=model)
    contenders = {"predictive": default} | {
        name: ours(name, model=model) for name in ("hybrid", "hill-climb", "cnn")
    }
    rows, runs = [], {}
    for name, contender in (contenders | peers()).items():
        rigs = (aerial_rig(seed) for seed in seeds)
        pairs = [(_attempt(contender, rig), rig.true_focus()) for rig in rigs]
        runs[name] = [as_printed(*pair) for pair in pairs]
        rows.append(
            {"method": name} | summary(runs[name], TOLERANCE) | _stability(runs[name], seeds)
        )
        if name in contenders and name != "predictive":
            checked = summary([outcome for outcome, _ in pairs], TOLERANCE)
            rows.append({"method": f"{name}, with the final check"} | checked)
    note = (
        f"Success is a lock within {TOLERANCE} units. {CYCLE} The paper's strategies stand as"
        " printed, where each answer counts as a lock, and as `focuslock` runs them."
    )
    return [
        Table("Aerial rig with its CNN", [*rows, PAPER], note),
        _stages(runs["predictive"], options.seed),
        _motion(default, options.seeds(0.2)),
    ]


def _attempt(contender: Contender, rig: SimRig) -> Outcome:
    return attempt(contender, rig.camera, rig.axis, rig.error, TOLERANCE)


def _stability(outcomes: Sequence[Outcome], seeds: range) -> Row:
    """The paper's Table 9. The final SMSG is over that at focus, in the first 50 runs."""
    ratios = [
        sharpness(rig.project(outcome.error)) / sharpness(rig.project(0))
        for outcome, rig in zip(outcomes[:50], map(aerial_rig, seeds), strict=False)
    ]
    spread = float(np.std([outcome.error for outcome in outcomes if outcome.locked] or [np.nan]))
    return {"error sd": spread, "final SMSG": mean(ratios)}


def _stages(outcomes: Sequence[Outcome], seed: int) -> Table:
    results = [outcome.result for outcome in outcomes if outcome.result]
    times_ms = {
        "CNN inference": [1e3 * result.stage_s["inference"] for result in results],
        "computing, a frame": [outcome.compute_ms / outcome.frames for outcome in outcomes],
        "computing, a run": [outcome.compute_ms for outcome in outcomes],
        "cycle": [outcome.cycle_ms() for outcome in outcomes],
    }
    rows: list[Row] = [
        {"stage": stage, "median ms": float(np.median(ms)), "p99 ms": float(np.percentile(ms, 99))}
        for stage, ms in times_ms.items()
    ]
    rig = aerial_rig(seed)
    tracemalloc.start()
    autofocus(rig.camera, rig.axis, tolerance=TOLERANCE)
    peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    note = (
        f"The paper's Table 10, for `predictive`. A run's arrays peak at {peak_mb:.0f} MB, the"
        " simulator's included."
    )
    return Table("Time per stage", rows, note)


def _motion(contender: Contender, seeds: range) -> Table:
    rows = []
    for name, shake_px, smear_px in (("static", 0.3, 0.0), ("shaken", 3.0, 0.5)):
        outcomes, jitter = [], []
        for rig in map(aerial_rig, seeds):
            rig.view = replace(rig.view, shake_px=shake_px, smear_px=smear_px)
            outcomes.append(_attempt(contender, rig))
            scores = [sharpness(rig.camera.capture()) for _ in range(5)]
            jitter.append(float(np.std(scores, ddof=1) / np.mean(scores)))
        rows.append(
            {"platform": name} | summary(outcomes, TOLERANCE) | {"SMSG jitter": mean(jitter)}
        )
    note = (
        "The paper's Table 11, for `predictive`. Shaken frames jump by 3 px and smear by 0.5 px"
        " (standard deviations)."
    )
    return Table("Static and shaken", rows, note)
