"""Where an axis may go."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from focuslock.devices import Axis
from focuslock.errors import InputError, check_number


@dataclass(frozen=True)
class Travel:
    """Where an axis may go: its limits, narrowed by the window. A replay has only some `stops`."""

    low: float
    high: float
    resolution: float
    stops: tuple[float, ...] = ()
    full_span: float = 0.0  # between the limits: a dead band does not shrink with the window

    @classmethod
    def of(cls, axis: Axis, window: Sequence[float] | None = None) -> Self:
        window = getattr(axis, "window", None) if window is None else window
        return cls.within(
            axis.limits, window, getattr(axis, "resolution", None), getattr(axis, "stops", ())
        )

    @classmethod
    def within(
        cls,
        limits: Sequence[float],
        window: Sequence[float] | None = None,
        resolution: float | None = None,
        stops: Sequence[float] = (),
    ) -> Self:
        limits = low, high = _check_range("the axis's limits", limits)
        if window is not None:
            low, high = _check_range("window", window)
            if low < limits[0] or high > limits[1]:
                raise InputError(f"window {(low, high)} reaches outside the limits {limits}")
        if resolution:
            check_number("the axis's resolution", resolution)
        inside = tuple(sorted(stop for stop in stops if low <= stop <= high))
        return cls(low, high, float(resolution or 0), inside, limits[1] - limits[0])

    @property
    def ends(self) -> tuple[float, float]:
        return self.low, self.high

    @property
    def span(self) -> float:
        return self.high - self.low

    @property
    def step(self) -> float:
        """The least move worth making."""
        return self.resolution or self.span * 1e-6

    def reach(self, tolerance: float) -> float:
        """On a coarse axis the stop nearest to focus stands for it, so its neighbours count."""
        return max(tolerance, 1.5 * self.resolution)

    def clamp(self, position: float) -> float:
        return float(min(max(position, self.low), self.high))


def _check_range(name: str, ends: Sequence[float]) -> tuple[float, float]:
    try:
        low, high = map(float, ends)
    except (TypeError, ValueError):
        low = high = math.nan
    if not -math.inf < low < high < math.inf:
        raise InputError(f"{name} must be two finite numbers, the lower first, not {ends!r}")
    return low, high
