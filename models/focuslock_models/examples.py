"""Labelled frames, and the figures that say how well a network does on them."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tifffile

from focuslock.inference.models import BLUR_RANGE_PX

NEAR_PX = 6.0  # of blur: where the search needs precision most
KEPT_FOLDER, KEPT_FRAMES = "check-frames", 32


class Example(NamedTuple):
    grey: np.ndarray
    defocus: float
    """The position minus best focus, in axis units."""
    blur_per_unit: float

    @property
    def blur_px(self) -> float:
        return abs(self.defocus) * self.blur_per_unit

    @property
    def score(self) -> float:
        """The micro-assembly paper's label: linear in the distance from focus, and 1 there."""
        return 1 - self.blur_px / BLUR_RANGE_PX


def spread_out(available: int, most: int) -> list[int]:
    """Return up to `most` evenly spread indices."""
    return list(np.linspace(0, available - 1, min(available, most)).round().astype(int).tolist())


def keep_frames(examples: Sequence[Example], folder: Path) -> None:
    """Leave a short sweep beside a model, for `focuslock-export` to check its conversion on."""
    (folder / KEPT_FOLDER).mkdir(exist_ok=True)
    for number, index in enumerate(spread_out(len(examples), KEPT_FRAMES)):
        tifffile.imwrite(folder / KEPT_FOLDER / f"{number:02}.tif", examples[index].grey)


def defocus_figures(predicted: np.ndarray, examples: Sequence[Example]) -> dict[str, float | None]:
    """The manifest's figures for a CNN. A frame with under 1 px of blur has no side to tell."""
    truth, blur_px = np.array([(example.defocus, example.blur_px) for example in examples]).T
    errors = np.abs(predicted - truth)
    groups = {
        "mean_error": errors,
        "near_error": errors[blur_px <= NEAR_PX],
        "sign_accuracy": (predicted * truth > 0)[blur_px >= 1],
    }
    return {name: float(values.mean()) if values.size else None for name, values in groups.items()}


def correlations(scores: Sequence[float], labels: Sequence[float]) -> tuple[float, float]:
    """Return SROCC and PLCC. A score that never changes correlates with nothing."""
    from scipy.stats import pearsonr, spearmanr  # An export needs this module, but not SciPy.

    if np.ptp(scores) == 0:
        return 0.0, 0.0
    return float(spearmanr(scores, labels)[0]), float(pearsonr(scores, labels)[0])


def score_figures(
    score: Callable[[np.ndarray], float], sequences: Sequence[Sequence[Example]]
) -> dict[str, float]:
    """The manifest's figures for a score: means over sequences, as in the paper."""
    rows = []
    for sequence in sequences:
        scores, labels = [score(e.grey) for e in sequence], [e.score for e in sequence]
        rows.append((np.abs(np.subtract(scores, labels)).mean(), *correlations(scores, labels)))
    return dict(zip(("mean_error", "srocc", "plcc"), np.mean(rows, 0).tolist(), strict=True))
