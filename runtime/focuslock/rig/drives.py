"""The Drive that a config and a calibration call for."""

from focuslock.config.devices import AxisConfig
from focuslock.devices import Axis
from focuslock.motion.drive import Drive
from focuslock.rig.calibration import AxisCalibration
from focuslock_bridge.clock import WALL_CLOCK, Clock

WEAR = 0.025  # of the full travel: the least room that a run-up leaves for backlash to grow


def build_drive(
    axis: Axis,
    config: AxisConfig,
    measured: AxisCalibration | None = None,
    clock: Clock = WALL_CLOCK,
) -> Drive:
    """A backlash or a settling time that rig.toml states is used in place of the measured one."""
    backlash, margin = config.backlash, 0.0
    if measured and measured.backlash and not backlash:
        (low, high), (first, last) = config.limits, config.allowed
        margin = max(measured.backlash, WEAR * (high - low))
        # A window that was narrowed since may leave no room to run ahead of the lens.
        backlash = measured.backlash if measured.backlash < (last - first) / 2 else 0.0
    settle_s = config.settle_s or (measured.settle_s if measured else 0.0)
    return Drive(
        axis, config.window, backlash=backlash, margin=margin, settle_s=settle_s, clock=clock
    )
