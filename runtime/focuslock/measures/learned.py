"""The learned sharpness score: 1 - blur diameter / `BLUR_RANGE_PX`, whatever the scene."""

import os
from functools import cache

import numpy as np

from focuslock.inference import BLUR_RANGE_PX, ScoreModel, load_score_model

__all__ = ["BLUR_RANGE_PX", "score_model", "wavemamba"]


@cache
def score_model() -> ScoreModel:
    """The shipped WaveMamba-IQA, or the fine-tuned one that $FOCUSLOCK_SCORE_MODEL names."""
    return load_score_model(os.environ.get("FOCUSLOCK_SCORE_MODEL") or "wavemamba")


def wavemamba(grey: np.ndarray) -> float:
    return score_model().score(grey)
