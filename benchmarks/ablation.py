"""Each of the search's mechanisms is switched off in turn, on the rigs that it is there for."""

from collections.abc import Sequence
from functools import partial
from itertools import product

import numpy as np

from benchmarks.conditions import trial
from benchmarks.hostile_faults import KINDS
from benchmarks.hostile_rigs import hostile_rig, unfocusable_rig
from benchmarks.hostile_runs import Verdict, in_parallel, tally
from benchmarks.metered import Metered
from benchmarks.stacks import Truth, every_start
from benchmarks.tables import Options, Row, Table
from focuslock import Axis, Camera, Check, FocusResult
from focuslock.focusing.loop import FocusRun
from focuslock.motion.drive import Drive
from focuslock.search.tuning import Tuning

SHARE = 0.2  # of `Options.runs`, for each row
UNFOCUSABLE, GLINTS = "rigs that may be refused", "glints"
# Kinds of hostile rig, each of which comes with a second fault in every other run.
MECHANISMS: dict[str, str] = {
    Check.IT_IS_BLUR: UNFOCUSABLE,
    Check.FALLS_ON_BOTH_SIDES: "backlash",
    Check.THE_MAIN_PEAK: "two surfaces",
    Check.MEASURED_SCATTER: "settling",
    Check.AT_THE_ANSWER: "backlash",
    Check.NO_SINGLE_FRAME: "odd frame",
    "backlash guesses": "backlash",
    "one-way approach": "backlash",
    "slip guesses": "slip",
    "lead-in": "slip",
    "sweep": "slip",
    "waiting": "late frames",
    "averaging": "unsteady air",
    "masking": "static marks",
    "spotlight": "sparse detail",
    "main hill": "two surfaces",
    "upper hill": "two surfaces",
    "unseen side": "two surfaces",
    "glare": GLINTS,
}
COLUMNS = ("right %", "false locks", "frames")


def run(options: Options) -> list[Table]:
    seeds, rows = options.seeds(SHARE), list[Row]()
    whole = {kind: _figures(seeds, kind, ()) for kind in dict.fromkeys(MECHANISMS.values())}
    for mechanism, kind in MECHANISMS.items():
        without = _figures(seeds, kind, (mechanism,))
        rows.append(
            {"switched off": str(mechanism), "rigs": kind} | _compared(whole[kind], without)
        )
    if options.stacks is not None:
        folders = sorted(source.parent for source in options.stacks.glob("*/source.json"))
        figures = []
        for off in ((), ("flat top",)):
            scores = [
                every_start(folder, truth, partial(_replay, without=off))
                for folder in folders
                if not (truth := Truth.read(folder)).phase_object
            ]
            each = [(100 * score.success, score.false_locks, score.frames) for score in scores]
            totals = np.mean(each, 0) * (1, len(scores), 1)
            figures.append(dict(zip(COLUMNS, totals.tolist(), strict=True)))
        rows.append({"switched off": "flat top", "rigs": "real stacks"} | _compared(*figures))
    note = f"Each row is the same {len(seeds)} seeded rigs, with the mechanism and without it."
    return [Table("Ablation", rows, note)]


def _compared(whole: Row, without: Row) -> Row:
    sides = {"with": whole, "without": without}
    return {f"{column} {side}": sides[side][column] for column, side in product(COLUMNS, sides)}


def _figures(seeds: range, kind: str, without: Sequence[str]) -> Row:
    return tally(in_parallel(partial(_trial, kind=kind, without=without), seeds))


def _trial(seed: int, kind: str, without: Sequence[str]) -> Verdict:
    if kind == GLINTS:
        case = trial(seed, [GLINTS])
        result = _focus(case.rig.camera, case.rig.axis, without, tolerance=2)
        error, tolerance = case.rig.error() - case.offset, 2.0
    else:
        rig = (
            unfocusable_rig(seed) if kind == UNFOCUSABLE else hostile_rig(seed, _faults(seed, kind))
        )
        result = _focus(rig, rig, without, **rig.options)
        error, tolerance = rig.error(), rig.tolerance
    return Verdict.of(
        result, seed=seed, faults=(kind,), frames=result.frames, error=error, tolerance=tolerance
    )


def _faults(seed: int, kind: str) -> set[str]:
    rng = np.random.default_rng(seed)
    kinds = [kind, *rng.choice(["lighting", "odd frame", "vibration"], seed // 2 % 2).tolist()]
    return {KINDS[name][rng.integers(len(KINDS[name]))].__name__ for name in dict.fromkeys(kinds)}


def _replay(rig: Metered, tolerance: float, without: Sequence[str]) -> FocusResult:
    return _focus(rig, rig, without, tolerance=tolerance)


def _focus(
    camera: Camera,
    axis: Axis,
    without: Sequence[str],
    *,
    tolerance: float | None = None,
    window: Sequence[float] | None = None,
    backlash: float = 0,
) -> FocusResult:
    drive = Drive(axis, window, backlash=backlash)
    return FocusRun(camera, drive, tolerance=tolerance, tuning=Tuning(without=without)).execute()
