"""An axis held to narrower limits than its own."""

from focuslock.devices.protocols import Axis
from focuslock.errors import InputError


class LimitedAxis:
    """Gives the limits of rig.toml to a `driver` that knows nothing of that file."""

    def __init__(self, axis: Axis, limits: tuple[float, float], driver: str) -> None:
        own = getattr(axis, "limits", limits)
        if limits[0] < own[0] or limits[1] > own[1]:
            raise InputError(
                f"axis.limits: {list(limits)} reach beyond {list(own)}, the travel of {driver}"
            )
        self.limits, self._axis = limits, axis
        for member in ("resolution", "stop", "home"):
            if hasattr(axis, member):
                setattr(self, member, getattr(axis, member))
        if hasattr(axis, "start_move") and hasattr(axis, "wait"):
            start_move, self.wait = axis.start_move, axis.wait
            self.start_move = lambda position: start_move(self._checked(position))

    def position(self) -> float:
        return self._axis.position()

    def move_to(self, position: float) -> None:
        self._axis.move_to(self._checked(position))

    def _checked(self, position: float) -> float:
        if not self.limits[0] <= position <= self.limits[1]:
            raise ValueError(f"position {position:g} is outside the limits {self.limits}")
        return position
