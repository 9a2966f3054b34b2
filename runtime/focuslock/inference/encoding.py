"""From a grey frame to a network's input. Training and inference share every line of this.

No encoding depends on gain or bit depth, and one frame always gives one tensor.
"""

import cv2
import numpy as np

PAPER_CROP_PX = 224
PAPER_CROPS = 10
PYRAMID_CROP_PX = 64
PYRAMID_CROPS = 12
PYRAMID_CHANNELS = 4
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
    """Return the frame over its root mean square, at full, half, quarter and eighth size."""
    image = grey.astype(np.float32)
    image *= np.sqrt(image.size) / (cv2.norm(image) or 1)
    levels: list[np.ndarray] = [image]
    while len(levels) < PYRAMID_CHANNELS:
        levels.append(cv2.pyrDown(levels[-1]))
    return levels


def edge_places(levels: list[np.ndarray], count: int) -> list[tuple[int, int]]:
    """Return (x, y) of strong, well-spread edges, in pixels of the frame.

    They are found at quarter size, which blur changes little, so they hold still through focus.
    Bare ground is ruled out, and each choice only dims its surroundings: a lone star gets every
    crop, and a glint does not get them all.
    """
    smooth = cv2.GaussianBlur(levels[2], (0, 0), 1.0)
    slope = cv2.magnitude(cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1))
    stride = max(2, max(slope.shape) // _MAP_CELLS)
    strength: np.ndarray = cv2.blur(slope, (2 * stride + 1,) * 2)[::stride, ::stride]
    ground = min(3 * float(np.median(strength)), 0.5 * float(strength.max()))
    strength = np.maximum(strength - ground, 0)
    ys, xs = (np.arange(cells, dtype=np.float32) * stride for cells in strength.shape)
    reach = max(6.0, max(slope.shape) / 14)
    places = []
    for _ in range(count):
        column, row = cv2.minMaxLoc(strength)[3]
        places.append((4 * column * stride, 4 * row * stride))
        down, across = (np.exp(-0.5 * (d / reach) ** 2) for d in (ys - ys[row], xs - xs[column]))
        strength *= 1 - 0.7 * np.outer(down, across)
    return places


def pyramid_crop(levels: list[np.ndarray], x: int, y: int) -> np.ndarray:
    """Cut (4, 64, 64) around one place: the detail of three levels, then the coarsest as it is.

    The levels see 64 to 512 px, so that one small crop shows blur from under a pixel to over a
    hundred. All are divided by the place's contrast, since the fall from coarse to fine is the
    blur; asinh keeps a faint edge visible beside a glint. The contrast itself, the last cue left
    far from focus, is added to the coarsest.
    """
    windows = [_window(level, x >> index, y >> index) for index, level in enumerate(levels)]
    middle = slice(PYRAMID_CROP_PX // 4, -PYRAMID_CROP_PX // 4)
    contrast = cv2.meanStdDev(windows[2][middle, middle])[1].item() + 1e-4
    details = [15 * (window - cv2.GaussianBlur(window, (7, 7), 1.5)) for window in windows[:-1]]
    crop = np.arcsinh(np.stack([*details, windows[-1] - windows[-1].mean()]) / contrast)
    crop[-1] += 0.5 * np.log(contrast / 0.1)
    return crop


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
