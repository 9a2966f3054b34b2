"""How much the score varies between frames that were taken without a move."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from focuslock.measures.spectrum import Spectrum
from focuslock.search.fit.powers import Powers

LEAST_SCATTER = 0.0017  # of the log score: what a still rig's frames differ by
NO_DETAIL = 0.15  # the sensor's scatter, above which a score is mostly noise
MOVING = 3  # times the scatter, where the scene moves


def log_scores(spectra: Sequence[Spectrum]) -> tuple[np.ndarray, np.ndarray]:
    """Return each frame's log score, and the scatter that the sensor's noise alone gives it."""
    powers = Powers.of(spectra)
    energy = powers.energy + 3 * powers.energy_scatter  # The log of mere noise would jump about.
    return np.log(energy), np.hypot(powers.energy_scatter / energy, LEAST_SCATTER)


def excess_variance(spectra: Sequence[Spectrum]) -> float:
    """Return the variance of these frames' log scores, beyond what the sensor's noise explains."""
    scores, noise = log_scores(spectra)
    if len(scores) > 4:  # enough to tell an odd frame from an unsteady rig
        off = np.abs(scores - np.median(scores))
        usual = off < 8 * np.median(off) + 4 * noise.min()
        scores, noise = scores[usual], noise[usual]
    has_detail = len(scores) > 1 and noise.max() < NO_DETAIL
    return float(scores.var(ddof=1) - np.mean(noise**2)) if has_detail else 0.0


@dataclass(frozen=True, eq=False)
class Repeats:
    """For each visit, the `variance` of its log scores beyond sensor noise, from `counts` frames.

    `expected` is the scatter to assume until any has been measured.
    """

    variance: np.ndarray
    counts: np.ndarray
    expected: float = 0.0

    @classmethod
    def of(
        cls, visits: Sequence[Sequence[Spectrum]], expected: float = 0.0, moving: bool = False
    ) -> Self:
        variance = np.array(
            [excess_variance(each) if len(each) > 1 else 0 for each in visits], float
        )
        # Neighbouring frames of a moving scene share ground, which frames further apart do not.
        variance *= MOVING**2 if moving else 1
        return cls(variance, np.array([len(spectra) for spectra in visits]), expected)

    def scatter(self, scores: np.ndarray) -> np.ndarray:
        """Return one frame's scatter at each visit, pooled from visits of like sharpness.

        Unsteady air and vibration add blur, which matters less where there is much already.
        """
        if (freedom := self.counts - 1).sum() == 0:
            return np.full(len(scores), self.expected)
        weights = freedom * (np.exp(-2 * np.abs(scores[:, None] - scores)) + 1e-3)
        variance = np.maximum(weights @ self.variance / weights.sum(1), 0)
        # A few frames can agree by chance.
        return np.sqrt(variance * (1 + 2 / freedom.sum()) + self.expected**2 / freedom.sum() ** 2)
