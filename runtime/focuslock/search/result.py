"""What a run reports."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from typing import Any, Self

import numpy as np


class Reason(StrEnum):
    """Why a run ended. Each compares equal to its value, and has a `message` in plain words."""

    message: str

    def __new__(cls, value: str, message: str = "") -> Self:
        member = str.__new__(cls, value)
        member._value_, member.message = value, message
        return member

    LOCKED = "locked", "The frames show a peak of sharpness here."
    TOO_DARK = "too_dark", "The frames are too dark: check the lamp, the cap and the exposure."
    SATURATED = "saturated", "The frames are washed out: shorten the exposure."
    NO_TEXTURE = "no_texture", "The region shows no detail to focus on at any position."
    FROZEN_CAMERA = "frozen_camera", "The camera repeated one frame although the axis moved."
    LENS_NOT_FOLLOWING = (
        "lens_not_following",
        "Sharpness does not change with position: the lens is not following the motor.",
    )
    BEYOND_LOWER_LIMIT = "beyond_lower_limit", "Focus lies beyond the lower end of travel."
    BEYOND_UPPER_LIMIT = "beyond_upper_limit", "Focus lies beyond the upper end of travel."
    UNCONFIRMED = "unconfirmed", "The frames do not pin down one peak to within the tolerance."
    MISSED_PEAK = "missed_peak", "The strategy's answer is too far from the peak that frames show."
    STOPPED_SHORT = "stopped_short", "The last move ended too far from where it was sent."
    TIMED_OUT = "timed_out", "The time budget ran out before a lock."
    CANCELLED = "cancelled", "The run was cancelled, and the motor stopped."


@dataclass(frozen=True)
class Step:
    """One frame of a run. `score` is its SMSG; the times are those spent to get and judge it."""

    position: float
    score: float
    purpose: str
    move_s: float
    capture_s: float
    inference_s: float
    compute_s: float
    thumbnail: np.ndarray | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class FocusResult:
    """The outcome of one run. `position` is where the axis is now, locked or not.

    `uncertainty` is one standard deviation of the distance from best focus, in axis units.
    `stage_s` totals "move", "capture", "inference" and "compute", the last move included.
    `answer` is where a paper's strategy ended, before the final check.
    """

    locked: bool
    reason: Reason
    position: float
    uncertainty: float | None
    frames: int
    trace: tuple[Step, ...]
    strategy: str
    start: float
    moves: int
    inferences: int
    stage_s: Mapping[str, float]
    answer: float | None = None
    tolerance: float | None = None
    depth_of_field: float | None = None
    blur_per_unit: float | None = None
    backend: str | None = None
    backend_reason: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the result as JSON types, without thumbnails."""
        steps = [asdict(replace(step, thumbnail=None)) for step in self.trace]
        for step in steps:
            del step["thumbnail"]
        fields = asdict(replace(self, trace=()))
        return fields | {"reason": str(self.reason), "message": self.reason.message, "trace": steps}
