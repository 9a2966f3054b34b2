"""Time as drivers and emulators see it, so that both can run without real sleeping."""

import time
from typing import Protocol


class Clock(Protocol):
    def monotonic(self) -> float: ...

    def sleep(self, duration_s: float, /) -> None: ...


WALL_CLOCK: Clock = time


class VirtualClock:
    """Advances only when slept on."""

    def __init__(self) -> None:
        self._now_s = 0.0

    def monotonic(self) -> float:
        return self._now_s

    def sleep(self, duration_s: float, /) -> None:
        self._now_s += duration_s
