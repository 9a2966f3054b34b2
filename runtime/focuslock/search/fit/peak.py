"""The peak fit: where SMSG peaks, from the frames nearest the top.

Aberrations and depth put each band's best focus in another place, so the blur fit is only near.
It gives this fit its prior and the curve's shape. Errors here grow with the fall from the peak,
which leaves the answer to the sharpest frames.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from focuslock.search.fit import play
from focuslock.search.fit.blur import (
    BLURS_PX,
    BlurFit,
    attenuation,
    blur_index,
    reach,
    spread_around,
)
from focuslock.search.fit.powers import Powers

FOCI = 90
STRETCHES = np.linspace(-2.4, 2.4, 7)  # of the curve's width, in standard deviations
TAIL = 4  # Student's degrees of freedom
DEPTH_OF_FIELD_FALL = 0.07  # of log score, at the edge of the depth of field
HALF_HEIGHT_FALL = float(np.log(2))


@dataclass(frozen=True, eq=False)
class Curve:
    """How far the log score has fallen at each of `BLURS_PX`, and how far to trust that."""

    fall: np.ndarray
    trust: float

    def at(self, distance: np.ndarray, log_slope: np.ndarray) -> np.ndarray:
        return np.asarray(self.fall[blur_index(np.log(np.abs(distance) + 1e-12) + log_slope)])

    def blur_px(self, fall: float) -> float:
        return float(np.interp(fall, self.fall, BLURS_PX))

    def variance(self, fall: np.ndarray) -> np.ndarray:
        return np.square(fall * (self.trust + 0.25 * fall))


@dataclass(frozen=True, eq=False)
class PeakFit:
    """Hypotheses are [backlash guess, focus, stretch]; `mass` is their posterior."""

    foci: np.ndarray
    log_slopes: np.ndarray
    mass: np.ndarray
    top: np.ndarray  # the log score at focus
    top_variance: np.ndarray
    curve: Curve
    scores: np.ndarray  # per frame: log SMSG with noise and gain taken out
    scatter: np.ndarray
    surprise: np.ndarray  # per frame: the residual, in standard deviations
    blur: BlurFit

    @cached_property
    def marginal(self) -> np.ndarray:
        return np.asarray(self.mass.sum(2))

    @cached_property
    def blur_per_unit(self) -> float:
        return float(np.exp((self.mass.sum(0) * self.log_slopes).sum()))

    def distance_at(self, fall: float) -> float:
        """Return how far from focus the log score has fallen by `fall`."""
        return self.curve.blur_px(fall) / self.blur_per_unit

    @cached_property
    def depth_of_field(self) -> float:
        return 2 * self.distance_at(DEPTH_OF_FIELD_FALL)

    @cached_property
    def _cumulative(self) -> tuple[np.ndarray, np.ndarray]:
        edges = np.concatenate(
            [self.foci[:1], (self.foci[1:] + self.foci[:-1]) / 2, self.foci[-1:]]
        )
        total = np.zeros((len(self.marginal), len(edges)))
        np.cumsum(self.marginal, axis=1, out=total[:, 1:])
        return edges, total

    def chance_below(self, lens: np.ndarray) -> np.ndarray:
        """Return the chance that focus is below `lens[guess, ...]`."""
        edges, total = self._cumulative
        return np.sum(
            [np.interp(x, edges, row) for x, row in zip(lens, total, strict=True)], axis=0
        )

    def quantiles(self, shares: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """Return quantiles of the axis position that focuses a lens `offsets[guess]` from it."""
        edges, _ = self._cumulative
        return np.asarray(np.interp(shares, self.chance_below(edges + offsets[:, None]), edges))


def fit_peak(
    lens: np.ndarray, powers: Powers, blur: BlurFit, travel: tuple[float, float]
) -> PeakFit:
    """`lens[frame, guess]` is where the lens was for each frame, under each guess at backlash."""
    scores, scatter = _scores(powers, blur)
    best = int(scores.argmax())
    roughness = float(np.clip(blur.misfit - 0.7, 0, 1.5))
    curve = _curve(
        powers, best, abs(lens[best, 0] - blur.focus) * blur.blur_per_unit, 0.06 + 0.15 * roughness
    )
    scatter = np.hypot(scatter, 0.02 * roughness)
    half_width = curve.blur_px(HALF_HEIGHT_FALL) / blur.blur_per_unit

    near = abs(lens[best, 0] - blur.focus) < half_width
    centre = (lens[best, 0] + blur.focus) / 2 if near else blur.focus
    foci = spread_around(centre, half_width / 12, reach(travel), FOCI)
    softness = np.hypot(half_width * (0.15 + 0.25 * roughness), np.gradient(blur.foci) / 2)
    kernel = (
        blur.mass.sum(1) / softness * (1 + ((foci[:, None] - blur.foci) / softness) ** 2 / 3) ** -2
    )
    density = kernel.sum(1) + 1e-300
    log_slope = kernel @ (blur.mass @ blur.log_slopes / (blur.mass.sum(1) + 1e-300)) / density
    # Diffraction and aberrations flatten the top of the curve.
    log_slopes = log_slope[:, None] - 0.08 + STRETCHES * (0.13 + 0.2 * roughness)

    distance = (lens[:, :, None] - foci).astype(np.float32)[..., None]
    fall = curve.at(distance, log_slopes.astype(np.float32))
    weight = 1 / (curve.variance(fall) + np.float32(scatter**2)[:, None, None, None])
    tops = fall + np.float32(scores - scores[best])[:, None, None, None]
    total = weight.sum(0)
    top = (weight * tops).sum(0) / total
    squares = weight * np.square(tops - top)
    log_mass = (0.5 * np.log(weight) - (TAIL + 1) / 2 * np.log1p(squares / TAIL)).sum(
        0
    ) - 0.5 * np.log(total)
    mass = np.exp(log_mass - log_mass.max()).astype(float)
    mass *= play.PRIOR[:, None, None] * (
        (density * np.gradient(foci))[:, None] * (1 + STRETCHES**2 / TAIL) ** -2.5
    )
    mass /= mass.sum()
    surprise = np.sqrt(squares.reshape(len(scores), -1) @ mass.ravel())
    return PeakFit(
        foci,
        log_slopes,
        mass,
        top + scores[best],
        1 / total,
        curve,
        scores,
        scatter,
        surprise,
        blur,
    )


def _scores(powers: Powers, blur: BlurFit) -> tuple[np.ndarray, np.ndarray]:
    """Take out the changes of gain that the low bands show beyond doubt."""
    gain = blur.gain * (blur.gain**2 + 1e-6) / (blur.gain**2 + 1e-6 + 2 * blur.gain_scatter**2)
    scores = np.log(powers.energy) - gain
    # Defocus blurs all directions alike; a shaken frame shows as one that does not.
    sectors = np.einsum(
        "fbs,bs->fs",
        powers.by_sector,
        powers.sector_terms * (powers.weights / powers.terms)[:, None],
    )
    shares = sectors / powers.energy[:, None]
    best = scores.argmax()
    lopsided = np.abs(shares - shares[best]).sum(1)
    noise = powers.energy_scatter / powers.energy
    return scores, np.sqrt(
        0.002**2
        + noise**2
        + (0.3 * lopsided) ** 2
        + 0.25 * np.minimum(blur.gain_scatter, np.abs(blur.gain)) ** 2
    )


def _curve(powers: Powers, best: int, best_blur_px: float, trust: float) -> Curve:
    """Predict the score at every blur from the scene's spectrum, as the best frame shows it."""
    transfer = np.exp(attenuation(powers.frequency))
    seen = transfer[blur_index(np.log(np.array(best_blur_px + 1e-9)))]
    scene = (
        np.maximum(powers.signal[best], powers.scatter[best])
        * powers.weights
        / np.maximum(seen, 0.02)
    )
    fall = -np.log(transfer @ (scene / scene.sum()))
    return Curve(np.maximum.accumulate(fall - fall[0]).astype(np.float32), trust)
