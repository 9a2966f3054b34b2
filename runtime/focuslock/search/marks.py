"""What to leave out of the score: marks that never blur, and the noise around sparse detail."""

from collections.abc import Sequence

import cv2
import numpy as np

from focuslock.measures.masking import CELL_PX, Cover, Spotlight, cells
from focuslock.search.evidence import Evidence
from focuslock.search.fit.scatter import log_scores
from focuslock.search.sample import Sample

FAINT = 1.0  # times what the sensor's noise adds to the score
SPOT_REACH_PX = 24  # room around a spot for its blur
MOST_LIT = 0.4  # of the frame: with any more, leaving out the rest gains little
APART = 0.12  # of the travel
CLEAR = 7  # times the typical fine detail of the blurriest frame
MOST_HIDDEN = 0.6  # of the frame: any more, and it is the scene that does not blur


def far_apart(evidence: Evidence) -> list[Sample]:
    """Return frames of which only one can be near focus, the latest first."""
    apart = min(APART * evidence.travel.full_span, 0.3 * evidence.travel.span)
    chosen: list[Sample] = []
    for visit in reversed(evidence.history):
        if all(abs(visit.position - s.position) > apart for s in chosen):
            chosen.append(visit.frames[-1])
    return chosen


def find_marks(samples: Sequence[Sample]) -> Cover | None:
    """Return a cover for the fine detail that three frames or more from `far_apart` all share."""
    images = [cv2.GaussianBlur(sample.grey.astype(np.float32), (3, 3), 0) for sample in samples]
    details = np.array([image - cv2.GaussianBlur(image, (0, 0), 2) for image in images])
    usual = np.median(np.abs(details[:, ::4, ::4]), (1, 2)).min()
    details.sort(axis=0)
    # Given enough frames, an odd one or the one in focus need not agree.
    least, most = details[[1, -2] if len(samples) > 4 else [0, -1]]
    shared = np.maximum(least, -most)
    found = (shared > CLEAR * usual) & (shared > 1.5 * (most - least))
    hidden = cv2.dilate(cells(found.astype(np.float32)), np.ones((3, 3))) > 0.1
    if not 0 < hidden.mean() <= MOST_HIDDEN:
        return None
    # Hiding marks makes the frames differ more. Hiding the scene makes them differ less.
    cover = Cover(hidden, images[0].shape)
    before, after = (
        np.ptp(log_scores([sample.under(each).spectrum for sample in samples])[0])
        for each in (None, cover)
    )
    return cover if after > before or before < 0.1 else None


def light_sparse_detail(evidence: Evidence) -> None:
    """Where the sensor's noise drowns the score, keep only the surroundings of what stands out."""
    fit, lit = evidence.fit(), evidence.cover
    if not (lit is None or isinstance(lit, Spotlight)) or len(evidence.history) < 2:
        return
    if lit is None and fit and fit.powers.energy.max() > FAINT * fit.powers.noise_energy:
        return
    frames = [visit.frames[-1] for visit in evidence.history]
    found = np.any([frame.spots for frame in frames], axis=0)
    if not evidence.tuning.uses("spotlight") or (lit and not (found & lit.hidden).any()):
        return
    near = cv2.distanceTransform((~found).view(np.uint8), cv2.DIST_L2, 3) <= SPOT_REACH_PX / CELL_PX
    evidence.hide(Spotlight(~near, frames[0].grey.shape) if 0 < near.mean() <= MOST_LIT else None)
