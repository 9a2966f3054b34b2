"""No model and no calibration: three scenes behind both lenses, and rigs that must not lock."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import cycle, product

from benchmarks.contenders import CYCLE, attempt, ours, peers, summary
from benchmarks.tables import Options, Row, Table
from focuslock.sim import Motor, SimRig, aerial_rig
from focuslock.sim.aerial import PAPER_LENSES

TOLERANCE = 2
RIGS = list(product(PAPER_LENSES, ("chart", "texture", "sea")))


def _lamp_off(seed: int) -> SimRig:
    rig = aerial_rig(seed)
    rig.view = replace(rig.view, light=0)
    return rig


def _frozen(seed: int) -> SimRig:
    rig = aerial_rig(seed)
    frame = rig.camera.capture()
    vars(rig.camera)["capture"] = lambda: frame
    return rig


FAULTS: dict[str, Callable[[int], SimRig]] = {
    "blank scene": lambda seed: aerial_rig(seed, scene="blank"),
    "lamp off": _lamp_off,
    "frozen camera": _frozen,
    "lens does not follow": lambda seed: aerial_rig(seed, motor=Motor(coupled=False)),
    "focus beyond travel": lambda seed: aerial_rig(seed, focus=522 + seed % 90),
}


def run(options: Options) -> list[Table]:
    contenders = {"predictive": ours()} | peers()
    rows: list[Row] = []
    for name, contender in contenders.items():
        kinds = zip(options.seeds(), cycle(RIGS))
        rigs = (aerial_rig(seed, *kind) for seed, kind in kinds)
        outcomes = [attempt(contender, r.camera, r.axis, r.error, TOLERANCE) for r in rigs]
        rows.append({"method": name} | summary(outcomes, TOLERANCE))
    for label, stated in (("stated", 8), ("not stated", 0)):
        kinds = zip(options.seeds(0.4), cycle(RIGS))
        rigs = (aerial_rig(seed, *kind, motor=Motor(backlash=8)) for seed, kind in kinds)
        outcomes = [
            attempt(ours(backlash=stated), r.camera, r.axis, r.error, TOLERANCE) for r in rigs
        ]
        rows.append({"method": f"predictive, backlash of 8 {label}"} | summary(outcomes, TOLERANCE))

    refusals: list[Row] = []
    for fault, make in FAULTS.items():
        row: Row = {"fault": fault, "runs": len(options.seeds(0.04))}
        for name, contender in contenders.items():
            outcomes = [
                attempt(contender, r.camera, r.axis, r.error, TOLERANCE)
                for r in map(make, options.seeds(0.04))
            ]
            row[f"{name} locks"] = sum(outcome.locked for outcome in outcomes)
            if results := [outcome.result for outcome in outcomes if outcome.result]:
                reasons = Counter(str(result.reason) for result in results)
                row["reasons"] = ", ".join(f"{reason} {count}" for reason, count in reasons.items())
                row["back at start"] = sum(result.position == result.start for result in results)
        refusals.append(row)
    note = (
        "Runs take turns through a chart, a texture and the sea, behind both lenses. Success is"
        f" a lock within {TOLERANCE} units. {CYCLE}"
    )
    return [Table("Unknown rig, no model", rows, note), Table("Rigs that must not lock", refusals)]
