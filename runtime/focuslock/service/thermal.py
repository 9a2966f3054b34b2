"""Focus against temperature, learnt from confirmed locks.

A lens lags its sensor: at 1 C a minute, five minutes of lag is five degrees. So the sensor is
followed through several lags at once, and the one that explains the locks best is the lens's.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from focuslock.config.tables import Number, Table, Whole

LAGS_S = (0, 30, 60, 100, 150, 210, 280, 370, 480, 620, 800, 1100, 1500)
MOST_POINTS, POINTS_PER_SPAN = 128, 32
NEIGHBOURS = 4  # a lock is compared with this many before it, so a step spoils few pairs
LEAST_POINTS, LEAST_SPAN_C, LEAST_STEP_C = 4, 2.0, 0.3

Temperatures = Annotated[tuple[Number, ...], Field(min_length=len(LAGS_S), max_length=len(LAGS_S))]
"""The sensor's reading as seen through each of `LAGS_S`."""


class Point(Table):
    """One lock. Those of one `series` are on one subject, and so can be compared."""

    focus: Number
    temperatures_c: Temperatures
    series: Whole


@dataclass(frozen=True)
class Slope:
    """`error` is that of `units_per_c`, and `scatter` that of one lock about the line."""

    units_per_c: float
    error: float
    scatter: float = 0.0
    lag: int = 0
    learnt: bool = False

    @property
    def certain(self) -> bool:
        return self.error <= abs(self.units_per_c) / 4

    def shift(self, then_c: Temperatures, now_c: Temperatures) -> float:
        return self.units_per_c * (now_c[self.lag] - then_c[self.lag])


def lagged(before: Temperatures, reading_c: float, elapsed_s: float) -> Temperatures:
    """Advance each lag, exactly, for a sensor that went straight to `reading_c`."""
    if elapsed_s <= 0:
        return (reading_c, *before[1:])
    rate = (reading_c - before[0]) / elapsed_s
    return reading_c, *(
        reading_c - rate * lag + (old - before[0] + rate * lag) * math.exp(-elapsed_s / lag)
        for lag, old in zip(LAGS_S[1:], before[1:], strict=True)
    )


def remember(points: Sequence[Point], point: Point) -> tuple[Point, ...]:
    """Add `point`, unless it is near the last one's temperature.

    A steady climb looks the same through every lag, so its locks must not crowd out those from
    where it began and ended.
    """
    if points and points[-1].series == point.series:
        steps_c = np.subtract(points[-1].temperatures_c, point.temperatures_c)
        span_c = np.ptp([each.temperatures_c[0] for each in points])
        if np.abs(steps_c).max() < max(LEAST_STEP_C, span_c / POINTS_PER_SPAN):
            return tuple(points)
    return (*points, point)[-MOST_POINTS:]


def learn(points: Sequence[Point]) -> Slope | None:
    """Fit the changes between locks by least absolute error, which ignores a stray one."""
    pairs = [
        (earlier, later)
        for later, point in enumerate(points)
        for earlier in range(max(later - NEIGHBOURS, 0), later)
        if points[earlier].series == point.series
    ]
    if len(pairs) < math.comb(LEAST_POINTS, 2):
        return None
    first, second = np.transpose(pairs)
    foci, seen_c = np.array([p.focus for p in points]), np.array([p.temperatures_c for p in points])
    shifts, warmings_c = foci[second] - foci[first], (seen_c[second] - seen_c[first]).T
    fits = [
        _fit(shifts, warming_c, lag)
        for lag, warming_c in enumerate(warmings_c)
        if np.ptp(seen_c[:, lag]) >= LEAST_SPAN_C and warming_c.any()
    ]
    if not fits or (len(fits) < len(LAGS_S) / 2 and len(points) < 3 * LEAST_POINTS):
        return None  # the lens may be one of the slow ones that have hardly warmed yet
    return min(fits, key=lambda fit: fit[0])[1]


def _fit(shifts: np.ndarray, warming_c: np.ndarray, lag: int) -> tuple[float, Slope]:
    slopes = np.divide(shifts, warming_c, out=np.zeros_like(shifts), where=warming_c != 0)
    order = slopes.argsort()
    weights = np.abs(warming_c)[order].cumsum()
    slope = float(slopes[order][np.searchsorted(weights, weights[-1] / 2)])
    misses = np.abs(shifts - slope * warming_c)
    scatter = 1.5 * float(np.median(misses))
    error = scatter * math.sqrt(NEIGHBOURS / np.square(warming_c).sum())
    return float(misses.mean()), Slope(slope, error, scatter, lag, learnt=True)
