"""From a grey frame to a network's input. Training and inference share every line of this.

No encoding depends on gain or bit depth, and one frame always gives one tensor.
"""

import cv2
import numpy as np

PAPER_CROP_PX = 224
PAPER_CROPS = 10
PYRAMID_CROP_PX = 64
PYRAMID_CROPS = 12
PYRAMID_LEVELS = 3
PYRAMID_CHANNELS = PYRAMID_LEVELS + 1
_COARSEST = 2 ** (PYRAMID_LEVELS - 1)
_MAP_CELLS = 64


def standardise(grey: np.ndarray) -> np.ndarray:
    """Return float32 of mean 0 and deviation 1; a flat frame gives zeros."""
    image = grey.astype(np.float32)
    mean, deviation = (value.item() for value in cv2.meanStdDev(image))
    image -= mean
    image *= 1 / deviation if deviation > 1e-6 * abs(mean) else 0
    return image


def whole_frame(grey: np.ndarray) -> np.ndarray:
    """The MobileNetV2's input: (1, 1, height, width)."""
    return standardise(grey)[None, None]


def paper_crop(image: np.ndarray, across: float, down: float) -> np.ndarray:
    """Cut (3, 224, 224) from a standardised frame, at shares of the room there is."""
    short = np.maximum(PAPER_CROP_PX - np.array(image.shape), 0)
    if short.any():
        image = np.pad(image, [(0, lack) for lack in short], "symmetric")
    top = round(down * (image.shape[0] - PAPER_CROP_PX))
    left = round(across * (image.shape[1] - PAPER_CROP_PX))
    return np.stack([image[top : top + PAPER_CROP_PX, left : left + PAPER_CROP_PX]] * 3)


def paper_crops(grey: np.ndarray) -> np.ndarray:
    """The paper's ten crops, on a fixed lattice in place of its random places."""
    image, last = standardise(grey), PAPER_CROPS - 1
    places = [(index / last, (3 * index + 1) % PAPER_CROPS / last) for index in range(PAPER_CROPS)]
    return np.stack([paper_crop(image, *place) for place in places])


def pyramid(grey: np.ndarray) -> list[np.ndarray]:
    """Return the frame at full, half and quarter size."""
    levels = [standardise(grey)]
    while len(levels) < PYRAMID_LEVELS:
        levels.append(cv2.pyrDown(levels[-1]))
    return levels


def edge_places(levels: list[np.ndarray], count: int) -> list[tuple[int, int]]:
    """Return (x, y) of strong, well-spread edges, in pixels of the coarsest level.

    Edges are found at a scale that blur changes little, so the places hold still through focus.
    Each choice dims its surroundings and does not erase them: a lone star gets every crop.
    """
    smooth = cv2.GaussianBlur(levels[-1], (0, 0), 1.0)
    slope = cv2.magnitude(cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1))
    stride = max(2, max(slope.shape) // _MAP_CELLS)
    strength = cv2.blur(slope, (2 * stride + 1,) * 2)[::stride, ::stride]
    ys, xs = (np.arange(cells, dtype=np.float32) * stride for cells in strength.shape)
    reach = max(8.0, max(slope.shape) / 14)
    places = []
    for _ in range(count):
        column, row = cv2.minMaxLoc(strength)[3]
        places.append((column * stride, row * stride))
        down, across = (np.exp(-0.5 * (d / reach) ** 2) for d in (ys - ys[row], xs - xs[column]))
        strength = strength * (1 - 0.7 * np.outer(down, across))
    return places


def pyramid_crop(levels: list[np.ndarray], x: int, y: int) -> np.ndarray:
    """Cut (4, 64, 64) around one place: the detail of each level, then the coarsest as it is.

    The levels see 64, 128 and 256 px, so that one small crop shows blur from under a pixel to a
    hundred. Their detail shares one scale, since its fall from coarse to fine is the blur; asinh
    keeps a faint edge visible beside a glint.
    """
    crop = np.empty((PYRAMID_CHANNELS, PYRAMID_CROP_PX, PYRAMID_CROP_PX), np.float32)
    for index, level in enumerate(levels):
        zoom = _COARSEST >> index
        window = _window(level, x * zoom, y * zoom)
        cv2.subtract(window, cv2.GaussianBlur(window, (7, 7), 1.5), crop[index])
    middle = slice(PYRAMID_CROP_PX // 4, -PYRAMID_CROP_PX // 4)
    contrast = cv2.meanStdDev(window[middle, middle])[1].item()
    crop[:-1] *= 15 / (contrast + 1e-3)
    crop[-1] = (window - window.mean()) / (contrast + 1e-3)
    return np.arcsinh(crop, out=crop)


def _window(level: np.ndarray, x: int, y: int) -> np.ndarray:
    """Cut a square about (x, y), moved to lie inside the level, and mirrored where it cannot."""
    height, width = level.shape
    top = max(0, min(y - PYRAMID_CROP_PX // 2, height - PYRAMID_CROP_PX))
    left = max(0, min(x - PYRAMID_CROP_PX // 2, width - PYRAMID_CROP_PX))
    window = level[top : top + PYRAMID_CROP_PX, left : left + PYRAMID_CROP_PX]
    down, across = (PYRAMID_CROP_PX - side for side in window.shape)
    margins = (down // 2, down - down // 2, across // 2, across - across // 2)
    return cv2.copyMakeBorder(window, *margins, cv2.BORDER_REFLECT | cv2.BORDER_ISOLATED)


def pyramid_crops(grey: np.ndarray) -> np.ndarray:
    """The `edge` preset's input: (12, 4, 64, 64)."""
    levels = pyramid(grey)
    return np.stack([pyramid_crop(levels, *place) for place in edge_places(levels, PYRAMID_CROPS)])


ENCODERS = {"mobilenetv2": whole_frame, "edge": pyramid_crops, "paper": paper_crops}
