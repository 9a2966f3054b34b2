"""What a run focuses on: a fixed region, or the outline of a ball wherever it lies."""

from collections.abc import Sequence

import numpy as np

from focuslock.frames import MIN_ROI_PX, Roi, resolve_roi, shrunk, to_grey
from focuslock.measures.masking import CELL_PX, Cover
from focuslock.measures.outline import Circle, find_outline, refine_outline

BALL_VIEW_PX = 640  # larger views are binned
BALL_MARGIN, BALL_MARGIN_PX = 1.25, 128  # room around the outline for its blur


class Region:
    cover: Cover | None = None

    def __init__(self, roi: Sequence[int] | None) -> None:
        self._roi = roi

    def cut(self, frame: np.ndarray) -> np.ndarray:
        """Return a copy of the region alone: the frame may be huge, and its buffer reused."""
        return to_grey(resolve_roi(frame.shape, self._roi).cut(frame)).copy()


class Ball:
    """Hides the ball's middle. Its glints are images of the lamps, half a radius nearer than the
    outline, and would draw focus to themselves."""

    def __init__(self) -> None:
        self.cover: Cover | None = None
        self.outlines: list[Circle | None] = []  # one for each frame
        self._roi: Roi | None = None
        self._circle: Circle | None = None

    def cut(self, frame: np.ndarray) -> np.ndarray:
        fitted = self._circle and refine_outline(frame, self._circle)
        if fitted is None and (found := find_outline(frame)):
            self._circle, fitted = found, refine_outline(frame, found)
        self.outlines.append(fitted)
        circle = self._circle = fitted or self._circle
        self._roi = self._roi or _box(circle, frame.shape)
        grey, factor = shrunk(self._roi.cut(frame), BALL_VIEW_PX)
        if circle is not None and self.cover is None:
            y, x = (np.indices([side // CELL_PX for side in grey.shape]) + 0.5) * CELL_PX * factor
            from_centre = np.hypot(x + self._roi.x - circle.x, y + self._roi.y - circle.y)
            # The cover's soft edge reaches two cells further, and must stop short of the outline.
            hidden = from_centre < min(0.82 * circle.radius, circle.radius - 2.5 * CELL_PX * factor)
            self.cover = Cover(hidden, grey.shape) if hidden.any() else None
        return grey


def _box(circle: Circle | None, shape: Sequence[int]) -> Roi:
    height, width = shape[:2]
    if circle is not None:
        reach = BALL_MARGIN * circle.radius + BALL_MARGIN_PX
        left, right = np.clip([circle.x - reach, circle.x + reach], 0, width).astype(int).tolist()
        top, bottom = np.clip([circle.y - reach, circle.y + reach], 0, height).astype(int).tolist()
        if min(right - left, bottom - top) >= 2 * MIN_ROI_PX:
            return Roi(left, top, right - left, bottom - top)
    return resolve_roi(shape, (0, 0, width, height))
