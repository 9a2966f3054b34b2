"""Marks that never blur, such as burnt-in text and dust on the sensor."""

from collections.abc import Sequence

import cv2
import numpy as np

from focuslock.measures.masking import Cover, cells
from focuslock.search.sample import Sample

MOST_FRAMES = 8
CLEAR = 7  # times the typical fine detail of the blurriest frame
MOST_HIDDEN = 0.6  # of the frame: any more, and it is the scene that does not blur


def find_marks(samples: Sequence[Sample]) -> Cover | None:
    """Return a cover for the fine detail that frames from far apart all share."""
    ordered = sorted(samples, key=lambda sample: sample.position)
    chosen = np.unique(np.linspace(0, len(ordered) - 1, MOST_FRAMES).round().astype(int)).tolist()
    images = [cv2.GaussianBlur(ordered[i].clean.astype(np.float32), (3, 3), 0) for i in chosen]
    details = np.array([image - cv2.GaussianBlur(image, (0, 0), 2) for image in images])
    usual = np.sort(np.median(np.abs(details[:, ::4, ::4]), (1, 2)))[1]
    # One frame may be odd, so all but one must agree.
    details.sort(axis=0)
    shared = np.maximum(details[1], -details[-2])
    strongest = np.maximum(details[-2], -details[1])
    found = (shared > CLEAR * usual) & (shared > 0.4 * strongest)
    hidden = cv2.dilate(cells(found.astype(np.float32)), np.ones((3, 3))) > 0.1
    return Cover(hidden, images[0].shape) if 0 < hidden.mean() <= MOST_HIDDEN else None
