"""What a run reports."""

import math
from dataclasses import dataclass
from enum import StrEnum
from numbers import Integral
from typing import Self

from focuslock.errors import InputError, check_number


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
    PEAK_TOO_FLAT = (
        "peak_too_flat",
        "Sharpness changes too little to focus on: open the aperture, or widen the window.",
    )
    UNCONFIRMED = "unconfirmed", "The frames do not pin down one peak to within the tolerance."
    MISSED_PEAK = "missed_peak", "The strategy's answer is too far from the peak that frames show."
    STOPPED_SHORT = "stopped_short", "The last move ended too far from where it was sent."
    TIMED_OUT = "timed_out", "The time budget ran out before a lock."
    CANCELLED = "cancelled", "The run was cancelled, and the motor stopped."


class Check(StrEnum):
    """What the frames must show for a lock. Each has `advice` on what to do when it fails."""

    advice: str

    def __new__(cls, value: str, advice: str = "") -> Self:
        member = str.__new__(cls, value)
        member._value_, member.advice = value, advice
        return member

    IT_IS_BLUR = (
        "it_is_blur",
        "Fine detail did not fade faster than coarse detail. Check that the motor moves the lens,"
        " and that the region shows lit detail.",
    )
    FALLS_ON_BOTH_SIDES = (
        "falls_on_both_sides",
        "Sharpness did not fall on both sides near enough to bound the error. Give more light, a"
        " wider tolerance or window, or a region at one depth.",
    )
    THE_MAIN_PEAK = (
        "the_main_peak",
        "The frames hint at another focus. Set the region or the window to one opaque surface.",
    )
    AT_THE_ANSWER = (
        "at_the_answer",
        "The last frame was less sharp than focus should be. Check the motor for slip and a loose"
        " coupling, or widen the tolerance.",
    )
    NO_SINGLE_FRAME = (
        "no_single_frame",
        "The answer rested on one frame. Keep spray, shutters and knocks away during a run.",
    )
    MEASURED_SCATTER = (
        "measured_scatter",
        "Frames taken without a move differed too much. Steady the rig and the scene, give more"
        " light, or lengthen the settling time.",
    )


@dataclass(frozen=True)
class Traits:
    """What a rig has shown. Give it to the next run to make that shorter: it never proves a lock.

    `late_frames` are passed over after each move. A `run_up` other than 0 is the distance over
    which to approach each place, upwards if it is positive. `scatter` is the share by which
    sharpness varies between frames at rest.
    """

    late_frames: int = 0
    run_up: float = 0.0
    scatter: float = 0.0

    def __post_init__(self) -> None:
        if not isinstance(self.late_frames, Integral) or self.late_frames < 0:
            raise InputError(f"late_frames must be a whole number from 0, not {self.late_frames!r}")
        check_number("run_up", self.run_up, above=-math.inf)
        if self.scatter != 0:
            check_number("scatter", self.scatter)


@dataclass(frozen=True)
class SearchResult:
    """The outcome of a search. `position` is where the axis was last said to be, locked or not.

    `uncertainty` is one standard deviation of the distance from best focus, in axis units.
    `answer` is where a paper's strategy ended, before the checks.
    """

    locked: bool
    reason: Reason
    position: float
    uncertainty: float | None
    frames: int
    answer: float | None = None
    tolerance: float | None = None
    depth_of_field: float | None = None
    blur_per_unit: float | None = None
    failed_check: Check | None = None
    traits: Traits = Traits()

    @property
    def message(self) -> str:
        """The reason in plain words, with the check that failed and what to do."""
        check = self.failed_check
        if check is None:
            return self.reason.message
        advice = f" {check.advice}" if self.reason is Reason.UNCONFIRMED else ""
        return f"{self.reason.message} The check {check} failed.{advice}"
