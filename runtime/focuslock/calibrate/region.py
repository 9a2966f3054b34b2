"""Which part of the frame responds most to focus."""

from collections.abc import Sequence

import cv2
import numpy as np

from focuslock.frames import Roi, full_scale, resolve_roi, to_grey

CELL_PX = 32
GOOD_ENOUGH = 0.3  # of the best region's response


class DetailMap:
    """The most and least gradient energy that each cell of the frame has shown.

    Their difference is detail that comes and goes with focus: noise and dust cancel in it.
    """

    def __init__(self) -> None:
        self._shape: tuple[int, ...] = ()
        self._most, self._least = np.array(0.0), np.array(np.inf)
        self._clipped = np.array(False)

    def add(self, frame: np.ndarray, white: float | None) -> None:
        grey = to_grey(frame)
        self._shape = grey.shape
        rows, columns = (side // CELL_PX for side in grey.shape)
        clips_at = white or full_scale(grey)
        energy, clipped = np.zeros((rows, columns)), np.zeros((rows, columns), bool)
        for row in range(rows):  # A strip at a time: the frame may have 50 million pixels.
            strip = grey[row * CELL_PX : (row + 1) * CELL_PX, : columns * CELL_PX]
            smooth, cells = cv2.medianBlur(strip, 3), (CELL_PX, columns, CELL_PX)
            across, down = (cv2.Sobel(smooth, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
            energy[row] = (across**2 + down**2).reshape(cells).mean((0, 2))
            clipped[row] = (smooth == clips_at).reshape(cells).any((0, 2))
        self._most, self._least = np.maximum(self._most, energy), np.minimum(self._least, energy)
        self._clipped = self._clipped | clipped

    def suggest(self, roi: Sequence[int] | None) -> Roi | None:
        """Return a region of `roi`'s size that is much better, or None if there is none."""
        used = resolve_roi(self._shape, roi)
        # Clipped highlights have strong edges that mislead.
        response = np.where(self._clipped, 0, (self._most - 2 * self._least).clip(0))
        down, across = used.height // CELL_PX, used.width // CELL_PX
        total = cv2.integral(response)
        sums = total[down:, across:] - total[:-down, across:]
        sums += total[:-down, :-across] - total[down:, :-across]
        top, left = (round(at / CELL_PX) for at in (used.y, used.x))
        if sums[min(top, len(sums) - 1), min(left, sums.shape[1] - 1)] >= GOOD_ENOUGH * sums.max():
            return None
        top, left = (CELL_PX * int(at) for at in np.unravel_index(sums.argmax(), sums.shape))
        height, width = self._shape
        return used._replace(x=min(left, width - used.width), y=min(top, height - used.height))
