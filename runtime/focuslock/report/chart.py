"""The geometry of a chart of sharpness against position; the template draws it as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Scale:
    """Maps values to pixels."""

    low: float
    high: float
    first_px: float
    last_px: float

    def __call__(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low)
        return round(self.first_px + share * (self.last_px - self.first_px), 1)

    def ticks(self, about: int) -> list[float]:
        rough = (self.high - self.low) / about
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough * 0.9)
        first, last = math.ceil(self.low / step), math.floor(self.high / step)
        return [index * step for index in range(first, last + 1)]


@dataclass(frozen=True)
class Chart:
    """`points` are (position, share of the highest score), in the order given.

    `marker` is the answer, drawn inside a band of `reach` on each side.
    """

    x: Scale
    y: Scale
    points: list[tuple[float, float]]
    marker: float | None
    reach: float


def chart(
    positions: Sequence[float], scores: Sequence[float], marker: float | None, reach: float = 0
) -> Chart:
    spanned = [*positions, *([] if marker is None else [marker - reach, marker + reach])]
    low, high = min(spanned), max(spanned)
    margin = 0.05 * (high - low) or 1
    shares = np.divide(scores, max(scores) or 1).tolist()
    return Chart(
        Scale(low - margin, high + margin, 56, 868),
        Scale(min(0, *shares), 1.12, 256, 8),
        list(zip(positions, shares, strict=True)),
        marker,
        reach,
    )
