"""Whether a model trained on sweeps is worth using, in figures and in plain words."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from focuslock.inference import DefocusModel, ScoreModel, load_score_model
from focuslock.measures.classical import smsg
from focuslock.sweeps import Replay
from focuslock_models.examples import score_figures
from focuslock_models.sweep_data import Labelled, replays

STARTS = 24
USABLE_SIGN = 0.8
LEAST_SAVING_FRAMES, LEAST_GAIN_SROCC = 0.2, 0.002


class Replays(NamedTuple):
    locked_share: float
    frames: float


def _outcome(held_out: Sequence[Labelled], model: DefocusModel | None) -> Replays:
    """A lock counts only if it is within its own tolerance, give or take half a frame."""
    runs = []
    for one in held_out:
        spacing = Replay(one.sweep).resolution
        for run in replays(one.sweep, one.roi, STARTS, model):
            near = abs(run.position - one.focus) <= (run.tolerance or 0) + spacing / 2
            runs.append((run.locked and near, run.frames))
    return Replays(*np.mean(runs, 0).tolist())


def judge_defocus(model: DefocusModel, held_out: Sequence[Labelled]) -> list[str]:
    helped, alone = _outcome(held_out, model), _outcome(held_out, None)
    lines = [
        f"Replayed {name}: {share:.0%} locked, in {frames:.1f} frames."
        for name, (share, frames) in (("with the model", helped), ("with no model", alone))
    ]
    return [*lines, defocus_verdict(model.manifest.sign_accuracy, helped, alone)]


def defocus_verdict(sign_accuracy: float | None, helped: Replays, alone: Replays) -> str:
    if sign_accuracy is None or sign_accuracy < USABLE_SIGN:
        return (
            "No usable sign: the model cannot tell the two sides of focus apart. Either the lens"
            " blurs alike on both, or it needs more sweeps and steps. Focus without it."
        )
    gained = helped.locked_share - alone.locked_share
    saved = alone.frames - helped.frames
    if gained < 0 or (gained == 0 and saved < LEAST_SAVING_FRAMES):
        return "The model does not help: focus without it."
    return "The model helps."


def judge_score(model: ScoreModel, held_out: Sequence[Labelled]) -> list[str]:
    sequences = [one.examples for one in held_out]
    rivals = {"the shipped model": load_score_model().score, "SMSG, with no model": smsg}
    others = {name: score_figures(score, sequences)["srocc"] for name, score in rivals.items()}
    best = max(others, key=others.__getitem__)
    helps = (model.manifest.srocc or 0) >= others[best] + LEAST_GAIN_SROCC
    return [
        *(f"SROCC of {name}: {srocc:.4f}." for name, srocc in others.items()),
        "The model helps." if helps else f"The model does not help: use {best}.",
    ]
