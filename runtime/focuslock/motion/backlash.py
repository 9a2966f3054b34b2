"""Following the lens through the dead band between it and its motor."""

import math


class DeadBand:
    """The lens stays put until the motor is half of `width` ahead of it, and is then pushed.

    Before the first reading nothing is known, and the lens is taken to lie in the middle.
    """

    def __init__(self, width: float) -> None:
        self._half = width / 2
        self.reading = self.lens = math.nan
        self.heading = 0
        self._turned_at = math.nan

    def moved_to(self, reading: float) -> None:
        """The motor went straight from the last reading to this one."""
        heading = (reading > self.reading) - (reading < self.reading)
        if heading and heading != self.heading:
            self.heading, self._turned_at = heading, self.reading
        self._follow(reading)

    def found_at(self, reading: float, jitter: float) -> None:
        """If the motor is more than `jitter` from the last reading, its path there is unknown."""
        if abs(reading - self.reading) > jitter:
            self.heading = 0
        self._follow(reading)

    def runs_through(self, start: float, target: float, direction: float, step: float) -> bool:
        """Whether one move to `target` ends an unbroken run in `direction` from `start` or before.

        The moves already made count, so a series of arrivals in one direction needs one run-up.
        """
        sign = math.copysign(1, direction)
        began = self._turned_at if self.heading == sign else self.reading
        return min((target - self.reading) * sign, (start - began) * sign) > -step / 2

    def _follow(self, reading: float) -> None:
        before = reading if math.isnan(self.lens) else self.lens
        self.reading = reading
        self.lens = min(max(before, reading - self._half), reading + self._half)
