"""A ball's outline in a whole frame, sharp or blurred, in view or partly out of it."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from focuslock.frames import shrunk, to_grey

SEARCH_PX = 256  # the outline is first looked for in a frame this small
TRIALS = 240
MOST_POINTS = 1200
LEAST_ARC_RAD = 0.5
RAYS = 360


class Circle(NamedTuple):
    """In full-frame pixels; (0, 0) is the middle of the top-left one."""

    x: float
    y: float
    radius: float


def find_outline(frame: np.ndarray) -> Circle | None:
    """Return the circle that most edges lie along. Glints are round too, but short."""
    small, factor = shrunk(frame, SEARCH_PX)
    points, normals = _edges(small)
    if len(points) < 30:
        return None
    rng = np.random.default_rng(0)
    # Two edge points whose normals cross at the same distance from both propose a circle.
    first, second = rng.integers(len(points), size=(2, 4 * TRIALS))
    turn = normals[first] - normals[second]
    radii = ((points[first] - points[second]) * turn.conj()).real / (np.abs(turn) ** 2 + 1e-9)
    centres = points[first] - radii * normals[first]
    mismatch = np.abs(points[second] - radii * normals[second] - centres) / (np.abs(radii) + 1e-9)
    usable = (np.abs(radii) > 4) & (np.abs(radii) < 3 * SEARCH_PX) & (np.abs(turn) > 0.25)
    tried = np.argsort(np.where(usable, mismatch, np.inf))[: min(TRIALS, usable.sum())]
    if not tried.size:
        return None

    def along(centre: np.ndarray, radius: np.ndarray, slack: float) -> np.ndarray:
        spokes = points - centre
        length = np.abs(spokes) + 1e-9
        facing = (spokes * normals.conj()).real / length * np.sign(radius)
        return np.asarray((np.abs(length - np.abs(radius)) < slack) & (facing > 0.9))

    best = tried[along(centres[tried, None], radii[tried, None], 2.5).sum(1).argmax()]
    centre, radius = centres[best], radii[best]
    for slack in (3, 2, 1.5):
        if (on_circle := points[along(centre, radius, slack)]).size < 20:
            return None
        centre, size = _least_squares(on_circle)
        radius = math.copysign(size, radius)
    if on_circle.size < LEAST_ARC_RAD * size:
        return None
    middle = (factor - 1) / 2
    return Circle(centre.real * factor + middle, centre.imag * factor + middle, size * factor)


def refine_outline(frame: np.ndarray, circle: Circle) -> Circle | None:
    """Fit the circle to a fraction of a pixel, on the steepest point of each ray across it."""
    directions = np.exp(2j * np.pi * np.arange(RAYS) / RAYS)
    centre, radius = complex(circle.x, circle.y), circle.radius
    reach = 6 + 2 * math.ceil(max(frame.shape) / SEARCH_PX)
    for _ in range(2):
        offsets = np.arange(-reach, reach + 0.1, 0.5)
        rays = centre + directions[:, None] * (radius + offsets)
        x, y = rays.real.astype(np.float32), rays.imag.astype(np.float32)
        inside = ((x >= 0) & (y >= 0) & (x <= frame.shape[1] - 1) & (y <= frame.shape[0] - 1)).all(
            1
        )
        if inside.sum() < 12:
            return None
        source = frame if frame.dtype in (np.uint8, np.uint16, np.float32) else to_grey(frame)
        profiles = to_grey(cv2.remap(source, x[inside], y[inside], cv2.INTER_LINEAR))
        slope = np.diff(cv2.GaussianBlur(profiles.astype(np.float32), (9, 1), 2), axis=1)
        slope *= np.sign(np.median(slope.sum(1)))
        weights = np.maximum(slope - 0.4 * slope.max(1, keepdims=True), 0) + 1e-12
        edge = weights @ (offsets[1:] - 0.25) / weights.sum(1)
        points = centre + directions[inside] * (radius + edge)
        for _ in range(4):  # rays through a glint or the holder stray, and are dropped
            stray = np.abs(np.abs(points - centre) - radius)
            centre, radius = _least_squares(points[stray <= 2.5 * np.median(stray) + 1e-6])
    if np.median(stray) > reach / 6:
        return None
    return Circle(centre.real, centre.imag, radius)


def _edges(small: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return edge points and their unit normals, as complex numbers."""
    smooth = cv2.GaussianBlur(small.astype(np.float32), (0, 0), 1.5)
    across, down = cv2.Sobel(smooth, cv2.CV_32F, 1, 0), cv2.Sobel(smooth, cv2.CV_32F, 0, 1)
    strength = cv2.magnitude(across, down)
    unit = max(float(np.median(strength)), 1e-3 * float(strength.max()), 1e-30) / 20
    dx, dy = (np.rint(g / unit).astype(np.int16) for g in (across, down))
    rows, columns = np.nonzero(cv2.Canny(dx, dy, 50, 80, L2gradient=True))
    every = np.s_[:: len(rows) // MOST_POINTS + 1]
    rows, columns = rows[every], columns[every]
    normals = (across[rows, columns] + 1j * down[rows, columns]) / strength[rows, columns]
    return (columns + 1j * rows).astype(np.complex64), normals


def _least_squares(points: np.ndarray) -> tuple[complex, float]:
    mean = complex(points.mean())
    near = points.astype(complex) - mean
    terms = np.column_stack([2 * near.real, 2 * near.imag, np.ones(len(near))])
    x, y, rest = np.linalg.lstsq(terms, np.abs(near) ** 2, rcond=None)[0]
    return mean + complex(x, y), math.sqrt(rest + x * x + y * y)
