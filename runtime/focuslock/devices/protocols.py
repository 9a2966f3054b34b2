"""What focuslock needs from a camera, an axis and a thermometer. A fault is an `OSError`."""

from typing import Protocol, runtime_checkable

import numpy as np


class Camera(Protocol):
    """A source of frames. It may add `full_scale`, the pixel value at which it clips."""

    def capture(self) -> np.ndarray:
        """Return a grey or BGR frame (uint8, uint16 or float) exposed after the call began."""


class Axis(Protocol):
    """A focus drive, in its own units. It may add `resolution`, `stop()` and `home()`."""

    @property
    def limits(self) -> tuple[float, float]: ...

    def position(self) -> float: ...

    def move_to(self, position: float) -> None:
        """Return once the axis has settled."""


@runtime_checkable
class BackgroundAxis(Protocol):
    """An axis whose moves leave the loop free to compute meanwhile."""

    def start_move(self, position: float) -> None: ...

    def wait(self) -> None:
        """Return once the axis has settled, or once `stop()` from another thread has halted it."""


class Thermometer(Protocol):
    def read(self) -> float:
        """Return the temperature at the lens, in degrees Celsius."""
