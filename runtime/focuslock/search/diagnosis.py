"""Why a run found no peak."""

import cv2
import numpy as np

from focuslock.search.evidence import Evidence
from focuslock.search.fit.powers import Powers
from focuslock.search.judge import BEYOND
from focuslock.search.result import Reason
from focuslock.search.sample import Sample

DARK = 0.04  # of the white level
WASHED_OUT = 0.9  # of the pixels
ALIKE = 0.5  # the correlation of two frames' detail, above which it is not noise


def diagnose(evidence: Evidence, reason: Reason) -> Reason:
    """Replace a vague reason with the fault that the frames show, if they show one."""
    if reason not in (Reason.UNCONFIRMED, Reason.FROZEN_CAMERA) or not evidence.samples:
        return reason
    last, travel = evidence.samples[-1], evidence.travel
    if _is_dark(last) and not Powers.of([last.spectrum]).textured:
        return Reason.TOO_DARK
    if np.mean(last.grey >= 0.98 * last.white) > WASHED_OUT:
        return Reason.SATURATED
    if reason is Reason.FROZEN_CAMERA or evidence.repeats >= 4:
        return Reason.FROZEN_CAMERA if np.ptp(last.grey) else Reason.NO_TEXTURE
    if len(evidence.samples) < 4:
        return reason
    if (fit := evidence.fit()) is None:
        if evidence.widest_gap()[1] > 0.2 * travel.span:
            return reason
        static = _correlation(*evidence.samples[-2:]) > ALIKE
        return Reason.LENS_NOT_FOLLOWING if static else Reason.NO_TEXTURE
    return BEYOND.get(evidence.course.end_near(fit.scores.best_position), reason)


def _is_dark(sample: Sample) -> bool:
    # A dark frame in 16 bits does not show its sensor's depth, which is seldom under 12.
    white = max(sample.white, 4095) if sample.grey.dtype == np.uint16 else sample.white
    return sample.spectrum.brightness < DARK * white


def _correlation(first: Sample, second: Sample) -> float:
    images = (sample.clean.astype(np.float32) for sample in (first, second))
    details = [cv2.GaussianBlur(i, (0, 0), 3) - cv2.GaussianBlur(i, (0, 0), 16) for i in images]
    return float(cv2.matchTemplate(details[0], details[1], cv2.TM_CCOEFF_NORMED)[0, 0])
