"""Taking up backlash by always arriving from one side.

Adding the dead band's width to each reversal is quicker, but puts the lens in the wrong place once
that width has changed. An overshoot is right for every width up to its own.
"""

import math
import threading
from collections.abc import Sequence

from focuslock.devices import Axis
from focuslock.search.settings import Travel


class OneWayAxis:
    """An `Axis` whose moves end with `run_up` units upwards, as far as the window allows."""

    def __init__(self, axis: Axis, run_up: float, window: Sequence[float] | None = None) -> None:
        self._axis, self._run_up = axis, run_up
        self.travel = Travel.of(axis, window)
        self.limits, self.resolution = self.travel.ends, self.travel.resolution
        self._arrival = math.nan, 0
        self._stopped = threading.Event()

    def position(self) -> float:
        return self._axis.position()

    def move_to(self, position: float) -> None:
        self.arrive(position, 1)

    def take_up(self) -> None:
        """Close the dead band where the axis stands, unless its last move was one of these."""
        if not self._came(1) and (here := self.position()) == self.travel.clamp(here):
            self.arrive(here, 1)

    def arrive(self, position: float, heading: int) -> None:
        """Reach `position` going up (1) or down (-1)."""
        position = self.travel.clamp(position)
        needed = 0 if self._came(heading) else self._run_up
        self._arrival = math.nan, 0
        self._stopped.clear()
        if (position - self.position()) * heading < needed:
            self._axis.move_to(self.travel.clamp(position - heading * self._run_up))
        if not self._stopped.is_set():
            self._axis.move_to(position)
        if not self._stopped.is_set():
            self._arrival = self.position(), heading

    def stop(self) -> None:
        self._stopped.set()
        getattr(self._axis, "stop", lambda: None)()

    def _came(self, heading: int) -> bool:
        position, came = self._arrival
        return came == heading and abs(self.position() - position) <= self.travel.step
