"""Where the time goes on the rig that `CONFIG=rig.toml` names. This moves its axes.

A first run finds focus. Each later run starts from a random place near it, inside the window.
"""

import random
import time
from typing import Any

import numpy as np

from benchmarks.tables import Options, Row, Table
from focuslock.focusing import FocusResult
from focuslock.rig import Rig, load_config, open_rig

RUNS_SHARE = 0.04
START_SHARE = 0.25
STAGES = ("move", "capture", "inference", "compute")


def _parts(result: Any) -> list[FocusResult]:
    return [result] if isinstance(result, FocusResult) else list(result.runs)


def _scatter(rig: Rig, homes: list[float], rng: random.Random) -> None:
    for drive, home in zip(rig.drives, homes, strict=True):
        reach = START_SHARE * drive.travel.span
        drive.move_axis(rng.uniform(*map(drive.travel.clamp, (home - reach, home + reach))))


def _spread(stage: str, per: str, times_s: list[float]) -> Row:
    median, p99 = (1000 * np.percentile(times_s, [50, 99])).tolist()
    return {"stage": stage, "per": per, "median ms": median, "p99 ms": p99}


def run(options: Options) -> list[Table]:
    if options.config is None:
        return []
    rng, results, walls_s = random.Random(options.seed), [], []
    with open_rig(load_config(options.config)) as rig:
        if not (first := rig.focus()).locked:
            raise OSError(f"the rig does not lock ({first.reason}); run focuslock doctor")
        homes = [axis.position() for axis in rig.axes]
        for _ in options.seeds(RUNS_SHARE):
            _scatter(rig, homes, rng)
            began_s = time.perf_counter()
            results.append(rig.focus())
            walls_s.append(time.perf_counter() - began_s)
    steps = [step for result in results for part in _parts(result) for step in part.trace]
    rows = [_spread(s, "frame", [getattr(step, f"{s}_s") for step in steps]) for s in STAGES]
    for stage in STAGES:
        totals_s = [sum(part.stage_s[stage] for part in _parts(result)) for result in results]
        rows.append(_spread(stage, "run", totals_s))
    rows.append(_spread("everything", "run", walls_s))
    note = (
        f"{sum(result.locked for result in results)} of {len(results)} runs locked, in "
        f"{np.mean([result.frames for result in results]):.1f} frames on average, from random "
        f"starts within {START_SHARE:.0%} of the travel from focus. Wall clock; 'everything' also "
        "holds the exposure and switches the chart."
    )
    return [Table("Time per stage on the configured rig", rows, note)]
