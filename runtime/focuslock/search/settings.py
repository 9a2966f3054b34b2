"""The options of one run, checked before anything moves."""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Self

from focuslock.devices import Axis
from focuslock.errors import InputError
from focuslock.frames import as_roi
from focuslock.inference import DefocusModel
from focuslock.search.result import Step


@dataclass(frozen=True)
class Prior:
    """Where focus is expected, give or take `sigma`. It steers a search, but is never evidence."""

    position: float
    sigma: float
    blur_per_unit: float | None = None

    def __post_init__(self) -> None:
        check_number("the prior's position", self.position, above=-math.inf)
        check_number("the prior's sigma", self.sigma)
        if self.blur_per_unit is not None:
            check_number("the prior's blur_per_unit", self.blur_per_unit)


@dataclass(frozen=True)
class Settings:
    """See `autofocus`."""

    tolerance: float | None = None
    backlash: float = 0
    roi: Sequence[int] | None = None
    window: Sequence[float] | None = None
    cancel: threading.Event | None = None
    model: DefocusModel | None = None
    prior: Prior | None = None
    max_frames: int | None = None
    timeout_s: float | None = None
    on_step: Callable[[Step], object] | None = None

    def __post_init__(self) -> None:
        for name in ("tolerance", "max_frames", "timeout_s"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name))
        if self.backlash != 0:
            check_number("backlash", self.backlash)
        if self.roi is not None:
            as_roi(self.roi)
        if self.model is not None and not hasattr(self.model, "defocus"):
            raise InputError(f"model must come from load_defocus_model(), not be {self.model!r}")


@dataclass(frozen=True)
class Travel:
    """Where an axis may go: its limits, narrowed by the window. A replay has only some `stops`."""

    low: float
    high: float
    resolution: float
    stops: tuple[float, ...] = ()

    @classmethod
    def of(cls, axis: Axis, window: Sequence[float] | None = None) -> Self:
        low, high = _check_range("the axis's limits", axis.limits)
        window = getattr(axis, "window", None) if window is None else window
        if window is not None:
            limits, (low, high) = (low, high), _check_range("window", window)
            if low < limits[0] or high > limits[1]:
                raise InputError(f"window {(low, high)} reaches outside the limits {limits}")
        resolution = getattr(axis, "resolution", None) or 0.0
        if resolution:
            check_number("the axis's resolution", resolution)
        stops = tuple(stop for stop in getattr(axis, "stops", ()) if low <= stop <= high)
        return cls(low, high, float(resolution), stops)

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


def check_number(name: str, value: object, above: float = 0.0) -> None:
    if not isinstance(value, Real) or not above < float(value) < math.inf:
        bound = f" above {above:g}" if math.isfinite(above) else ""
        raise InputError(f"{name} must be a finite number{bound}, not {value!r}")


def _check_range(name: str, ends: Sequence[float]) -> tuple[float, float]:
    try:
        low, high = map(float, ends)
    except (TypeError, ValueError):
        low = high = math.nan
    if not -math.inf < low < high < math.inf:
        raise InputError(f"{name} must be two finite numbers, the lower first, not {ends!r}")
    return low, high
