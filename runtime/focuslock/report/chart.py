"""The geometry of a chart of sharpness against position; the template draws it as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from focuslock.search.fit.peak import DEPTH_OF_FIELD_FALL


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

    `curve` is the line beneath them. `marker` is the answer, in a band of `reach` on each side.
    """

    x: Scale
    y: Scale
    points: list[tuple[float, float]]
    curve: list[tuple[float, float]]
    marker: float | None
    reach: float


def chart(
    positions: Sequence[float], scores: Sequence[float], marker: float | None, reach: float = 0
) -> Chart:
    spanned = [*positions, *([] if marker is None else [marker - reach, marker + reach])]
    low, high = min(spanned), max(spanned)
    margin = 0.05 * (high - low) or 1
    shares = np.divide(scores, max(scores) or 1).tolist()
    points = list(zip(positions, shares, strict=True))
    return Chart(
        Scale(low - margin, high + margin, 56, 868),
        Scale(min(0, *shares), 1.12, 256, 8),
        points,
        sorted(points),
        marker,
        reach,
    )


def with_peak(plain: Chart, focus: float, depth_of_field: float) -> Chart:
    """A few frames do not trace a curve, so draw the usual shape at the width that was fitted."""

    def shape(positions: np.ndarray) -> np.ndarray:
        edges = 2 * (positions - focus) / depth_of_field
        return 1 / (1 + math.expm1(DEPTH_OF_FIELD_FALL) * edges**2)

    seen, shares = np.array(plain.points).T
    height = min(shape(seen) @ shares / (shape(seen) @ shape(seen)), plain.y.high)
    positions = np.sort(np.append(np.linspace(plain.x.low, plain.x.high, 200), focus))
    return replace(plain, curve=list(zip(positions, height * shape(positions), strict=True)))
