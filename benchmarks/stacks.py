"""Real through-focus sequences, replayed from every start, with no setting per stack.

Each is a folder with `positions.csv`, and a `source.json` that gives its `reference_frame` and
`accepted_frames`.
"""

import json
from pathlib import Path

from benchmarks.contenders import Contender, Outcome, attempt, mean, ours, peers
from benchmarks.tables import Options, Row, Table
from focuslock.sweeps import Replay, open_sweep

LONG_FRAMES = 15


def run(options: Options) -> list[Table]:
    if options.stacks is None:
        return []
    folders = sorted(source.parent for source in options.stacks.glob("*/source.json"))
    contenders = {"predictive": ours()} | peers()
    runs = {
        (folder, name): _every_start(folder, c)
        for folder in folders
        for name, c in contenders.items()
    }
    totals = [
        {"stacks": label, "method": name} | _row(chosen)
        for label, long in ((f"{LONG_FRAMES} frames or more", True), ("shorter", False))
        for name in contenders
        if (
            chosen := [
                run
                for f in folders
                if (len(runs[f, name]) >= LONG_FRAMES) == long
                for run in runs[f, name]
            ]
        )
    ]
    each = [{"stack": folder.name} | _row(runs[folder, "predictive"]) for folder in folders]
    note = (
        "The tolerance is one frame spacing. Success is a lock on an accepted frame; a false"
        " lock is over three frames from the reference."
    )
    return [Table("Real stacks", totals, note), Table("Real stacks, `predictive` on each", each)]


def _every_start(folder: Path, contender: Contender) -> list[tuple[Outcome, bool]]:
    source, sweep = json.loads((folder / "source.json").read_text()), open_sweep(folder)
    first, last = source["accepted_frames"]

    def one(replay: Replay) -> tuple[Outcome, bool]:
        outcome = attempt(
            contender,
            replay,
            replay,
            lambda: replay.index - source["reference_frame"],
            replay.resolution,
        )
        return outcome, outcome.locked and first <= replay.index <= last

    return [one(Replay(sweep, start)) for start in sweep.positions]


def _row(runs: list[tuple[Outcome, bool]]) -> Row:
    return {
        "runs": len(runs),
        "success %": 100 * mean(success for _, success in runs),
        "false locks": sum(o.locked and abs(o.error) > 3 for o, _ in runs),
        "refused": sum(not outcome.locked for outcome, _ in runs),
        "frames": mean(outcome.frames for outcome, _ in runs),
        "cycle ms": mean(outcome.cycle_ms() for outcome, _ in runs),
    }
