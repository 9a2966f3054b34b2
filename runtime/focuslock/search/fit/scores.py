"""One number per frame, and how far to trust it: log SMSG without its noise or changes of gain."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from focuslock.search.fit.blur import BlurFit
from focuslock.search.fit.powers import Powers
from focuslock.search.fit.scatter import LEAST_SCATTER, Repeats

ROUGH_SCATTER = 0.008  # for each unit of the blur fit's roughness
VALLEY = 1.2  # the least fall that parts two peaks
UNSTEADY = 0.05  # the measured scatter that accounts for half of that roughness
SHAKE_SCATTER = 0.25  # more, for each share of the energy that has changed direction


@dataclass(frozen=True, eq=False)
class Scores:
    positions: np.ndarray
    values: np.ndarray
    scatter: np.ndarray
    unsteadiness: float  # one frame's scatter at the top, beyond the sensor's noise
    roughness: float  # the blur fit's, as far as that does not explain it

    @classmethod
    def of(cls, positions: np.ndarray, powers: Powers, blur: BlurFit, repeats: Repeats) -> Self:
        # Take out only the changes of gain that the low bands leave no doubt of.
        shown = blur.gain**2 + 1e-6
        values = np.log(powers.energy) - blur.gain * shown / (shown + 2 * blur.gain_scatter**2)
        # Defocus blurs all directions alike, so a frame lopsided beside the best was shaken.
        weights = powers.bands.terms * (powers.weights / powers.terms)[:, None]
        shares = (powers.by_sector * weights).sum(1) / powers.energy[:, None]
        noise = powers.energy_scatter / powers.energy
        lopsided = np.abs(shares - shares[values.argmax()]).sum(1)
        lopsided = np.maximum(lopsided - 2 * (noise + noise[values.argmax()]), 0)
        measured = repeats.scatter(values)
        unsteadiness = float(measured[values.argmax()])
        roughness = blur.roughness / (1 + (unsteadiness / UNSTEADY) ** 2)
        variance = (
            LEAST_SCATTER**2
            + (ROUGH_SCATTER * roughness) ** 2
            + measured**2 / repeats.counts**0.8
            + (SHAKE_SCATTER * lopsided) ** 2
            + noise**2
            + powers.clipping_scatter**2
            + np.minimum(blur.gain_scatter, np.abs(blur.gain)) ** 2 / 4
        )
        return cls(positions, values, np.sqrt(variance), unsteadiness, roughness)

    @cached_property
    def best(self) -> int:
        return int(self.values.argmax())

    @property
    def best_position(self) -> float:
        return float(self.positions[self.best])

    @cached_property
    def falls(self) -> np.ndarray:
        """How far each frame is below the best."""
        return np.asarray(self.values[self.best] - self.values)

    @cached_property
    def fall_scatter(self) -> np.ndarray:
        return np.asarray(np.hypot(self.scatter, self.scatter[self.best]))

    @cached_property
    def lower_rows(self) -> np.ndarray:
        """Which frames are clearly less sharp than the best."""
        return np.asarray(self.falls > 3 * np.minimum(self.fall_scatter, 0.2))

    @cached_property
    def bracket(self) -> tuple[float, float]:
        """The nearest of those on each side of the best: a single peak lies between them."""
        return neighbours(self.positions[self.lower_rows], self.best_position)


def neighbours(
    positions: np.ndarray, centre: float, ends: tuple[float, float] = (-np.inf, np.inf)
) -> tuple[float, float]:
    """Return the nearest of `positions` below and above `centre`, or else the `ends`."""
    below, above = positions[positions < centre], positions[positions > centre]
    return float(below.max(initial=ends[0])), float(above.min(initial=ends[1]))


def main_hill(scores: Scores) -> np.ndarray:
    """Return the frames around the sharpest, up to any deep valley beyond which the score rises."""
    order = np.argsort(scores.positions)
    falls = scores.falls[order]
    rises = falls + 3 * scores.scatter[order] + 0.3
    best, kept = int(falls.argmin()), np.ones(len(order), bool)
    for outward in (np.s_[best:], np.s_[best::-1]):
        valley = np.maximum.accumulate(falls[outward])
        kept[outward] &= ~np.maximum.accumulate((valley > VALLEY) & (rises[outward] < valley))
    return np.sort(order[kept])


def upper_hill(scores: Scores) -> np.ndarray:
    """Return the frames out to the second one on each side that is well below the sharpest."""
    offsets, inside = scores.positions - scores.best_position, np.ones(len(scores.falls), bool)
    for distances in (offsets, -offsets):
        low = np.sort(distances[(scores.falls > 0.2) & (distances > 0)])
        inside &= distances <= (low[1] if len(low) > 1 else np.inf)
    return np.flatnonzero(inside)
