"""`autofocus`: one camera, one axis."""

import threading
from collections.abc import Callable, Sequence

from focuslock.devices import Axis, Camera
from focuslock.focusing.loop import FocusRun
from focuslock.focusing.result import FocusResult, Step
from focuslock.inference import DefocusModel
from focuslock.motion.drive import Drive
from focuslock.search import Prior, Traits


def autofocus(
    camera: Camera,
    axis: Axis,
    strategy: str = "predictive",
    *,
    tolerance: float | None = None,
    backlash: float = 0,
    roi: Sequence[int] | None = None,
    window: Sequence[float] | None = None,
    cancel: threading.Event | None = None,
    model: DefocusModel | None = None,
    prior: Prior | None = None,
    traits: Traits | None = None,
    max_frames: int | None = None,
    timeout_s: float | None = None,
    on_step: Callable[[Step], object] | None = None,
) -> FocusResult:
    """Drive `axis` to best focus, or go back to the start and say why not.

    Args:
        strategy: one of `search.STRATEGIES`; "hybrid" and "cnn" need a `model`.
        tolerance: how near best focus a lock must be, in axis units; by default a sixth of the
            measured depth of field, and never below the axis's resolution.
        backlash: the width of the dead band between motor and lens.
        roi: (x, y, width, height) to look at; by default the central 512x512.
        window: a range inside the limits that the axis never leaves.
        cancel: once set, the motor stops and the run ends where it is.
        model: a CNN trained for this rig, from `load_defocus_model`.
        prior: where focus is expected.
        traits: what this rig showed in an earlier run. They steer the search, and prove nothing.
        max_frames, timeout_s: budgets, after which the run gives up.
        on_step: called with each frame's `Step`.

    Raises:
        InputError: for a bad option, before anything moves, or for a bad frame.
        OSError: for a device fault.
    """
    return FocusRun(
        camera,
        Drive(axis, window, backlash=backlash),
        strategy,
        tolerance=tolerance,
        roi=roi,
        cancel=cancel,
        model=model,
        prior=prior,
        traits=traits,
        max_frames=max_frames,
        timeout_s=timeout_s,
        on_step=on_step,
    ).execute()
