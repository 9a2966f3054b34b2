"""Classical sharpness measures. Each takes one channel of uint8, uint16 or float32, unscaled."""

import cv2
import numpy as np

BOX_SAFE = 2**14 - 1  # the largest value of which four fit in uint16
BAND_PIXELS = 1 << 17


def smsg(grey: np.ndarray) -> float:
    """Equation 3 of the maritime paper: a 3x3 median, then the sum of squared Sobel gradients."""
    return _gradient_energy(grey, median=True)


def tenengrad(grey: np.ndarray) -> float:
    """The sum of squared Sobel gradients."""
    return _gradient_energy(grey, median=False)


def brenner(grey: np.ndarray) -> float:
    """The sum of squared differences between pixels two columns apart."""
    return cv2.norm(grey[:, 2:], grey[:, :-2], cv2.NORM_L2SQR) if grey.shape[1] > 2 else 0.0


def laplacian(grey: np.ndarray) -> float:
    """The variance of the four-neighbour Laplacian."""
    return variance(cv2.Laplacian(*_signed(grey)))


def variance(grey: np.ndarray) -> float:
    return float(cv2.meanStdDev(grey)[1][0, 0] ** 2)


def wavelet(grey: np.ndarray) -> float:
    """The energy of the detail bands of a two-level Haar transform."""
    import pywt

    _, *levels = pywt.wavedec2(
        grey.astype(np.float32, copy=False), "haar", level=min(2, int(np.log2(min(grey.shape))))
    )
    return sum(cv2.norm(band, cv2.NORM_L2SQR) for level in levels for band in level)


def _gradient_energy(grey: np.ndarray, median: bool) -> float:
    """Work in bands of rows that stay in the cache, each with two rows of context."""
    total, rows = 0.0, max(BAND_PIXELS // grey.shape[1], 32)
    for top in range(0, len(grey), rows):
        above = min(top, 2)
        band = grey[top - above : top + rows + 2]
        total += _sobel_energy(
            cv2.medianBlur(band, 3) if median else band, np.s_[above : above + rows]
        )
    return total


def _sobel_energy(grey: np.ndarray, rows: slice) -> float:
    if grey.dtype == np.uint16 and grey.max() <= BOX_SAFE:
        # Sobel's two gradients are the sum and the difference of the diagonal differences of 2x2
        # sums, so their energy is twice that of the diagonals: a third less work at this depth.
        padded = cv2.copyMakeBorder(grey, 1, 1, 1, 1, cv2.BORDER_DEFAULT)
        pairs = cv2.add(padded[1:], padded[:-1])
        boxes = cv2.add(pairs[:, 1:], pairs[:, :-1])
        upper, lower = boxes[:-1][rows], boxes[1:][rows]
        falling = cv2.norm(upper[:, :-1], lower[:, 1:], cv2.NORM_L2SQR)
        return 2 * (falling + cv2.norm(upper[:, 1:], lower[:, :-1], cv2.NORM_L2SQR))
    source = _signed(grey)
    return sum(
        cv2.norm(cv2.Sobel(*source, *order)[rows], cv2.NORM_L2SQR) for order in ((1, 0), (0, 1))
    )


def _signed(grey: np.ndarray) -> tuple[np.ndarray, int]:
    """Return the image and the depth for a 3x3 derivative that is quick and cannot overflow."""
    if grey.dtype == np.uint8:
        return grey, cv2.CV_16S
    return grey.astype(np.float32, copy=False), cv2.CV_32F
