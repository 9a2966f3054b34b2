"""Hiding parts of a frame from the spectrum, without drawing edges of our own."""

import cv2
import numpy as np

CELL_PX = 4  # masks are this much coarser than frames
SPOT = 9  # times the median detail, which is six standard deviations of noise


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
        self.open_share = float(np.mean(feathered**2))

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


class Spotlight(Cover):
    """Replaces the `hidden` cells with the background, which takes their noise out of the score."""

    def __call__(self, grey: np.ndarray) -> np.ndarray:
        image = grey.astype(np.float32, copy=False)
        background = cv2.blur(cv2.blur(cells(image), (31, 31)), (31, 31))
        return cv2.blendLinear(image, cv2.resize(background, self._size), self._kept, self._painted)


def spots(grey: np.ndarray) -> np.ndarray:
    """Return the cells in which something of any size stands well clear of the noise."""
    finer = cells(grey.astype(np.float32))
    found = np.zeros(finer.shape, bool)
    for sigma in (1, 2, 3):
        coarser = cv2.GaussianBlur(finer, (0, 0), sigma)
        detail = np.abs(finer - coarser)
        found |= detail > SPOT * np.median(detail[::2, ::2]) + 1e-4 * finer.mean()
        finer = coarser
    return found
