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
from focuslock.search.fit.scatter import Repeats
from focuslock.search.fit.scores import Scores

DEPTH_OF_FIELD_FALL = 0.1  # of the log score, at the edge of the depth of field
OUTLIER = 4  # standard deviations
BETWEEN_GUESSES = 0.2  # of a frame's offset from the rest: the truth lies between two guesses
SPREAD = np.array([0.16, 0.5, 0.84])


@dataclass(frozen=True, eq=False)
class Track:
    """Where the axis said that each frame was, and where `lens[frame, guess]` may really have been.

    `visits` gives each frame's place among the run's visits. A track that is not `trusted` is good
    enough to steer by, but not to lock on.
    """

    positions: np.ndarray
    lens: np.ndarray
    doubt: np.ndarray
    prior: np.ndarray
    visits: tuple[int, ...]
    trusted: bool = True
    whole: bool = True  # whether the fit sees all of every frame
    likeliest: int = 0  # of the guesses


@dataclass(frozen=True, eq=False)
class Belief:
    """`mass`, `top` and `top_variance` are per hypothesis: [guess, shape, focus].

    Under each guess, the foci are measured from a lens position of `origin[guess]`.
    """

    foci: np.ndarray
    origin: np.ndarray
    mass: np.ndarray
    top: np.ndarray  # the log score at focus, over the best frame's
    top_variance: np.ndarray
    surprise: np.ndarray  # per frame: the residual, in standard deviations

    @cached_property
    def _cumulative(self) -> tuple[np.ndarray, np.ndarray]:
        total = np.zeros((len(self.mass), len(self.foci) + 1))
        np.cumsum(self.mass.sum(1), axis=1, out=total[:, 1:])
        return grids.edges(self.foci), total

    def chance_below(self, lens: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """Return the chance that focus is below `lens[guess]` plus each of the `offsets`."""
        edges, total = self._cumulative
        places = (lens - self.origin)[:, None] + offsets
        return np.sum([np.interp(x, edges, row) for x, row in zip(places, total, strict=True)], 0)

    def error(self, lens: np.ndarray) -> tuple[float, float]:
        """Return how far the lens must move from `lens[guess]` to focus, and the spread of that."""
        moves = self._cumulative[0] - (lens - self.origin) @ self.mass.sum((1, 2))
        low, middle, high = np.interp(SPREAD, self.chance_below(lens, moves), moves)
        return float(middle), float(high - low) / 2


@dataclass(frozen=True, eq=False)
class PeakFit:
    """`falls` and `weights` are what each hypothesis expects: [frame, guess, shape, focus]."""

    track: Track
    powers: Powers
    blur: BlurFit
    scores: Scores
    curve: Curve
    foci: np.ndarray
    log_slopes: np.ndarray  # per focus
    origin: np.ndarray
    prior: np.ndarray
    falls: np.ndarray
    variance: np.ndarray
    noise: float  # the scatter of the log score at the top, whatever the curve

    @cached_property
    def belief(self) -> Belief:
        return self._weigh(self.falls, self.variance, self.scores.falls, self.scores.scatter)

    def without(self, frame: int) -> Belief:
        """Return the belief that the scores of the other frames give."""
        arrays = self.falls, self.variance, self.scores.falls, self.scores.scatter
        return self._weigh(*(np.delete(array, frame, 0) for array in arrays))

    def forecast(self, lens: np.ndarray) -> Belief:
        """Return the belief after a frame at `lens[guess]`, if that shows the top as expected."""
        belief, scores = self.belief, self.scores
        falls = self.falls_at(lens[None])
        guess = belief.mass.sum((1, 2)).argmax()
        mass = belief.mass[guess] / belief.mass[guess].sum()
        seen = ((falls[0] - belief.top)[guess] * mass).sum()
        return self._weigh(
            np.concatenate([self.falls, falls]),
            np.concatenate([self.variance, self.curve.variance(falls)]),
            np.append(scores.falls, seen),
            np.append(scores.scatter, scores.scatter[scores.best]),
        )

    def falls_at(self, lens: np.ndarray) -> np.ndarray:
        distances = ((lens - self.origin)[..., None, None] - self.foci).astype(np.float32)
        return self.curve.fall_at(distances, self.log_slopes, self.curve.shapes[..., None])

    @cached_property
    def _slope(self) -> float:
        mass = self.belief.mass.sum(0)
        return float(np.exp(mass.sum(0) @ self.log_slopes + mass.sum(1) @ self.curve.shapes[0]))

    def distance_at(self, fall: float) -> float:
        """Return how far from focus the log score has fallen by `fall`."""
        return self.curve.blur_px(fall) / self._slope

    def fall_at(self, distance: float) -> float:
        return self.curve.fall_of(abs(distance) * self._slope)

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

    def _weigh(
        self, falls: np.ndarray, variance: np.ndarray, seen: np.ndarray, scatter: np.ndarray
    ) -> Belief:
        """Each frame implies a top under each hypothesis: the likely ones are where they agree."""
        seen, scatter = np.array([seen, scatter], np.float32)[..., None, None, None]
        weights = 1 / (variance + scatter**2)
        total = weights.sum(0)
        misses = falls - seen
        top = (weights * misses).sum(0) / total
        misses -= top
        squares = weights * misses * misses
        log_mass = (np.log(weights) - (TAIL + 1) * np.log(TAIL + squares)).sum(0) - np.log(total)
        mass = self.prior * np.exp(np.maximum((log_mass - log_mass.max()) / 2, -80))
        mass /= mass.sum()
        flat = (mass.ravel() + 1e-20).astype(np.float32)
        surprise = np.sqrt(squares.reshape(len(falls), -1) @ flat)
        return Belief(self.foci, self.origin, mass, top, 1 / total, surprise)


def fit_peak(track: Track, powers: Powers, repeats: Repeats, hints: Hints) -> PeakFit:
    # The blur fit takes the likeliest guess to be true, and leans most on the sharpest frames.
    positions = track.lens[:, track.likeliest]
    blur = fit_blur(positions, powers, hints)
    scores = Scores.of(positions, powers, blur, repeats)
    best_blur_px = abs(scores.best_position - blur.focus) * blur.blur_per_unit
    curve = Curve.of(powers, scores.best, best_blur_px, scores.roughness)
    half_width = curve.blur_px(HALF_HEIGHT_FALL) / blur.blur_per_unit
    lean = np.exp(-scores.falls / 2)
    slips = track.lens - positions[:, None]
    origin = lean @ slips / lean.sum()
    slips -= origin
    foci, log_slopes, prior = peak_prior(blur, scores, slips, half_width, hints)
    prior = np.outer(track.prior, SHAPE_PRIOR)[..., None] * prior[:, None]
    log_slopes = log_slopes.astype(np.float32)

    distances = ((track.lens - origin)[..., None, None] - foci).astype(np.float32)
    falls = curve.fall_at(distances, log_slopes, curve.shapes[..., None])
    doubt = np.hypot(track.doubt, BETWEEN_GUESSES * slips).astype(np.float32)[..., None, None]
    variance = curve.variance(falls) + np.square(
        falls * (2 * doubt / (np.abs(distances) + doubt + 1e-9))
    )
    fit = PeakFit(
        track,
        powers,
        blur,
        scores,
        curve,
        foci,
        log_slopes,
        origin,
        prior,
        falls,
        variance,
        float(scores.scatter[scores.best]),
    )
    belief = fit.belief
    if belief.surprise.max() < OUTLIER:
        return fit
    # One frame that far off the top of the curve says that the others may be off too.
    expected = (belief.top - falls).reshape(len(falls), -1) @ belief.mass.ravel()
    misses = np.abs(np.exp(expected) - np.exp(-scores.falls)) / max(np.exp(expected.max()), 1)
    scatter = np.hypot(scores.scatter, 0.4 * misses[belief.surprise >= OUTLIER].max())
    return replace(fit, scores=replace(scores, scatter=scatter))
