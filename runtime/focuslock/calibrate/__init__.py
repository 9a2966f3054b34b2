"""Measuring a new rig: its lens, its motor and its camera."""

from focuslock.calibrate.measure import Measurement, measure_rig
from focuslock.calibrate.measuring_rig import MeasuringRig, NotMeasured
from focuslock.calibrate.whole_rig import Outcome, calibrate

__all__ = ["Measurement", "MeasuringRig", "NotMeasured", "Outcome", "calibrate", "measure_rig"]
