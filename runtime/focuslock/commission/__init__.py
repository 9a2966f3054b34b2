"""Measuring a new rig: its lens, its motor and its camera."""

from focuslock.commission.bench import Bench, NotMeasured
from focuslock.commission.measure import Measurement, measure_rig
from focuslock.commission.whole_rig import Outcome, calibrate

__all__ = ["Bench", "Measurement", "NotMeasured", "Outcome", "calibrate", "measure_rig"]
