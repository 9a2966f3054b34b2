"""Following the lens through the dead band between it and its motor."""

import math
from collections import deque

TURNS_KEPT = 256


class DeadBand:
    """The lens stays put until the motor is half of `width` ahead of it, and is then pushed.

    Before the first reading nothing is known, and the lens is taken to lie in the middle.
    """

    def __init__(self, width: float) -> None:
        self._half = width / 2
        self.reading = self.lens = math.nan
        self.heading = 0
        self._turns: deque[float] = deque(maxlen=TURNS_KEPT)

    def moved_to(self, reading: float) -> None:
        """The motor went straight from the last reading to this one."""
        heading = (reading > self.reading) - (reading < self.reading)
        if heading and heading != self.heading:
            self.heading = heading
            self._turns.append(self.reading)
        self._follow(reading)

    def found_at(self, reading: float, jitter: float) -> None:
        """If the motor is more than `jitter` from the last reading, its path there is unknown."""
        if abs(reading - self.reading) > jitter:
            self.heading = 0
            self._turns.clear()
        self._follow(reading)

    def runs_through(self, start: float, target: float, direction: float, step: float) -> bool:
        """Whether one move to `target` ends an unbroken run in `direction` from `start` or before.

        The moves already made count, so a series of arrivals in one direction needs one run-up.
        """
        sign = math.copysign(1, direction)
        began = self._turns[-1] if self.heading == sign else self.reading
        return min((target - self.reading) * sign, (start - began) * sign) > -step / 2

    def path(self, width: float, step: float) -> list[float]:
        """Return the end of the motor's path that fixed the lens's place, for any band to `width`.

        The first leg is `width` long. It closes any such band, so nothing before it matters.
        Neither does a turn that lies between later ones. What is unknown is taken to be straight.
        """
        path, low, high, side = [self.reading], self.reading, self.reading, 0
        for turn in reversed(self._turns):
            if high - low > width - step:
                break
            if beyond := (turn > high) - (turn < low):
                path = [turn, *(path[1:] if beyond == side else path)]
                low, high, side = min(low, turn), max(high, turn), beyond
        rest = path[1:] or path
        return [rest[0] + (side or -1) * width, *rest]

    def _follow(self, reading: float) -> None:
        before = reading if math.isnan(self.lens) else self.lens
        self.reading = reading
        self.lens = min(max(before, reading - self._half), reading + self._half)
