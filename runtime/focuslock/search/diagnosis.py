"""Why a run found no peak."""

import cv2
import numpy as np

from focuslock.search.evidence import Evidence
from focuslock.search.fit.powers import Powers
from focuslock.search.result import Reason
from focuslock.search.sample import Sample

DARK = 0.04  # of the white level
WASHED_OUT = 0.9  # of the pixels
ALIKE = 0.5  # the correlation of two frames' detail, above which it is not noise


def diagnose(evidence: Evidence, reason: Reason) -> Reason:
    """Replace a vague reason with the fault that the frames show, if they show one."""
    if reason is not Reason.UNCONFIRMED or not evidence.history:
        return reason
    if fault := camera_fault(evidence):
        return fault
    if evidence.stalled:
        return Reason.STOPPED_SHORT
    if len(evidence.visits) < 4:
        return reason
    travel = evidence.travel
    if (fit := evidence.fit()) is None:
        if evidence.widest_gap()[1] > 0.2 * travel.span:
            return reason
        static = _correlation(*(visit.frames[-1] for visit in evidence.visits[-2:])) > ALIKE
        return Reason.LENS_NOT_FOLLOWING if static else Reason.NO_TEXTURE
    if fit.scores.falls.max() < 0.2 and np.ptp(evidence.positions) > travel.span / 2:
        return Reason.PEAK_TOO_FLAT
    best = fit.track.positions[fit.scores.best]
    ends = {Reason.BEYOND_LOWER_LIMIT: travel.low, Reason.BEYOND_UPPER_LIMIT: travel.high}
    return next((name for name, end in ends.items() if best == evidence.reachable(end)), reason)


def camera_fault(evidence: Evidence) -> Reason | None:
    """Return what the latest frames show to be wrong with the camera or the light."""
    frames = [frame for visit in evidence.history for frame in visit.frames]
    latest = frames[-evidence.tuning.most_late_frames - 2 :]
    if (
        all(map(_is_dark, latest[-2:]))
        and not Powers.of([f.spectrum for f in frames[1:] or frames]).textured
    ):
        return Reason.TOO_DARK
    if all(np.mean(frame.grey >= 0.98 * frame.white) > WASHED_OUT for frame in latest):
        return Reason.SATURATED
    moved = len({frame.position for frame in latest}) > 2
    if moved and np.ptp(frames[-1].grey) and all(map(frames[-1].same_picture, latest)):
        return Reason.FROZEN_CAMERA
    return None


def _is_dark(sample: Sample) -> bool:
    # A dark frame in 16 bits does not show its sensor's depth, which is seldom under 12.
    white = max(sample.white, 4095) if sample.grey.dtype == np.uint16 else sample.white
    return sample.spectrum.brightness < DARK * white


def _correlation(first: Sample, second: Sample) -> float:
    images = (sample.clean.astype(np.float32) for sample in (first, second))
    details = [cv2.GaussianBlur(i, (0, 0), 3) - cv2.GaussianBlur(i, (0, 0), 16) for i in images]
    if min(np.ptp(first.grey), np.ptp(second.grey)) == 0:
        return 0.0
    return float(cv2.matchTemplate(details[0], details[1], cv2.TM_CCOEFF_NORMED)[0, 0])
