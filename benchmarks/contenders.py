"""Our strategies and the peers behind one interface, and the sums that compare them."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar

from benchmarks.metered import Metered
from benchmarks.tables import Row
from focuslock import Axis, Camera, FocusResult, autofocus, sharpness
from focuslock.frames import resolve_roi, to_grey

FRAME_MS, MOVE_MS, INFERENCE_MS = 33, 45, 38  # the maritime paper's Table 10
SLOW_FRAME_MS = 250  # its Table 7
CYCLE = (
    f"Cycle time is {FRAME_MS} ms a frame, {MOVE_MS} ms a move and {INFERENCE_MS} ms a CNN"
    " inference, plus all other computing as measured. A false lock is three tolerances out."
)


@dataclass(frozen=True)
class Outcome:
    locked: bool
    error: float
    frames: int
    moves: int
    compute_ms: float
    inferences: int = 0
    result: FocusResult | None = None

    def cycle_ms(self, frame_ms: float = FRAME_MS) -> float:
        hardware = self.frames * frame_ms + self.moves * MOVE_MS + self.inferences * INFERENCE_MS
        return hardware + self.compute_ms


type Contender = Callable[[Metered, float], FocusResult | bool]


def ours(strategy: str = "predictive", told: bool = True, **options: Any) -> Contender:
    """Unless it is `told` the tolerance, it takes its own from the depth of field."""
    return lambda rig, tolerance: autofocus(
        rig, rig, strategy, tolerance=tolerance if told else None, **options
    )


def brent(rig: Metered, tolerance: float, window: tuple[float, float] | None = None) -> bool:
    """SciPy's bounded search, at the `xatol` that suits it best.

    Its score is SMSG divided by the square of the brightness, so that flicker does not mislead it.
    """

    def blurriness(position: float) -> float:
        rig.move_to(position)
        frame = rig.capture()
        grey = to_grey(resolve_roi(frame.shape).cut(frame))
        brightness = float(grey.mean())
        return -sharpness(grey) / brightness**2 if brightness else 0.0

    bounds = window or rig.limits
    found = minimize_scalar(blurriness, bounds=bounds, options={"xatol": 1.5 * tolerance})
    if abs(found.x - rig.position()) > rig.resolution / 2:
        rig.move_to(found.x)
    return bool(found.success)


def peers() -> dict[str, Contender]:
    if not find_spec("astrafocus"):
        return {"Brent": brent}
    from benchmarks.astrafocus_peer import astrafocus

    return {"Brent": brent, "astrafocus": astrafocus}


def attempt(
    contender: Contender, camera: Camera, axis: Axis, error: Callable[[], float], tolerance: float
) -> Outcome:
    rig, began = Metered(camera, axis), time.perf_counter()
    answer = contender(rig, tolerance)
    compute_s = time.perf_counter() - began - rig.device_s
    if not isinstance(answer, FocusResult):
        return Outcome(answer, error(), rig.frames, rig.moves, 1e3 * compute_s)
    compute_ms = 1e3 * (compute_s - answer.stage_s["inference"])
    # Thousands of runs' thumbnails would be most of the memory in use.
    answer = replace(answer, trace=tuple(replace(step, thumbnail=None) for step in answer.trace))
    return Outcome(
        answer.locked, error(), rig.frames, rig.moves, compute_ms, answer.inferences, answer
    )


def as_printed(outcome: Outcome, focus: float) -> Outcome:
    """Return a paper's strategy as the paper has it: ending on its answer, with no final check."""
    result = outcome.result
    if result is None or result.answer is None:
        return outcome
    steps = [step for step in result.trace if step.purpose != "check"]
    moves = int(
        np.count_nonzero(np.diff([result.start, *(step.position for step in steps), result.answer]))
    )
    compute_ms = 1e3 * sum(step.compute_s for step in steps[:-1])
    return replace(
        outcome,
        locked=True,
        error=result.answer - focus,
        frames=len(steps),
        moves=moves,
        compute_ms=compute_ms,
    )


def summary(outcomes: Sequence[Outcome], tolerance: float) -> Row:
    errors = np.abs([outcome.error for outcome in outcomes if outcome.locked])
    return {
        "runs": len(outcomes),
        "success %": 100 * int((errors <= tolerance).sum()) / len(outcomes),
        "false locks": int((errors > 3 * tolerance).sum()),
        "refused": len(outcomes) - len(errors),
        "mean error": float(errors.mean()) if errors.size else None,
        "frames": mean(outcome.frames for outcome in outcomes),
        "moves": mean(outcome.moves for outcome in outcomes),
        "cycle ms": mean(outcome.cycle_ms() for outcome in outcomes),
        f"at {SLOW_FRAME_MS} ms a frame": mean(o.cycle_ms(SLOW_FRAME_MS) for o in outcomes),
    }


def mean(values: Iterable[float]) -> float:
    return float(np.mean(list(values)))
