"""The peak fit: where SMSG peaks, from the frames nearest the top.

Aberrations and depth put each band's best focus in another place, so the blur fit is only near.
It gives this fit its prior and the curve's shape. Errors here grow with the fall from the peak,
which leaves the answer to the sharpest frames.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from focuslock.search.fit import grids
from focuslock.search.fit.play import Play
from focuslock.search.fit.blur import BlurFit
from focuslock.search.fit.otf import BLURS_PX, attenuation, blur_row
from focuslock.search.fit.tune import p
from focuslock.search.fit.powers import Powers

FOCI = 90
# Shapes of the curve, in standard deviations: its width, and how flat its top is.
STRETCHES = np.array([0, -1, 1, 0, 0, -2, 2, 0.6, -0.6])
FLATNESS = np.array([0, 0.4, -0.4, -1, 1, -0.5, 0.5, -2, 2])
TAIL = 4  # Student's degrees of freedom
DEPTH_OF_FIELD_FALL = 0.07  # of log score, at the edge of the depth of field
HALF_HEIGHT_FALL = float(np.log(2))


@dataclass(frozen=True, eq=False)
class Curve:
    """How far the log score has fallen at each of `BLURS_PX`, and how far to trust that."""

    fall: np.ndarray
    trust: float

    def at(self, distance: np.ndarray, log_slope: np.ndarray, power: np.ndarray) -> np.ndarray:
        """A `power` above 1 flattens the top, and one below sharpens it; the flanks stay."""
        log_blur = np.log(np.abs(distance) + 1e-12) + log_slope
        log_blur += (power - 1) * np.minimum(log_blur - self.log_knee, 0)
        return np.asarray(self.fall[blur_row(log_blur)])

    @cached_property
    def log_knee(self) -> float:
        return float(np.log(self.blur_px(p("knee", 0.7))))

    def blur_px(self, fall: float) -> float:
        return float(np.interp(fall, self.fall, BLURS_PX))

    def variance(self, fall: np.ndarray) -> np.ndarray:
        return np.square(fall * (self.trust + p("t2", 0.25) * fall))


@dataclass(frozen=True, eq=False)
class PeakFit:
    """Hypotheses are [backlash guess, focus, stretch]; `mass` is their posterior."""

    foci: np.ndarray
    log_slopes: np.ndarray
    flatness: np.ndarray
    mass: np.ndarray
    top: np.ndarray  # the log score at focus
    top_variance: np.ndarray
    curve: Curve
    positions: np.ndarray
    scores: np.ndarray  # per frame: log SMSG with noise and gain taken out
    scatter: np.ndarray
    surprise: np.ndarray  # per frame: the residual, in standard deviations
    blur: BlurFit
    powers: Powers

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
        edges = grids.edges(self.foci)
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


def fit_peak(lens: np.ndarray, play: Play, powers: Powers, blur: BlurFit, travel: tuple[float, float], sighting: tuple[float, float] | None = None) -> PeakFit:
    """`lens[frame, guess]` is where the lens was for each frame, under each guess at backlash."""
    positions = lens[:, 0]
    scores, scatter = _scores(powers, blur)
    best = int(scores.argmax())
    roughness = min(max(blur.misfit - p("r0", 0.7), 0), p("rmax", 1.5))
    scatter = np.hypot(scatter, p("rs", 0.02) * roughness)
    best_blur_px = abs(positions[best] - blur.focus) * blur.blur_per_unit
    curve = _curve(powers, best, best_blur_px, p("t0", 0.06) + p("t1", 0.15) * roughness)
    half_width = curve.blur_px(HALF_HEIGHT_FALL) / blur.blur_per_unit

    low, high = bracket(positions, scores, scatter)
    # Within the bracket the best frame may well be nearer focus than the blur fit says.
    lost = not low < blur.focus < high
    near = abs(positions[best] - blur.focus) < half_width
    centre = positions[best] if lost else (positions[best] + blur.focus) / 2 if near else blur.focus
    foci = grids.around(centre, half_width / 12, travel, FOCI)
    doubt = half_width * (p("so0", 0.05) + p("so1", 0.35) * roughness)
    nearest, second = np.sort(np.abs(positions - blur.focus))[:2]
    doubt = np.hypot(doubt, (p("d1", 0.1) * nearest + p("d2", 0.01) * second) * (1 + p("d3", 2) * roughness))
    # The blur fit took every frame to be where the axis said.
    slips = lens - positions[:, None]
    near_frames = np.exp(scores - scores[best]) ** 0.5
    shift = near_frames @ slips / near_frames.sum()
    unsure = np.sqrt(near_frames @ (slips - shift) ** 2 / near_frames.sum())
    prior, log_slope = _prior(blur, foci, shift, np.hypot(doubt, p("un", 2) * unsure))
    # Diffraction and aberrations flatten the top of the curve.
    log_slopes = log_slope[:, None] - p("flat", 0.08) + STRETCHES * (p("st0", 0.13) + p("st1", 0.2) * roughness)

    powers_ = np.exp(FLATNESS * (p("g0", 0.12) + p("g1", 0.1) * roughness)).astype(np.float32)
    fall = curve.at((lens[:, :, None, None] - foci[:, None]).astype(np.float32), log_slopes.astype(np.float32), powers_)
    per_frame = np.s_[:, None, None, None]
    tops = fall + (scores - scores[best]).astype(np.float32)[per_frame]
    # If the blur fit is wrong altogether, focus is somewhere around the best frame.
    around = np.sort(np.abs(positions - positions[best]))[1] / 4 + half_width
    prior /= prior[0].sum()
    prior += p("fb", 0.02) * (0.1 + roughness) * grids.cells(foci) / around / (1 + ((foci - positions[best]) / around) ** 2) ** 2
    prior *= np.where((foci > low - play.slack[:, None]) & (foci < high + play.slack[:, None]), 1, p("out", 0.01))
    if sighting is not None:
        apart = (foci - slips[0, :, None] - sighting[0]) / sighting[1]
        prior *= (1 + apart**2 / 4) ** -2.5 + p("cf", 0.002)
    prior = (play.prior[:, None] * prior)[..., None] * (TAIL + STRETCHES**2 + FLATNESS**2) ** -2.0
    for again in (True, False):
        mass, top, top_variance, surprise = _weigh(tops, curve.variance(fall) + (scatter**2).astype(np.float32)[per_frame], prior)
        if not again or surprise.max() < p("sur", 2.5):
            break
        # One frame that far off the top of the curve says that the others may be off too.
        expected = (top - fall).reshape(len(scores), -1) @ mass.ravel()
        miss = np.abs(np.exp(expected - max(expected.max(), 0)) - np.exp(scores - scores[best] - max(expected.max(), 0)))
        scatter = np.hypot(scatter, p("inf", 0.4) * miss[surprise >= p("sur", 2.5)].max())
    return PeakFit(foci, log_slopes, powers_, mass, top + scores[best], top_variance, curve, positions, scores, scatter, surprise, blur, powers)


def bracket(positions: np.ndarray, scores: np.ndarray, scatter: np.ndarray) -> tuple[float, float]:
    """Return the nearest frames either side of the best that are clearly less sharp."""
    best = scores.argmax()
    lower = positions[scores[best] - scores > 3 * np.minimum(np.hypot(scatter, scatter[best]), 0.2)]
    below, above = lower[lower < positions[best]], lower[lower > positions[best]]
    return float(below.max(initial=-np.inf)), float(above.min(initial=np.inf))


def _weigh(tops: np.ndarray, variance: np.ndarray, prior: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each frame implies a top for each hypothesis: the likely ones are where they agree."""
    weight = 1 / variance
    total = weight.sum(0)
    top = (weight * tops).sum(0) / total
    squares = weight * np.square(tops - top)
    log_mass = (np.log(weight) - (TAIL + 1) * np.log(TAIL + squares)).sum(0) - np.log(total)
    mass = prior * np.exp((log_mass - log_mass.max()).astype(float) / 2)
    mass /= mass.sum()
    return mass, top, 1 / total, np.sqrt(squares.reshape(len(tops), -1) @ mass.ravel().astype(np.float32))


