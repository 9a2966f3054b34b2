"""Sharpness measures: one number per image, higher when sharper."""

from collections.abc import Callable

import numpy as np

from focuslock.errors import InputError
from focuslock.frames import to_grey
from focuslock.measures import classical


def _wavemamba(grey: np.ndarray) -> float:
    from focuslock.measures.learned import wavemamba

    return wavemamba(grey)


MEASURES: dict[str, Callable[[np.ndarray], float]] = {
    "smsg": classical.smsg,
    "brenner": classical.brenner,
    "tenengrad": classical.tenengrad,
    "laplacian": classical.laplacian,
    "variance": classical.variance,
    "wavelet": classical.wavelet,
    "wavemamba": _wavemamba,
}


def sharpness(image: np.ndarray, measure: str = "smsg") -> float:
    """Score the whole of a grey or BGR image, on its raw values."""
    if measure not in MEASURES:
        raise InputError(f"unknown measure {measure!r}: choose from {', '.join(MEASURES)}")
    return MEASURES[measure](to_grey(image))
