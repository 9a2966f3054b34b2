"""V4L2 pixel formats. Focus needs only brightness, so most are read in place, unconverted."""

from dataclasses import dataclass

import cv2
import numpy as np

from focuslock.errors import InputError


@dataclass(frozen=True)
class Luma:
    """Where brightness lies in a row: at `first`, then every `stride` samples."""

    bits: int = 8
    first: int = 0
    stride: int = 1


LUMA = {
    "GREY": Luma(),
    "Y10 ": Luma(10),
    "Y12 ": Luma(12),
    "Y16 ": Luma(16),
    "YUYV": Luma(stride=2),
    "UYVY": Luma(first=1, stride=2),
    "NV12": Luma(),
    "NV21": Luma(),
    "YU12": Luma(),
    "YV12": Luma(),
}
JPEG = ("MJPG", "JPEG")
COLOUR = ("BGR3", "RGB3")
FORMATS = (*LUMA, *JPEG, *COLOUR)
ALIASES = {"MJPEG": "MJPG", "GRAY": "GREY", "YUY2": "YUYV", "I420": "YU12"}


def fourcc_of(name: str) -> str:
    fourcc = ALIASES.get(name.upper(), name.upper()).ljust(4)
    if fourcc not in FORMATS:
        choices = ", ".join(map(str.strip, FORMATS))
        raise InputError(f"format: {name!r} is not supported; use one of {choices}")
    return fourcc


def decode(buffer: np.ndarray, fourcc: str, width: int, height: int, row_bytes: int) -> np.ndarray:
    """Turn a buffer, in whatever shape OpenCV gives it, into a grey or BGR frame."""
    data = buffer.reshape(-1).view(np.uint8)
    if fourcc in JPEG:
        frame = cv2.imdecode(data, cv2.IMREAD_GRAYSCALE) if data.size else None
        if frame is None:
            raise OSError("the camera sent a broken JPEG frame")
        return frame
    if data.size < row_bytes * height:
        raise OSError(f"the camera sent {data.size} bytes of a {row_bytes * height}-byte frame")
    rows = data[: row_bytes * height].reshape(height, row_bytes)
    if fourcc in COLOUR:
        pixels = rows[:, : 3 * width].reshape(height, width, 3)
        return pixels if fourcc == "BGR3" else pixels[..., ::-1]
    luma = LUMA[fourcc]
    samples = rows if luma.bits == 8 else rows.view("<u2")
    return samples[:, luma.first : width * luma.stride : luma.stride]
