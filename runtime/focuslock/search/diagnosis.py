"""Why a run found no peak."""

import numpy as np

from focuslock.search.evidence import Evidence, Sample
from focuslock.search.fit.powers import Powers
from focuslock.search.result import Reason

DARK = 0.04  # of the white level
WASHED_OUT = 0.9  # of the pixels


def diagnose(evidence: Evidence, reason: Reason) -> Reason:
    """Replace a vague reason with the fault that the frames show, if they show one."""
    if reason not in (Reason.UNCONFIRMED, Reason.FROZEN_CAMERA) or not evidence.samples:
        return reason
    last, powers = evidence.samples[-1], evidence.powers()
    if not Powers.of([last.spectrum]).textured and _is_dark(last):
        return Reason.TOO_DARK
    if last.grey.min() < last.grey.max() and reason is Reason.FROZEN_CAMERA:
        return reason
    if np.mean(last.grey >= 0.98 * last.white) > WASHED_OUT:
        return Reason.SATURATED
    if not powers.textured:
        return Reason.NO_TEXTURE
    explored = np.ptp(evidence.positions) > evidence.travel.span / 2 and len(evidence.samples) > 3
    return Reason.LENS_NOT_FOLLOWING if explored and not powers.changed else reason


def _is_dark(sample: Sample) -> bool:
    # A dark frame in 16 bits does not show its sensor's depth, which is seldom under 12.
    white = max(sample.white, 4095) if sample.grey.dtype == np.uint16 else sample.white
    return sample.spectrum.brightness < DARK * white
