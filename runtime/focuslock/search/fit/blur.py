"""The blur fit: best focus and blur per unit from how the bands fall between frames.

A band's power is the scene's power times |OTF(frequency x blur)|^2. In the ratio to the strongest
frame the scene cancels, and blur = blur_per_unit x |position - focus| is all that is left.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from focuslock.search.fit.powers import Powers

DIFFRACTION_PX = 0.7  # a typical wavelength x f-number: it slows the fall of the top bands
STEPS_PER_OCTAVE = 48
LEAST_BLUR_PX = 2.0**-5
BLURS_PX = LEAST_BLUR_PX * 2 ** (np.arange(18 * STEPS_PER_OCTAVE) / STEPS_PER_OCTAVE)
TRAVEL_BLUR_PX = (2.0, 6000.0)  # the blur that the whole travel may span
FOCI, SLOPES = 56, 18  # the grid's size
TAIL = 4  # Student's degrees of freedom


@dataclass(frozen=True, eq=False)
class BlurFit:
    """`mass[focus, slope]` is the posterior. The rest is at its peak, with one value per frame.

    `gain` is the change of log power that brightness did not explain, and `misfit` is the
    typical residual in units of the errors allowed for.
    """

    foci: np.ndarray
    log_slopes: np.ndarray
    mass: np.ndarray
    focus: float
    blur_per_unit: float
    gain: np.ndarray
    gain_scatter: np.ndarray
    misfit: float


def attenuation(frequency: np.ndarray) -> np.ndarray:
    """Return log |OTF|^2 of a disc, averaged over each band, as [BLURS_PX, band]."""
    return _attenuation(tuple(frequency))


@lru_cache(maxsize=4)
def _attenuation(frequency: tuple[float, ...]) -> np.ndarray:
    log_product, step = np.linspace(np.log(0.002), np.log(12), 500, retstep=True)
    chord = np.linspace(0, 1, 64, endpoint=False) + 1 / 128
    height = np.sqrt(1 - chord**2)
    power = (np.cos(np.pi * np.outer(np.exp(log_product), chord)) @ height / height.sum()) ** 2
    columns = []
    for centre, width in zip(frequency, np.gradient(np.log(frequency)), strict=True):
        # Wider than the band: the window mixes neighbours, and real lenses fill in the zeros.
        kernel = np.exp(-0.5 * (np.arange(-50, 51) * step / np.hypot(0.35 * width, 0.04)) ** 2)
        smooth = np.log(np.convolve(np.pad(power, 50, "edge"), kernel / kernel.sum(), "valid"))
        wanted = np.log(BLURS_PX * centre * (1 - DIFFRACTION_PX * centre))
        rings = np.log(4 / np.pi**4) - 3 * wanted
        columns.append(np.where(wanted < np.log(5), np.interp(wanted, log_product, smooth), rings))
    return np.array(columns, np.float32).T.copy()


def blur_index(log_blur: np.ndarray) -> np.ndarray:
    """Return rows of `BLURS_PX` for natural logs of blur."""
    steps = (log_blur - np.log(LEAST_BLUR_PX)) * (STEPS_PER_OCTAVE / np.log(2)) + 0.5
    return np.clip(steps, 0, len(BLURS_PX) - 1).astype(np.intp)


def spread_around(
    centre: float, finest: float, ends: tuple[float, float], count: int
) -> np.ndarray:
    """Return a grid whose spacing grows with the distance from `centre`, as errors do."""
    low, high = (np.arcsinh((end - centre) / finest) for end in ends)
    return centre + finest * np.sinh(np.linspace(low, high, count))


def reach(travel: tuple[float, float]) -> tuple[float, float]:
    """Focus may lie outside the travel."""
    margin = 0.5 * (travel[1] - travel[0])
    return travel[0] - margin, travel[1] + margin


def travel_prior(foci: np.ndarray, travel: tuple[float, float]) -> np.ndarray:
    """Return the prior density: even inside the travel, thinning out past its ends."""
    outside = np.maximum(travel[0] - foci, foci - travel[1]).clip(0) / (travel[1] - travel[0])
    return 0.03 + 0.97 * np.exp(-outside / 0.01)


class _Ratios:
    """Each frame's log power over the anchor's, as an interval that allows for the noise floor."""

    def __init__(self, powers: Powers) -> None:
        self.anchor = anchor = int(powers.energy.argmax())
        self.table = attenuation(powers.frequency)
        signal, scatter = powers.signal, powers.scatter
        high = np.log(np.maximum(signal, 0) + 1.5 * scatter)
        low = np.log(np.maximum(signal - 1.5 * scatter - powers.floor, 1e-9 * scatter))
        middle = np.log(np.maximum(signal, scatter))
        ratio = middle - middle[anchor]
        # A floor that both frames share only widens the ratio, away from zero.
        lower = low - np.where(ratio < 0, middle[anchor], high[anchor])
        upper = high - np.where(
            ratio < 0,
            np.log(np.maximum(signal - 1.5 * scatter, 1e-9 * scatter))[anchor],
            low[anchor],
        )
        doubt = np.minimum(scatter / np.maximum(signal, 0.1 * scatter), 10)
        noise = np.hypot(doubt, doubt[anchor])
        lower, upper = np.minimum(lower, ratio - noise), np.maximum(upper, ratio + noise)

        # Few terms make a band sensitive to shifts of the picture; a deep fall, to the model.
        share = np.maximum(signal[anchor], 0) * powers.weights + 1e-300
        typical = np.exp(np.average(np.log(powers.frequency), weights=share))
        drift = 0.15 / np.sqrt(powers.terms)
        low_weights = 1 / (noise**2 + drift**2 + (0.3 * (powers.frequency / typical) ** 2) ** 2)
        level = np.average(ratio[:, :3], axis=1, weights=low_weights[:, :3])[:, None]
        fall = np.abs(ratio - level)
        fall = np.maximum.accumulate(fall, axis=1)
        gain_weights = 1 / (1 / low_weights + (0.2 * fall) ** 2 + (0.05 * level) ** 2)
        self.gain_variance = 1 / gain_weights.sum(1) + (0.1 * level[:, 0]) ** 2
        self.gain_weights = (gain_weights / gain_weights.sum(1, keepdims=True)).astype(np.float32)
        self.precision = (1 / (0.02 + 2 * drift + 0.15 * fall + 0.05 * np.abs(level))).astype(
            np.float32
        )
        self.ratio, self.lower, self.upper = (a.astype(np.float32) for a in (ratio, lower, upper))
        self.measured = upper - lower < 1
        self.others = np.flatnonzero(np.arange(len(signal)) != anchor)

    def residuals(self, rows: np.ndarray, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Given `rows[frame, case]` of blur, return scaled residuals and each frame's gain."""
        fall = self.table[rows[frames]] - self.table[rows[self.anchor]]
        weights = self.gain_weights[frames]
        gain = (self.ratio[frames] * weights).sum(1)[:, None, None] - fall @ weights[..., None]
        fall += gain
        fall -= np.clip(fall, self.lower[frames, None], self.upper[frames, None])
        fall *= self.precision[frames, None]
        return fall, gain[..., 0]

    def cost(self, distances: np.ndarray, log_slopes: np.ndarray) -> np.ndarray:
        """Return the negative log likelihood [focus, slope] of `distances[frame, focus]`."""
        log_blur = np.log(distances + 1e-12).astype(np.float32)[..., None] + log_slopes.astype(
            np.float32
        )
        residuals, gain = self.residuals(
            blur_index(log_blur.reshape(len(distances), -1)), self.others
        )
        residuals *= residuals
        residuals += TAIL
        cost = (
            np.log(residuals, out=residuals).sum(0) @ np.ones(residuals.shape[2], np.float32)
        ) * ((TAIL + 1) / 2)
        cost += 2 * np.log1p(gain**2 / (0.2 * self.gain_variance[self.others, None] + 0.05**2)).sum(
            0
        )
        return cost.reshape(log_blur.shape[1:])


