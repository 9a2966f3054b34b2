"""`focus_pair`: the two cameras of a micro-assembly rig, one after the other."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from focuslock.devices import Axis, Camera
from focuslock.errors import InputError, check_number
from focuslock.focusing.loop import FocusRun
from focuslock.focusing.result import FocusResult, PairResult, Sphere, Step
from focuslock.geometry import Geometry
from focuslock.measures.learned import score_model
from focuslock.motion.drive import Drive
from focuslock.search import Prior, Traits
from focuslock.search.papers.scan import REACH_SIGMAS
from focuslock.search.subject import Ball

PRIOR_REACH_UM = 125  # the paper's range around the geometric prior
# Either of the paper's searches names its Algorithm 1.
PLANS = {"predictive": ("predictive",) * 2, "cma": ("cma", "scan"), "scan": ("cma", "scan")}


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
    traits: Sequence[Traits | None] = (None, None),
    cancel: threading.Event | None = None,
    on_step: Callable[[Step], object] | None = None,
) -> PairResult:
    """Focus the horizontal camera on a ball's outline, then the oblique one from the prior.

    `tolerance` and `backlash` are one value for both axes or one each. `window` and `traits` have
    an entry, or None, for each. All mean what they do in `autofocus`. `radius_um` defaults to the
    reference ball's. The oblique axis does not move unless the horizontal one locks.
    """
    cameras, axes = (horizontal[0], oblique[0]), (horizontal[1], oblique[1])
    mechanics = zip(axes, _each("window", window), _each("backlash", backlash), strict=True)
    drives = [Drive(axis, ends, backlash=width) for axis, ends, width in mechanics]
    return focus_both(
        cameras,
        drives,
        geometry,
        radius_um,
        strategy,
        _each("tolerance", tolerance),
        _each("traits", traits),
        cancel=cancel,
        on_step=on_step,
    )


def focus_both(
    cameras: Sequence[Camera],
    drives: Sequence[Drive],
    geometry: Geometry,
    radius_um: float | None,
    strategy: str,
    tolerances: Sequence[float | None],
    traits: Sequence[Traits | None],
    **options: Any,
) -> PairResult:
    """Do the work of `focus_pair` on two Drives. `options` go to both of the runs."""
    if strategy not in PLANS:
        raise InputError(f"two cameras cannot use {strategy!r}: choose from {', '.join(PLANS)}")
    if not isinstance(geometry, Geometry):
        raise InputError(f"geometry must be a focuslock.Geometry, not {type(geometry).__name__}")
    radius_um = geometry.radius_um if radius_um is None else radius_um
    check_number("radius_um", radius_um)

    def run(index: int, ball: Ball, prior: Prior | None = None) -> FocusRun:
        return FocusRun(
            cameras[index],
            drives[index],
            PLANS[strategy][index],
            tolerance=tolerances[index],
            traits=traits[index],
            prior=prior,
            subject=ball,
            learned=score_model(),
            **options,
        )

    run(1, Ball())  # This refuses bad options for the second camera before the first one moves.
    _check_prior(geometry, radius_um, drives[0].travel.ends, drives[1].axis)
    wide = run(0, Ball()).execute()
    if not wide.locked:
        return PairResult(wide)

    _check_prior(geometry, radius_um, [wide.position], drives[1].axis)
    sigma = PRIOR_REACH_UM / REACH_SIGMAS / geometry.oblique_um_per_unit
    prior = Prior(geometry.oblique_prior(wide.position, radius_um), sigma)
    close = run(1, ball := Ball(), prior).execute()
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
