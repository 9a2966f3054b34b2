"""Classical sharpness measures. Each takes one channel of uint8, uint16 or float32, unscaled."""

import cv2
import numpy as np

# The largest value whose 3x3 Sobel or Laplacian response fits in int16.
INT16_SAFE = 8191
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
    signed, depth = _signed(grey)
    return variance(cv2.Laplacian(signed, depth))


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
        signed, depth = _signed(cv2.medianBlur(band, 3) if median else band)
        for across, down in ((1, 0), (0, 1)):
            gradient = cv2.Sobel(signed, depth, across, down)
            total += cv2.norm(gradient[above : above + rows], cv2.NORM_L2SQR)
    return total


def _signed(grey: np.ndarray) -> tuple[np.ndarray, int]:
    """Choose the narrowest type in which a 3x3 derivative cannot overflow."""
    if grey.dtype == np.uint8:
        return grey, cv2.CV_16S
    if grey.dtype == np.uint16 and grey.max() <= INT16_SAFE:
        return grey.view(np.int16), cv2.CV_16S
    return grey, cv2.CV_32F
