"""Real through-focus sequences, replayed from every start, with no setting per stack.

Each is a folder with `positions.csv`, and a `source.json` that gives its `reference_frame` and
`accepted_frames`. A `kind` of "transparent" marks a phase object, which may be refused.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from benchmarks.contenders import Contender, Outcome, attempt, mean, ours, peers
from benchmarks.tables import Options, Row, Table
from focuslock.sweeps import Replay, open_sweep

FALSE_FRAMES = 3


@dataclass(frozen=True)
class Truth:
    reference: int
    accepted: range
    phase_object: bool

    @classmethod
    def read(cls, folder: Path) -> Self:
        source = json.loads((folder / "source.json").read_text())
        first, last = source["accepted_frames"]
        transparent = source.get("kind") == "transparent"
        return cls(source["reference_frame"], range(first, last + 1), transparent)

    def is_false(self, frame: int) -> bool:
        return frame not in self.accepted and abs(frame - self.reference) > FALSE_FRAMES


@dataclass(frozen=True)
class Score:
    """One method's figures on one stack. `success` is a share, and the last two are means."""

    runs: int
    success: float
    false_locks: int
    refused: int
    frames: float
    cycle_ms: float


def run(options: Options) -> list[Table]:
    if options.stacks is None:
        return []
    folders = sorted(source.parent for source in options.stacks.glob("*/source.json"))
    truths = {folder: Truth.read(folder) for folder in folders}
    contenders = {"predictive": ours()} | peers()
    scores = {
        (folder, name): every_start(folder, truths[folder], contender)
        for folder in folders
        for name, contender in contenders.items()
    }
    groups = {
        "all but phase objects": [f for f in folders if not truths[f].phase_object],
        "phase objects": [f for f in folders if truths[f].phase_object],
    }
    totals = [
        {"stacks": f"{label} ({len(group)})", "method": name}
        | _row([scores[folder, name] for folder in group])
        for label, group in groups.items()
        for name in contenders
        if group
    ]
    each: list[Row] = []
    for folder in folders:
        brent = _row([scores[folder, "Brent"]])
        each.append(
            {"stack": folder.name + " (phase object)" * truths[folder].phase_object}
            | _row([scores[folder, "predictive"]])
            | {f"Brent {key}": brent[key] for key in ("success %", "false locks", "frames")}
        )
    note = (
        "Each stack counts once in the success, frames and time. The tolerance is one frame"
        " spacing. Success is a lock on an accepted frame; a false lock is on any other frame that"
        f" is over {FALSE_FRAMES} frames from the reference. A phase object need only never be"
        " locked falsely."
    )
    return [Table("Real stacks", totals, note), Table("Real stacks, `predictive` on each", each)]


def every_start(folder: Path, truth: Truth, contender: Contender) -> Score:
    sweep = open_sweep(folder)
    outcomes, locks = [], []
    for start in sweep.positions:
        replay = Replay(sweep, start)
        outcomes.append(_attempt(contender, replay, truth))
        if outcomes[-1].locked:
            locks.append(replay.index)
    return Score(
        runs=len(outcomes),
        success=sum(frame in truth.accepted for frame in locks) / len(outcomes),
        false_locks=sum(truth.is_false(frame) for frame in locks),
        refused=len(outcomes) - len(locks),
        frames=mean(outcome.frames for outcome in outcomes),
        cycle_ms=mean(outcome.cycle_ms() for outcome in outcomes),
    )


def _attempt(contender: Contender, replay: Replay, truth: Truth) -> Outcome:
    return attempt(
        contender, replay, replay, lambda: replay.index - truth.reference, replay.resolution
    )


def _row(scores: Sequence[Score]) -> Row:
    return {
        "runs": sum(score.runs for score in scores),
        "success %": 100 * mean(score.success for score in scores),
        "false locks": sum(score.false_locks for score in scores),
        "refused": sum(score.refused for score in scores),
        "frames": mean(score.frames for score in scores),
        "cycle ms": mean(score.cycle_ms for score in scores),
    }
