"""`focus_pair`: the two cameras of a micro-assembly rig, one after the other."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from focuslock.devices import Axis, Camera
from focuslock.errors import InputError
from focuslock.geometry import Geometry
from focuslock.measures.learned import score_model
from focuslock.search.api import STRATEGIES
from focuslock.search.loop import Run
from focuslock.search.result import FocusResult, Reason, Step
from focuslock.search.scan import REACH_SIGMAS
from focuslock.search.settings import Prior, Settings, check_number
from focuslock.search.subject import Ball

PRIOR_REACH_UM = 125  # the paper's range around the geometric prior
# Either of the paper's searches names its Algorithm 1.
PLANS = {"predictive": ("predictive",) * 2, "cma": ("cma", "scan"), "scan": ("cma", "scan")}


@dataclass(frozen=True)
class Sphere:
    """The ball's outline in the oblique view, from the middle of the frame's top-left pixel."""

    x_px: float
    y_px: float
    radius_px: float
    x_um: float | None = None
    y_um: float | None = None
    radius_um: float | None = None


@dataclass(frozen=True)
class PairResult:
    """`oblique` is None if the horizontal camera did not lock; `sphere`, if no outline was seen."""

    horizontal: FocusResult
    oblique: FocusResult | None = None
    sphere: Sphere | None = None

    @property
    def reason(self) -> Reason:
        return (self.oblique or self.horizontal).reason

    @property
    def locked(self) -> bool:
        return self.oblique is not None and self.oblique.locked

    @property
    def frames(self) -> int:
        return self.horizontal.frames + (self.oblique.frames if self.oblique else 0)

    def to_dict(self) -> dict[str, Any]:
        return {
            "locked": self.locked,
            "reason": str(self.reason),
            "message": self.reason.message,
            "position": [self.horizontal.position, self.oblique and self.oblique.position],
            "frames": self.frames,
            "horizontal": self.horizontal.to_dict(),
            "oblique": self.oblique and self.oblique.to_dict(),
            "sphere": self.sphere and asdict(self.sphere),
        }


def focus_pair(
    horizontal: tuple[Camera, Axis],
    oblique: tuple[Camera, Axis],
    geometry: Geometry,
    radius_um: float | None = None,
    *,
    strategy: str = "predictive",
    tolerance: float | Sequence[float | None] | None = None,
    backlash: float | Sequence[float] = 0,
    window: Sequence[Sequence[float] | None] = (None, None),
    cancel: threading.Event | None = None,
    on_step: Callable[[Step], object] | None = None,
) -> PairResult:
    """Focus the horizontal camera on a ball's outline, then the oblique one from the prior.

    `tolerance` and `backlash` are one value for both axes or one each, and `window` is one range
    or None for each; they mean what they do in `autofocus`. `radius_um` defaults to the reference
    ball's. The oblique axis does not move unless the horizontal one locks.
    """
    if strategy not in PLANS:
        raise InputError(f"two cameras cannot use {strategy!r}: choose from {', '.join(PLANS)}")
    if not isinstance(geometry, Geometry):
        raise InputError(f"geometry must be a focuslock.Geometry, not {type(geometry).__name__}")
    radius_um = geometry.radius_um if radius_um is None else radius_um
    check_number("radius_um", radius_um)
    options = _each("tolerance", tolerance), _each("backlash", backlash), _each("window", window)
    first, second = (
        Settings(near, slack, window=ends, cancel=cancel, on_step=on_step)
        for near, slack, ends in zip(*options, strict=True)
    )
    run, ball = Run(*horizontal, first, Ball(), score_model()), Ball()
    Run(*oblique, second)  # refuses bad settings before anything moves
    _check_prior(geometry, radius_um, run.travel.ends, oblique[1])
    plan = PLANS[strategy]
    wide = run.execute(plan[0], STRATEGIES[plan[0]])
    if not wide.locked:
        return PairResult(wide)

    _check_prior(geometry, radius_um, [wide.position], oblique[1])
    sigma = PRIOR_REACH_UM / REACH_SIGMAS / geometry.oblique_um_per_unit
    prior = Prior(geometry.oblique_prior(wide.position, radius_um), sigma)
    run = Run(*oblique, replace(second, prior=prior), ball, score_model())
    close = run.execute(plan[1], STRATEGIES[plan[1]])
    return PairResult(wide, close, _sphere(ball, close, geometry) if close.locked else None)


def _each(name: str, value: Any) -> Sequence[Any]:
    values = value if isinstance(value, Sequence) else (value, value)
    if len(values) != 2:
        raise InputError(f"{name} needs one entry for each axis, not {value!r}")
    return values


def _check_prior(
    geometry: Geometry, radius_um: float, horizontal: Sequence[float], axis: Axis
) -> None:
    priors = sorted(geometry.oblique_prior(position, radius_um) for position in horizontal)
    low, high = axis.limits
    if priors[0] > high or priors[-1] < low:
        nearest = priors[0] if priors[0] > high else priors[-1]
        raise InputError(
            f"a radius of {radius_um:g} um puts the oblique camera's prior at {nearest:g}, "
            f"outside its travel of {low:g} to {high:g}"
        )


def _sphere(ball: Ball, result: FocusResult, geometry: Geometry) -> Sphere | None:
    """Take the outline from the frame nearest focus that shows one."""
    nearest = np.argsort([abs(step.position - result.position) for step in result.trace])
    circle = next(filter(None, (ball.outlines[frame] for frame in nearest)), None)
    if circle is None:
        return None
    scale = geometry.um_per_pixel
    return Sphere(*circle, *(value * scale for value in circle if scale))
