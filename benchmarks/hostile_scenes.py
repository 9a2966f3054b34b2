"""Scenes for the hostile rigs, and their blur, cheap enough for thousands of runs.

A scene is kept as its cosine transform. Blur is then one product and one inverse transform, and
the scene is mirrored at the frame's borders, so that no seam appears there.
"""

from functools import lru_cache

import cv2
import numpy as np

from focuslock.sim import SCENES, Lens

SIZE = 256
SCENE_COUNT = 64
FREQUENCY = np.hypot(*np.indices((SIZE, SIZE), np.float32)) / (2 * SIZE)  # cycles a pixel


@lru_cache(maxsize=2 * SCENE_COUNT)
def scene(family: int, number: int) -> np.ndarray:
    """Return a chart, a sea or a texture that is nowhere brighter than 0.8. Do not write to it."""
    rng = np.random.default_rng([family, number])
    name = ("chart", "sea", "texture", "texture")[number % 4]
    side = int(rng.integers(288, 400))
    drawn = SCENES[name](rng, (side, side)).astype(np.float32)
    picture = cv2.resize(drawn, (SIZE, SIZE), interpolation=cv2.INTER_AREA)
    return np.clip(with_contrast(picture, max(float(picture.std()), 0.04)), 0, 0.8)


def with_contrast(picture: np.ndarray, deviation: float) -> np.ndarray:
    """Return the picture with the same mean and the given standard deviation."""
    return picture.mean() + (picture - picture.mean()) * np.float32(deviation / picture.std())


def spectrum(picture: np.ndarray) -> np.ndarray:
    return cv2.dct(np.ascontiguousarray(picture, np.float32))


def transfer(lens: Lens, defocus: float) -> np.ndarray:
    """Return the lens's transfer function at the frequencies of `spectrum`."""
    return lens.transfer(defocus, (2 * SIZE, 2 * SIZE))[:SIZE, :SIZE]


def smeared(light: np.ndarray, length_px: float, angle_rad: float) -> np.ndarray:
    """Return the picture as it looks when it moves along a line during the exposure."""
    reach = int(length_px / 2) + 1
    taps = np.arange(-reach, reach + 1)
    path = np.linspace(-0.5, 0.5, 8 * reach)[:, None] * length_px
    down = np.maximum(1 - np.abs(taps - path * np.sin(angle_rad)), 0)
    across = np.maximum(1 - np.abs(taps - path * np.cos(angle_rad)), 0)
    return cv2.filter2D(light, -1, (down.T @ across / len(path)).astype(np.float32))
