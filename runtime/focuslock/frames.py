"""Region of interest, grey conversion and bit depth: every frame passes through here."""

from collections.abc import Sequence
from numbers import Integral
from typing import NamedTuple

import cv2
import numpy as np

from focuslock.errors import FrameError, InputError

DEFAULT_ROI_PX = 512
MIN_ROI_PX = 32
MAX_PIXELS = 128_000_000
SENSOR_BITS = (8, 10, 12, 14, 16)


class Roi(NamedTuple):
    """A rectangle in full-frame pixels."""

    x: int
    y: int
    width: int
    height: int

    def cut(self, frame: np.ndarray) -> np.ndarray:
        """Return a view: nothing is copied or converted."""
        return frame[self.y : self.y + self.height, self.x : self.x + self.width]


def check_layout(frame: np.ndarray) -> None:
    """Refuse what is not an image, without reading any pixel."""
    if not isinstance(frame, np.ndarray):
        raise FrameError(f"a frame must be a NumPy array, not {type(frame).__name__}")
    if frame.size == 0:
        raise FrameError("the frame is empty")
    if frame.ndim != 2 and not (frame.ndim == 3 and frame.shape[2] in (1, 3, 4)):
        raise FrameError(f"a frame must be grey or BGR, but its shape is {frame.shape}")
    if frame.dtype.kind not in "uif":
        raise FrameError(f"a frame must hold integers or floats, not {frame.dtype}")
    if frame.shape[0] * frame.shape[1] > MAX_PIXELS:
        raise FrameError(f"the frame has more than the limit of {MAX_PIXELS:,} pixels")


def resolve_roi(shape: Sequence[int], roi: Sequence[int] | None = None) -> Roi:
    """Check `roi` against a frame's shape; with none, take the central 512x512."""
    height, width = shape[:2]
    if min(height, width) < MIN_ROI_PX:
        raise FrameError(f"the frame is {width}x{height}; the least is {MIN_ROI_PX} px a side")
    if roi is None:
        across, down = min(width, DEFAULT_ROI_PX), min(height, DEFAULT_ROI_PX)
        return Roi((width - across) // 2, (height - down) // 2, across, down)
    box = as_roi(roi)
    if box.x + box.width > width or box.y + box.height > height:
        raise InputError(f"roi {tuple(box)} reaches outside the {width}x{height} frame")
    return box


def as_roi(roi: Sequence[int]) -> Roi:
    """Check all that can be known about `roi` before a frame is seen."""
    if np.ndim(roi) != 1 or len(roi) != 4 or not all(isinstance(v, Integral) for v in roi):
        raise InputError(f"roi must be four whole numbers (x, y, width, height), not {roi!r}")
    box = Roi(*map(int, roi))
    if min(box.x, box.y) < 0 or min(box.width, box.height) < MIN_ROI_PX:
        raise InputError(
            f"roi {tuple(box)} needs x and y of 0 or more, and sides of {MIN_ROI_PX} px or more"
        )
    return box


def to_grey(image: np.ndarray) -> np.ndarray:
    """Return one channel of uint8, uint16 or float32, with the values unscaled."""
    check_layout(image)
    if image.dtype not in (np.uint8, np.uint16):
        native = np.uint16 if image.dtype.kind == "u" and image.itemsize == 2 else np.float32
        image = image.astype(native, copy=False)
    if image.ndim == 3:
        image = image[..., 0] if image.shape[2] == 1 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    if image.dtype == np.float32 and not np.isfinite(image).all():
        raise FrameError("the frame holds NaN or infinite values")
    return image


def full_scale(grey: np.ndarray) -> float:
    """Return the least usual white level that holds the image: 4095 for 12 bits in uint16."""
    if grey.dtype == np.uint8:
        return 255.0
    brightest = float(grey.max())
    if grey.dtype.kind == "f" and brightest < 2:
        return 1.0
    return next((2.0**bits - 1 for bits in SENSOR_BITS if brightest < 2**bits), brightest)


def shrunk(image: np.ndarray, most_px: int) -> tuple[np.ndarray, int]:
    """Return a grey copy, binned by the least whole factor that fits `most_px`, and that factor."""
    factor = -(-max(image.shape[:2]) // most_px)
    height, width = (max(side // factor, 1) for side in image.shape[:2])
    grey = to_grey(image[: height * factor, : width * factor])
    return cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA), factor
