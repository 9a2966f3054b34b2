"""Rigs with one or two faults each, and rigs that may be refused but must never lock falsely."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from benchmarks.contenders import brent
from benchmarks.hostile_rigs import FAULTS, UNFOCUSABLE, HostileRig, hostile_rig, unfocusable_rig
from benchmarks.hostile_runs import JUDGING, Verdict, false_seeds, in_parallel, tally
from benchmarks.metered import Metered
from benchmarks.tables import Options, Row, Table
from focuslock import autofocus

HOSTILE_SHARE = 10  # of `Options.runs`
BRENT = "Brent runs on the first fifth of the seeds. It is always given the rig's tolerance."

type Builder = Callable[[int], HostileRig]


def run(options: Options) -> list[Table]:
    ours, brents = _compare(hostile_rig, options, HOSTILE_SHARE)
    groups = {
        "all": ours,
        "one fault": [v for v in ours if len(v.faults) == 1],
        "two faults": [v for v in ours if len(v.faults) == 2],
        "tolerance stated": [v for v in ours if v.seed % 2 == 0],
        "no tolerance": [v for v in ours if v.seed % 2],
    }
    overall: list[Row] = [
        {"method": "predictive", "rigs": name} | tally(group)
        for name, group in groups.items()
        if group
    ]
    overall.append({"method": "Brent", "rigs": "a fifth"} | tally(brents))
    unfocusable, brents_unfocusable = _compare(unfocusable_rig, options, 1)
    return [
        Table("Hostile rigs", overall, f"{JUDGING} {BRENT} {false_seeds(ours)}"),
        Table(
            "Hostile rigs, by fault",
            _by_fault(FAULTS, ours, brents),
            "A rig with two faults counts in both rows.",
        ),
        Table(
            "Rigs that may be refused",
            _by_fault(UNFOCUSABLE, unfocusable, brents_unfocusable),
            false_seeds(unfocusable),
        ),
    ]


def trial(seed: int, build: Builder = hostile_rig, **options: Any) -> Verdict:
    """Focus one rig, with `options` for `autofocus` added to the rig's own."""
    rig = build(seed)
    try:
        result = autofocus(rig, rig, **(rig.options | options))
    except Exception as error:
        error.add_note(f"The rig had seed {seed} and the faults {rig.faults}.")
        raise
    return Verdict.of(
        result,
        seed=seed,
        faults=rig.faults,
        frames=rig.frames,
        error=rig.error(),
        tolerance=rig.tolerance,
    )


def brent_trial(seed: int, build: Builder = hostile_rig) -> Verdict:
    rig = build(seed)
    locked = brent(Metered(rig, rig), rig.tolerance, rig.options.get("window"))
    miss = abs(rig.error()) / rig.tolerance
    return Verdict(seed, rig.faults, rig.frames, miss if locked else None)


def _compare(build: Builder, options: Options, share: float) -> tuple[list[Verdict], list[Verdict]]:
    return (
        in_parallel(partial(trial, build=build), options.seeds(share)),
        in_parallel(partial(brent_trial, build=build), options.seeds(share / 5)),
    )


def _by_fault(
    names: Iterable[str], ours: Sequence[Verdict], brents: Sequence[Verdict]
) -> list[Row]:
    rows: list[Row] = []
    for name in names:
        if not (chosen := [v for v in ours if name in v.faults]):
            continue
        row: Row = {"fault": name} | tally(chosen)
        if theirs := [v for v in brents if name in v.faults]:
            counts = tally(theirs)
            row |= {f"Brent {key}": counts[key] for key in ("runs", "right %", "false locks")}
        rows.append(row)
    return rows
