"""The arithmetic of a move, in the controller's units. Nothing here touches a port."""

import math
from dataclasses import dataclass

from focuslock_bridge.controller import Controller, Drive, Reading
from focuslock_bridge.errors import Refused

SHORTFALL_STEPS = 2
GRACE_S = 3.0
DEADLINE_FACTOR = 3.0
SERVO_OVERSHOOT = 0.5


@dataclass
class Move:
    """A move in progress, in controller units. `legs` holds the targets still to be reached."""

    start: float
    legs: list[float]
    sends: int = 0
    sent_s: float = 0.0
    refusal: Refused | None = None
    last: Reading | None = None
    still_at: float = 0.0
    still_since_s: float = 0.0

    @property
    def corridor(self) -> tuple[float, float]:
        return min(self.start, self.legs[0]), max(self.start, self.legs[0])


@dataclass(frozen=True)
class Travel:
    """One motor's limits, and how finely its positions can be told apart."""

    low: float
    high: float
    drive: Drive
    least_move_steps: int
    servo: bool

    @property
    def least(self) -> float:
        """The shortest move that the controller makes."""
        return self.drive.step * self.least_move_steps

    @property
    def slack(self) -> float:
        """How far from its target a motor may stop."""
        return max(self.least, SHORTFALL_STEPS * self.drive.step) * 1.25

    def is_zero(self, position: float) -> bool:
        """Whether this is the count that a reset leaves."""
        return not self.servo and abs(position) < self.drive.step / 2

    def agree(self, one: float, other: float) -> bool:
        return abs(one - other) <= self.drive.step * (1.25 if self.servo else 0.25)

    def clamped(self, corridor: tuple[float, float]) -> tuple[float, float]:
        low, high = (min(max(end, self.low), self.high) for end in corridor)
        return low, high

    def on_grid(self, target: float) -> float:
        """Round to a whole step, inwards where rounding would cross a limit."""
        step = self.drive.step
        first, last = math.ceil(self.low / step - 1e-6), math.floor(self.high / step + 1e-6)
        nearest = min(max(round(target / step), first), last) * step
        return min(max(nearest, self.low), self.high)

    def legs(self, start: float, target: float) -> list[float]:
        """A reset in mid-move also reads as zero, so a move to zero first stops next to it."""
        beside = math.copysign(self.least, start)
        far_to_zero = self.is_zero(target) and abs(start) > 2 * self.least
        return [beside, target] if far_to_zero and self.low <= beside <= self.high else [target]

    def allowance_s(self, distance: float) -> float:
        ramps_s = 2 * math.sqrt(distance / self.drive.acceleration)
        return GRACE_S + DEADLINE_FACTOR * (distance / self.drive.speed + ramps_s)

    def strays(self, move: Move, reading: Reading) -> bool:
        """A target corrupted on the wire shows as motion outside the commanded stretch."""
        low, high = move.corridor
        margin = self.slack + SERVO_OVERSHOOT * (high - low) * self.servo
        return reading.moving and not low - margin <= reading.position <= high + margin


def check_travel(
    kind: type[Controller], channel: str, limits: tuple[float, float], scale: float
) -> tuple[float, float]:
    """Return the limits in controller units, or raise `ValueError` if it cannot drive them."""
    if channel not in kind.channels:
        raise ValueError(f"channel: {kind.name} has {', '.join(kind.channels)}, not {channel!r}")
    low, high = sorted(limit * scale for limit in limits)
    if not (limits[0] < limits[1] and kind.span[0] <= low < high <= kind.span[1]):
        raise ValueError(
            f"limits: they span {low:g} to {high:g} {kind.unit}, but {kind.name} needs a rising "
            f"range within {kind.span[0]:g} to {kind.span[1]:g}"
        )
    return low, high