def fit_blur(
    positions: np.ndarray,
    powers: Powers,
    travel: tuple[float, float],
    blur_per_unit: float | None = None,
) -> BlurFit:
    """Search a coarse grid, then a fine one where the mass is. `blur_per_unit` is only a hint."""
    ratios, span = _Ratios(powers), travel[1] - travel[0]

    def evaluate(foci: np.ndarray, log_slopes: np.ndarray, cooling: float) -> np.ndarray:
        cost = ratios.cost(np.abs(positions[:, None] - foci), log_slopes)
        mass = np.exp((cost.min() - cost) / cooling).astype(float)
        mass *= (travel_prior(foci, travel) * np.gradient(foci))[:, None]
        mass /= 1 + (np.log(span / 120) + log_slopes) ** 4 / 16
        if blur_per_unit:
            mass *= 0.003 + np.exp(
                -0.5 * ((log_slopes - np.log(blur_per_unit)) / 0.1 / cooling) ** 2
            )
        return mass / mass.sum()

    nearest = np.partition(np.abs(positions - positions[ratios.anchor]), 1)[1]
    finest = max(nearest / 8, span * 1e-4)
    foci = spread_around(positions[ratios.anchor], finest, reach(travel), FOCI)
    log_slopes = np.linspace(*np.log(np.array(TRAVEL_BLUR_PX) / span), SLOPES + 6)
    mass = evaluate(foci, log_slopes, 4)
    foci, log_slopes = _refine(foci, mass.sum(1), FOCI), _refine(log_slopes, mass.sum(0), SLOPES)
    mass = evaluate(foci, log_slopes, 2) * np.gradient(log_slopes)

    density = mass / np.outer(np.gradient(foci), np.gradient(log_slopes))
    row, column = np.unravel_index(density.argmax(), mass.shape)
    rows = blur_index(np.log(np.abs(positions - foci[row]) + 1e-12) + log_slopes[column])
    residuals, gain = (a[:, 0] for a in ratios.residuals(rows[:, None], np.arange(len(rows))))
    counted = ratios.measured | (residuals != 0)
    counted[ratios.anchor] = False
    misfit = float(
        np.sqrt((np.minimum(residuals, 5) ** 2)[counted].sum() / max(counted.sum() - 2, 1))
    )
    off = ratios.ratio - gain[:, None] - ratios.table[rows] + ratios.table[rows[ratios.anchor]]
    gain_scatter = np.sqrt((off**2 * ratios.gain_weights).sum(1) / 2)
    slope = float(np.exp(log_slopes[column]))
    return BlurFit(
        foci, log_slopes, mass / mass.sum(), float(foci[row]), slope, gain, gain_scatter, misfit
    )


def _refine(grid: np.ndarray, mass: np.ndarray, count: int) -> np.ndarray:
    """Return a grid over the same range, with most of its points where the mass is."""
    weight = np.sqrt(mass[1:] + mass[:-1])
    total = np.concatenate([[0], np.cumsum(weight + 0.1 * weight.mean())])
    return np.interp(np.linspace(0, total[-1], count), total, grid)
