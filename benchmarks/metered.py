"""The rig as every contender sees it."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from focuslock import Axis, Camera


class Metered:
    """A camera and axis in one, which counts their use and the time that they take."""

    def __init__(self, camera: Camera, axis: Axis) -> None:
        self._camera, self._axis = camera, axis
        self.frames = self.moves = 0
        self.device_s = 0.0

    def __getattr__(self, name: str) -> Any:
        return getattr(self._axis, name)

    def capture(self) -> np.ndarray:
        self.frames += 1
        return np.asarray(self._timed(self._camera.capture))

    def move_to(self, position: float) -> None:
        self.moves += 1
        self._timed(lambda: self._axis.move_to(position))

    def _timed(self, action: Callable[[], Any]) -> Any:
        began = time.perf_counter()
        outcome = action()
        self.device_s += time.perf_counter() - began
        return outcome
