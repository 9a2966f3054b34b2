"""Backlash: how far the focus curve shifts when it is crossed the other way."""

import numpy as np

from focuslock.calibrate.focus_curve import FocusCurve
from focuslock.calibrate.measuring_rig import MeasuringRig, NotMeasured
from focuslock.search.sample import Sample

MOST_VISITS, MOST_AIMS = 6, 5


def measure_backlash(rig: MeasuringRig, curve: FocusCurve) -> tuple[float, list[Sample]]:
    """Visit the flanks going down, and return the frames too.

    Each is aimed, with the estimate so far, at the very spot of a frame that was taken going up,
    so the curve's shape hardly matters.
    """
    visits = sorted(curve.flanks[:MOST_VISITS], reverse=True)
    falling: list[Sample] = []
    travel, most = rig.travel, rig.run_up

    def shift_at(flank: float, shift: float) -> float:
        rig.arrive(flank - shift, -1)
        falling.append(sample := rig.look())
        return curve.position_of(sample, flank) - sample.position

    # Going down, the lens stays above the axis. The first estimate comes from the flank with more
    # room, aimed so that the lens cannot land on the other.
    upper = visits[0] > curve.peak and (visits[0] < travel.high - most or visits[-1] > curve.peak)
    first, shift = (visits[0], 0.0) if upper else (visits[-1], most)
    for _ in range(MOST_AIMS):
        aimed, shift = shift, shift_at(first, shift)
        if abs(shift - aimed) < 0.05 * abs(first - curve.peak):
            break
    shifts = [shift]
    for flank in visits:
        # Near an end of travel, one of the two passes had no room to close the dead band.
        if flank != first and travel.low + shift <= flank <= travel.high - 0.2 * shift:
            shifts.append(shift_at(flank, float(np.median(shifts))))
    backlash = float(np.median(shifts))
    if backlash > 0.95 * most:
        raise NotMeasured(
            f"Backlash is over {0.95 * most:.3g} units: tighten the drive, or widen the window."
        )
    return max(backlash, 0), falling
