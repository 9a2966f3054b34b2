"""The peak fit: where SMSG peaks, from the frames nearest the top.

Aberrations and depth put each band's best focus in another place, so the blur fit is only near.
It gives this fit its prior and the curve's shape. Errors here grow with the fall from the peak,
which leaves the answer to the sharpest frames.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from focuslock.search.fit import grids
from focuslock.search.fit.blur import BlurFit, fit_blur
from focuslock.search.fit.curve import HALF_HEIGHT_FALL, SHAPE_PRIOR, Curve
from focuslock.search.fit.hints import Hints
from focuslock.search.fit.peak_prior import peak_prior
from focuslock.search.fit.powers import Powers
from focuslock.search.fit.ratios import TAIL
from focuslock.search.fit.scores import Scores

DEPTH_OF_FIELD_FALL = 0.1  # of the log score, at the edge of the depth of field
OUTLIER = 4  # standard deviations


@dataclass(frozen=True, eq=False)
class PeakFit:
    """`mass`, `top` and `top_variance` are per hypothesis: [backlash guess, shape, focus]."""

    powers: Powers
    blur: BlurFit
    scores: Scores
    curve: Curve
    foci: np.ndarray
    log_slopes: np.ndarray  # per focus
    mass: np.ndarray
    top: np.ndarray  # the log score at focus, over the best frame's
    top_variance: np.ndarray
    surprise: np.ndarray  # per frame: the residual, in standard deviations

    @cached_property
    def _slope(self) -> float:
        mass = self.mass.sum(0)
        return float(np.exp(mass.sum(0) @ self.log_slopes + mass.sum(1) @ self.curve.shapes[0]))

    def distance_at(self, fall: float) -> float:
        """Return how far from focus the log score has fallen by `fall`."""
        return self.curve.blur_px(fall) / self._slope

    @cached_property
    def half_width(self) -> float:
        return self.distance_at(HALF_HEIGHT_FALL)

    @cached_property
    def depth_of_field(self) -> float:
        """From the curve, but no wider than a frame well down its side allows."""
        scores = self.scores
        falls = scores.falls - 2 * scores.fall_scatter
        distances = np.abs(scores.positions - scores.best_position)
        down = (falls > 0.3) & (distances > 0)
        widest = 4 * distances[down] * np.sqrt(DEPTH_OF_FIELD_FALL / falls[down])
        return float(widest.min(initial=2 * self.distance_at(DEPTH_OF_FIELD_FALL)))

    @cached_property
    def _cumulative(self) -> tuple[np.ndarray, np.ndarray]:
        total = np.zeros((len(self.mass), len(self.foci) + 1))
        np.cumsum(self.mass.sum(1), axis=1, out=total[:, 1:])
        return grids.edges(self.foci), total

    def chance_below(self, lens: np.ndarray) -> np.ndarray:
        """Return the chance that focus is below `lens[guess, ...]`."""
        edges, total = self._cumulative
        return np.asarray(sum(np.interp(x, edges, row) for x, row in zip(lens, total, strict=True)))

    def quantiles(self, shares: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """Return quantiles of the axis position that focuses a lens `offsets[guess]` from it."""
        edges, _ = self._cumulative
        return np.asarray(np.interp(shares, self.chance_below(edges + offsets[:, None]), edges))


def fit_peak(lens: np.ndarray, guess_prior: np.ndarray, powers: Powers, hints: Hints) -> PeakFit:
    """`lens[frame, guess]` is where the lens was under each guess at backlash; guess 0 is none."""
    positions = lens[:, 0]
    blur = fit_blur(positions, powers, hints)
    scores = Scores.of(positions, powers, blur)
    best_blur_px = abs(scores.best_position - blur.focus) * blur.blur_per_unit
    curve = Curve.of(powers, scores.best, best_blur_px, blur.roughness)
    half_width = curve.blur_px(HALF_HEIGHT_FALL) / blur.blur_per_unit
    foci, log_slopes, prior = peak_prior(blur, scores, lens - lens[:, :1], half_width, hints)
    prior = np.outer(guess_prior, SHAPE_PRIOR)[..., None] * prior[:, None]
    log_slopes = log_slopes.astype(np.float32)

    distances = (lens[..., None, None] - foci).astype(np.float32)
    falls = curve.fall_at(distances, log_slopes, curve.shapes[..., None])
    mass, top, top_variance, surprise = _weigh(falls, curve, scores, prior)
    if surprise.max() >= OUTLIER:
        # One frame that far off the top of the curve says that the others may be off too.
        expected = (top - falls).reshape(len(lens), -1) @ mass.ravel()
        misses = np.abs(np.exp(expected) - np.exp(-scores.falls)) / max(np.exp(expected.max()), 1)
        scatter = np.hypot(scores.scatter, 0.4 * misses[surprise >= OUTLIER].max())
        scores = replace(scores, scatter=scatter)
        mass, top, top_variance, surprise = _weigh(falls, curve, scores, prior)
    return PeakFit(powers, blur, scores, curve, foci, log_slopes, mass, top, top_variance, surprise)


def _weigh(
    falls: np.ndarray, curve: Curve, scores: Scores, prior: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Each frame implies a top under each hypothesis: the likely ones are where they agree."""
    seen, scatter = np.array([scores.falls, scores.scatter], np.float32)[..., None, None, None]
    weights = 1 / (curve.variance(falls) + scatter**2)
    total = weights.sum(0)
    misses = falls - seen
    top = (weights * misses).sum(0) / total
    misses -= top
    squares = weights * misses * misses
    log_mass = (np.log(weights) - (TAIL + 1) * np.log(TAIL + squares)).sum(0) - np.log(total)
    mass = prior * np.exp(np.maximum((log_mass - log_mass.max()) / 2, -80))
    mass /= mass.sum()
    surprise = np.sqrt(squares.reshape(len(falls), -1) @ (mass.ravel() + 1e-20).astype(np.float32))
    return mass, top, 1 / total, surprise