def _prior(blur: BlurFit, foci: np.ndarray, shift: np.ndarray, doubt: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the blur fit's mass on `foci`, spread by `doubt`, and its log slope at each."""
    softness = np.hypot(doubt[:, None, None], grids.cells(blur.foci) / 2).astype(np.float32)
    apart = (foci[:, None] - blur.foci).astype(np.float32) - shift.astype(np.float32)[:, None, None]
    kernel = 1 / (softness * np.square(3 + np.square(apart / softness)))
    density = kernel @ blur.mass.sum(1)
    return density * grids.cells(foci), kernel[0] @ (blur.mass @ blur.log_slopes) / density[0]


def _scores(powers: Powers, blur: BlurFit) -> tuple[np.ndarray, np.ndarray]:
    """Return log SMSG and its spread, less the changes of gain that the low bands leave no doubt of."""
    shown = blur.gain**2 + 1e-6
    scores = np.log(powers.energy) - blur.gain * shown / (shown + p("gs", 2) * blur.gain_scatter**2)
    # Defocus blurs all directions alike, so a frame that is lopsided beside the best was shaken.
    weights = powers.bands.terms * (powers.weights / powers.terms)[:, None]
    shares = (powers.by_sector * weights).sum(1) / powers.energy[:, None]
    lopsided = np.abs(shares - shares[scores.argmax()]).sum(1)
    noise = powers.energy_scatter / powers.energy
    gain_doubt = np.minimum(blur.gain_scatter, np.abs(blur.gain))
    return scores, np.sqrt(p("n0", 0.002)**2 + noise**2 + (p("lop", 0.3) * lopsided) ** 2 + (p("gd", 0.5) * gain_doubt) ** 2)


def _curve(powers: Powers, best: int, best_blur_px: float, trust: float) -> Curve:
    """Predict the score at every blur from the scene's spectrum, as the best frame shows it."""
    transfer = np.exp(attenuation(powers.bands))
    seen = np.maximum(transfer[blur_row(np.log(best_blur_px + 1e-9))], 0.02)
    scene = np.maximum(powers.signal[best], powers.scatter[best]) * powers.weights / seen
    fall = -np.log(transfer @ (scene / scene.sum()).astype(np.float32))
    return Curve(np.maximum.accumulate(fall - fall[0]), trust)
