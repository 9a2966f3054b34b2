"""Unknown rigs under a random mix of hard conditions (see `conditions`)."""

from collections import defaultdict
from copy import deepcopy

from benchmarks.conditions import CONDITIONS, SHARE, Trial, trial
from benchmarks.contenders import Contender, Outcome, attempt, ours, peers, summary
from benchmarks.tables import Options, Table

TOLERANCE = 2


def run(options: Options) -> list[Table]:
    shared, rivals = options.seeds(), peers()
    runs: dict[str, list[Outcome]] = defaultdict(list)
    by_condition: dict[str, list[Outcome]] = {name: [] for name in CONDITIONS}
    avoidable = 0
    for seed in options.seeds(4):
        case = trial(seed)
        backlash = case.rig.axis.motor.backlash
        outcome = _attempt(ours(backlash=backlash), case)
        runs["predictive"].append(outcome)
        for condition in case.conditions:
            by_condition[condition].append(outcome)
        if seed in shared:
            runs["predictive, on the peers' runs"].append(outcome)
            runs["the same, with no tolerance given"].append(
                _attempt(ours(backlash=backlash, told=False), case)
            )
            for name, rival in rivals.items():
                runs[name].append(_attempt(rival, case))
        if not outcome.locked:
            avoidable += any(
                abs(_attempt(rival, case).error) <= TOLERANCE for rival in rivals.values()
            )
    note = (
        f"Each run draws a lens, a scene, and each condition with a chance of {SHARE:g}. Success is"
        f" a lock within {TOLERANCE} units of where the scene's SMSG peaks, free of noise and"
        " glints; the row with no tolerance given aims at another, and is judged the same. A peer"
        f" ended within {TOLERANCE} units in {avoidable} of the runs that `predictive` refused."
    )
    rows = [{"method": name} | summary(outcomes, TOLERANCE) for name, outcomes in runs.items()]
    each = [{"condition": name} | summary(o, TOLERANCE) for name, o in by_condition.items() if o]
    kept = ("condition", "runs", "success %", "false locks", "refused", "frames")
    return [
        Table("Hard conditions", rows, note),
        Table(
            "Hard conditions, `predictive` under each", [{k: row[k] for k in kept} for row in each]
        ),
    ]


def _attempt(contender: Contender, case: Trial) -> Outcome:
    rig = deepcopy(case.rig)
    return attempt(contender, rig.camera, rig.axis, lambda: rig.error() - case.offset, TOLERANCE)
