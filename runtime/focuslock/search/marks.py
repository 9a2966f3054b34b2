"""What to leave out of the score: marks that never blur, and the noise around sparse detail."""

from collections.abc import Sequence

import cv2
import numpy as np

from focuslock.measures.masking import CELL_PX, Cover, Spotlight, cells
from focuslock.search.evidence import Evidence
from focuslock.search.sample import Sample

FAINT = 1.0  # times what the sensor's noise adds to the score
SPOT_REACH_PX = 24  # room around a spot for its blur
MOST_LIT = 0.4  # of the frame: with any more, leaving out the rest gains little
MOST_FRAMES = 8
CLEAR = 7  # times the typical fine detail of the blurriest frame
MOST_HIDDEN = 0.6  # of the frame: any more, and it is the scene that does not blur


def find_marks(samples: Sequence[Sample]) -> Cover | None:
    """Return a cover for the fine detail that the sharpest frames and the blurriest all share."""
    ordered = sorted(samples, key=lambda sample: sample.smsg)
    half = min(MOST_FRAMES, len(ordered)) // 2
    chosen = ordered[:half] + ordered[-half:]
    images = [cv2.GaussianBlur(sample.clean.astype(np.float32), (3, 3), 0) for sample in chosen]
    details = np.array([image - cv2.GaussianBlur(image, (0, 0), 2) for image in images])
    usual = np.sort(np.median(np.abs(details[:, ::4, ::4]), (1, 2)))[1]
    # One frame may be odd, so the extremes are left out. The rest must be alike.
    details.sort(axis=0)
    shared = np.maximum(details[1], -details[-2])
    found = (shared > CLEAR * usual) & (shared > details[-2] - details[1])
    hidden = cv2.dilate(cells(found.astype(np.float32)), np.ones((3, 3))) > 0.1
    return Cover(hidden, images[0].shape) if 0 < hidden.mean() <= MOST_HIDDEN else None


def light_sparse_detail(evidence: Evidence) -> None:
    """Where the sensor's noise drowns the score, keep only the surroundings of what stands out."""
    fit, lit = evidence.fit(), evidence.cover
    if not (lit is None or isinstance(lit, Spotlight)) or len(evidence.history) < 2:
        return
    if lit is None and fit and fit.powers.energy.max() > FAINT * fit.powers.noise_energy:
        return
    frames = [visit.kept[0] for visit in evidence.history]
    found = np.any([frame.spots for frame in frames], axis=0)
    if not evidence.tuning.uses("spotlight") or (lit and not (found & lit.hidden).any()):
        return
    near = cv2.distanceTransform((~found).view(np.uint8), cv2.DIST_L2, 3) <= SPOT_REACH_PX / CELL_PX
    evidence.hide(Spotlight(~near, frames[0].grey.shape) if 0 < near.mean() <= MOST_LIT else None)
