"""Making the position of an axis known."""

from collections.abc import Sequence
from contextlib import suppress

from focuslock.config.devices import AxisConfig
from focuslock.errors import InputError
from focuslock.motion.drive import Drive
from focuslock_bridge import PositionUnknown, SerialAxis


def needs_homing(axis: SerialAxis, config: AxisConfig) -> bool:
    """Make the position known without moving, where that is possible and allowed."""
    with suppress(OSError):
        axis.position()
        return False
    try:
        axis.verify()
    except PositionUnknown as error:
        if config.unknown_position == "refuse":
            raise PositionUnknown(f"{error}. {unknown_position_advice(axis)}") from error
        if config.unknown_position == "trust":
            axis.trust()
    return axis.unknown is not None


def home(axes: Sequence[tuple[Drive, AxisConfig]]) -> None:
    """Home, and then come inside the allowed ranges, since a switch usually lies outside them."""
    for drive, config in axes:
        if not hasattr(drive.axis, "home"):
            raise InputError(f"the driver {config.driver} cannot home")
        drive.axis.home()
    for drive, _ in axes:  # only now: one axis's cycle may move the other too
        travel = drive.travel
        inside = travel.clamp(drive.read())
        # The next opening of a controller would take a count of zero for a reset.
        if inside == 0 and isinstance(drive.axis, SerialAxis):
            inside = travel.resolution if travel.high >= travel.resolution else -travel.resolution
        drive.move_axis(inside)


def unknown_position_advice(axis: SerialAxis) -> str:
    trust = 'set unknown_position = "trust" in [axis] if the count is right'
    if axis.controller.can_home:
        return f'Run focuslock doctor --home, set unknown_position = "home", or {trust}'
    return f"Set the controller's count, or {trust}"
