"""Hiding parts of a frame from the spectrum, without drawing edges of our own."""

import cv2
import numpy as np

CELL_PX = 4  # masks are this much coarser than frames


def cells(grey: np.ndarray) -> np.ndarray:
    """Return the mean of each cell."""
    height, width = (side // CELL_PX for side in grey.shape)
    return cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)


class Cover:
    """Paints over the `hidden` cells with a smooth blend of their surroundings."""

    def __init__(self, hidden: np.ndarray, shape: tuple[int, ...]) -> None:
        self.hidden, self._size = hidden, shape[::-1]
        self._open = (~hidden).astype(np.float32)
        self._reach = _spread(self._open) + 1e-12
        feathered = cv2.GaussianBlur(cv2.erode(self._open, np.ones((3, 3))), (5, 5), 1)
        self._kept = cv2.resize(feathered, self._size)
        self._painted = 1 - self._kept

    def __call__(self, grey: np.ndarray) -> np.ndarray:
        image = grey.astype(np.float32, copy=False)
        paint = cv2.resize(_spread(cells(image) * self._open) / self._reach, self._size)
        return cv2.blendLinear(image, paint, self._kept, self._painted)


def _spread(image: np.ndarray) -> np.ndarray:
    """Blur with a long tail, which reaches the middle of any hole."""
    near = cv2.GaussianBlur(image, (0, 0), 2)
    return (
        near + 0.01 * cv2.blur(cv2.blur(near, (21, 21)), (21, 21)) + np.float32(1e-5 * image.mean())
    )
