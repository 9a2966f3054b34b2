"""Calibrating a rig as its config describes it, with one camera or two."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from focuslock.calibrate.measure import Measurement, measure_rig
from focuslock.calibrate.measuring_rig import MeasuringRig
from focuslock.errors import InputError, check_number
from focuslock.rig import Rig, RigConfig, open_rig
from focuslock.rig.calibration import AxisCalibration, Calibration, ReferencePair, settings_of


@dataclass(frozen=True)
class Outcome:
    """`frames` counts every capture of every camera."""

    calibration: Calibration
    measurements: tuple[Measurement, ...]
    frames: int


def calibrate(
    config: RigConfig, radius_um: float | None = None, on_frame: Callable[[], object] | None = None
) -> Outcome:
    """Measure the rig, or raise `NotMeasured`. Two cameras need a sphere of `radius_um` in view."""
    radius_um = _checked_radius(config, radius_um)
    with open_rig(config, calibrated=False) as rig, rig.ready():
        measuring = [_measuring_rig(rig, index, on_frame) for index in range(len(rig.axes))]
        measurements = tuple(map(measure_rig, measuring))
        temperature_c = _temperature_c(rig)
    reference = None
    if radius_um is not None:
        horizontal, oblique = (measurement.best_focus for measurement in measurements)
        reference = ReferencePair(
            horizontal_position=horizontal, oblique_position=oblique, radius_um=radius_um
        )
    calibration = Calibration(
        measured=datetime.now(UTC).isoformat(timespec="seconds"),
        temperature_c=temperature_c,
        axes=tuple(map(figures_of, measurements)),
        reference=reference,
        settings=settings_of(config),
    )
    return Outcome(calibration, measurements, sum(each.frames for each in measurements))


def figures_of(measurement: Measurement) -> AxisCalibration:
    return AxisCalibration.model_validate(measurement, from_attributes=True)


def _checked_radius(config: RigConfig, radius_um: float | None) -> float | None:
    if config.oblique is None:
        if radius_um is not None:
            raise InputError("a sphere's radius is for two-camera rigs, and this one has one")
        return None
    if radius_um is None:
        raise InputError("two cameras are calibrated on a sphere: give its --radius-um")
    check_number("the sphere's radius", radius_um)
    if config.geometry is None and not all(axis.um_per_unit for axis in config.axes):
        raise InputError("an axis's units are not a length: give its um_per_unit in [geometry]")
    return radius_um


def _measuring_rig(rig: Rig, index: int, on_frame: Callable[[], object] | None) -> MeasuringRig:
    axis, camera = rig.config.axes[index], rig.config.cameras[index]
    clock = rig.simulation[index].clock if camera.driver == "sim" else time
    devices, ball = (rig.cameras[index], rig.axes[index]), rig.config.oblique is not None
    return MeasuringRig(*devices, camera.roi, axis.window, clock, on_frame, ball)


def _temperature_c(rig: Rig) -> float | None:
    with suppress(OSError):
        return rig.thermometer.read() if rig.thermometer else None
    return None
