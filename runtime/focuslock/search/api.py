"""`autofocus`: one camera, one axis."""

import threading
from collections.abc import Callable, Sequence

from focuslock.devices import Axis, Camera
from focuslock.errors import InputError
from focuslock.inference import DefocusModel
from focuslock.search.cma_es import cma_es
from focuslock.search.hill_climb import cnn, hill_climb, hybrid
from focuslock.search.loop import Run
from focuslock.search.predictive import predictive
from focuslock.search.result import FocusResult, Step
from focuslock.search.scan import scan
from focuslock.search.settings import Prior, Settings
from focuslock.search.strategy import Strategy

STRATEGIES: dict[str, Strategy] = {
    "predictive": predictive,
    "hybrid": hybrid,
    "hill-climb": hill_climb,
    "cnn": cnn,
    "cma": cma_es,
    "scan": scan,
}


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
    max_frames: int | None = None,
    timeout_s: float | None = None,
    on_step: Callable[[Step], object] | None = None,
) -> FocusResult:
    """Drive `axis` to best focus, or go back to the start and say why not.

    Args:
        strategy: one of `STRATEGIES`; "hybrid" and "cnn" need a `model`.
        tolerance: how near best focus a lock must be, in axis units; by default a sixth of the
            measured depth of field, and never below the axis's resolution.
        backlash: the width of the dead band between motor and lens.
        roi: (x, y, width, height) to look at; by default the central 512x512.
        window: a range inside the limits that the axis never leaves.
        cancel: once set, the motor stops and the run ends where it is.
        model: a CNN trained for this rig, from `load_defocus_model`.
        prior: where focus is expected.
        max_frames, timeout_s: budgets, after which the run gives up.
        on_step: called with each frame's `Step`.

    Raises:
        InputError: for a bad option, before anything moves, or for a bad frame.
        OSError: for a device fault.
    """
    if strategy not in STRATEGIES:
        raise InputError(f"unknown strategy {strategy!r}: choose from {', '.join(STRATEGIES)}")
    settings = Settings(
        tolerance, backlash, roi, window, cancel, model, prior, max_frames, timeout_s, on_step
    )
    return Run(camera, axis, settings).execute(strategy, STRATEGIES[strategy])
