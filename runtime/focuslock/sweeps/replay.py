"""A recorded sweep in the place of a rig."""

from bisect import bisect_left, bisect_right

import numpy as np

from focuslock.errors import InputError
from focuslock.sweeps.reader import Sweep


class Replay:
    """Both `Camera` and `Axis`. It stands only at `stops`, the recorded positions, and begins at
    the one nearest `start`: by default the first."""

    def __init__(self, sweep: Sweep, start: float | None = None) -> None:
        self.sweep = sweep
        self.stops = tuple(sorted(set(sweep.positions)))
        if len(self.stops) < 2:
            raise InputError(f"{sweep.path}: a replay needs frames from two positions or more")
        self.limits = low, high = self.stops[0], self.stops[-1]
        self.resolution = float(np.median(np.diff(self.stops)))
        if start is not None and not low <= start <= high:
            raise InputError(f"start {start:g} is outside the sweep, from {low:g} to {high:g}")
        self.move_to(low if start is None else start)

    def position(self) -> float:
        return self._position

    def move_to(self, position: float) -> None:
        if not self.limits[0] <= position <= self.limits[1]:
            raise OSError(f"position {position:g} is outside the travel {self.limits}")
        above = max(bisect_left(self.stops, position), 1)
        self._position = min(self.stops[above - 1 : above + 1], key=lambda at: abs(at - position))

    @property
    def index(self) -> int:
        """The frame in view: the middle one, where a position was recorded more than once."""
        positions, here = self.sweep.positions, self._position
        return (bisect_left(positions, here) + bisect_right(positions, here) - 1) // 2

    def capture(self) -> np.ndarray:
        return self.sweep.frame(self.index)
