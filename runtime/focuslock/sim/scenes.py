"""Things to look at. Brightness 1 is the sensor's full scale; only glints exceed it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

type Shape = tuple[int, int]


class Layer(NamedTuple):
    """Light that comes into focus `depth` axis units past the scene's nominal focus."""

    radiance: np.ndarray
    depth: float = 0.0


type Scene = Sequence[Layer]


def noise_field(
    rng: np.random.Generator, shape: Shape, slope: float, stretch: float = 1
) -> np.ndarray:
    """Return unit-variance noise whose amplitude falls as frequency to the power -`slope`."""
    frequency = np.hypot(np.fft.fftfreq(shape[0])[:, None], np.fft.rfftfreq(shape[1]) * stretch)
    white = np.fft.rfft2(rng.standard_normal(shape, np.float32))
    field = np.fft.irfft2(white * (frequency.astype(np.float32) + 0.004) ** -slope, shape)
    return ((field - field.mean()) / field.std()).astype(np.float32)


def chart(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    """A back-lit USAF 1951 chart: pairs of groups, each pair a quarter the size of the last."""
    zoom, side = 3, min(shape)
    canvas = np.zeros((shape[0] * zoom, shape[1] * zoom), np.uint8)

    def bar(left: float, top: float, width: float, height: float) -> None:
        x, y = left * side + shape[1] / 2, top * side + shape[0] / 2
        edges = np.rint(np.array([x, x + width * side, y, y + height * side]) * zoom).astype(int)
        canvas[edges[2] : edges[3], edges[0] : edges[1]] = 255

    for scale in (1, 1 / 4, 1 / 16):
        for group in (0, 1):
            top = -0.36 * scale
            for element in range(6):
                width = 0.0255 * scale * 2 ** -(group + element / 6)
                left = 0.38 * scale - 12 * width if group else -0.38 * scale
                for line in (0, 2, 4):
                    bar(left + line * width, top, width, 5 * width)
                    bar(left + 7 * width, top + line * width, 5 * width, width)
                top += 6.5 * width
        bar(0.2 * scale, 0.2 * scale, 0.13 * scale, 0.13 * scale)
    bars = cv2.resize(canvas, shape[::-1], interpolation=cv2.INTER_AREA) / np.float32(255)
    return 0.06 + 0.66 * bars


def sea(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    """Swell and ripples at a few percent of contrast."""
    waves = noise_field(rng, shape, rng.uniform(1.0, 1.3), stretch=rng.uniform(1.5, 3))
    return 0.35 * (1 + np.float32(rng.uniform(0.03, 0.08)) * waves)


def texture(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    """Overlapping discs, boxes and lines of all sizes, with grain, as in most scenes."""
    canvas = np.full(shape, rng.integers(60, 200), np.uint8)
    count = int(10 ** rng.uniform(1.7, 3.2))
    sizes = np.sort(3 / np.sqrt(rng.uniform(0.001, 1, count)))[::-1] * rng.uniform(0.7, 2.5)
    places = rng.integers(0, shape[::-1], (count, 2)).tolist()
    kinds = rng.choice(3, count, p=rng.dirichlet([0.7] * 3))
    for size, (x, y), kind, grey in zip(
        sizes, places, kinds, rng.uniform(10, 245, count), strict=True
    ):
        corner = (x + round(size * rng.uniform(-3, 3)), y + round(size * rng.uniform(-3, 3)))
        if kind == 0:
            cv2.circle(canvas, (x, y), round(size), grey, -1, cv2.LINE_AA)
        elif kind == 1:
            cv2.rectangle(canvas, (x, y), corner, grey, -1)
        else:
            cv2.line(canvas, (x, y), corner, grey, int(rng.integers(1, 4)), cv2.LINE_AA)
    grain = np.float32(rng.uniform(0, 0.12)) * noise_field(rng, shape, rng.uniform(0.6, 1.3))
    return np.clip((0.05 + canvas / np.float32(400)) * (1 + grain), 0, 0.8)


def points(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    """Stars or fluorescent beads on a dark ground."""
    return 0.02 + spots(rng, shape, int(rng.integers(3, 60)), (0.3, 1.2))


def blank(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    return np.full(shape, 0.4, np.float32)


def spots(
    rng: np.random.Generator,
    shape: Shape,
    count: int,
    peak: tuple[float, float] = (25, 50),
    places: np.ndarray | None = None,
) -> np.ndarray:
    """Small round highlights at (x, y) `places`; by default glints far above full scale."""
    if places is None:
        places = rng.uniform(0.2, 0.8, (count, 2)) * shape[::-1]
    sigma = rng.uniform(1, 2.2, count)
    down = np.exp(-0.5 * ((np.arange(shape[0])[:, None] - places[:, 1]) / sigma) ** 2)
    across = np.exp(-0.5 * ((np.arange(shape[1])[:, None] - places[:, 0]) / sigma) ** 2)
    return ((down * rng.uniform(*peak, count)) @ across.T).astype(np.float32)


@dataclass(frozen=True)
class Ball:
    """A sphere's outline, in pixels of the scene."""

    x: float
    y: float
    radius: float


def sphere(rng: np.random.Generator, shape: Shape, ball: Ball, radius_units: float = 0) -> Scene:
    """A polished ball under random light. Its outline is at the nominal focus.

    A convex mirror images the lamps half a radius in front of the outline, and the visible
    surface is nearer still. `radius_units` gives that depth; at 0 the scene is flat.
    """
    y, x = np.indices(shape, np.float32)
    u, v = (x - np.float32(ball.x)) / ball.radius, (y - np.float32(ball.y)) / ball.radius
    distance = np.hypot(u, v)
    inside = np.clip((1 - distance) * ball.radius + 0.5, 0, 1)
    bright, dim = rng.uniform(0.35, 0.7), rng.uniform(0.03, 0.16)
    ground, body = (bright, dim) if rng.random() < 0.6 else (dim, bright)
    lamp = rng.uniform(-1, 1, 2).tolist()
    slant = lamp[0] * u + lamp[1] * v
    backdrop = ground * (1 + 0.04 * noise_field(rng, shape, 2.2))
    outline = backdrop * (1 - inside) + body * (1 + 0.2 * slant) * inside
    dust = noise_field(rng, shape, 0.8) * np.clip(4 * (0.8 - distance), 0, 1)
    count = int(rng.integers(1, 7))
    bearing, reach = rng.uniform(0, 2 * np.pi, count), rng.uniform(0.1, 0.7, count) * ball.radius
    places = np.column_stack([ball.x + reach * np.cos(bearing), ball.y + reach * np.sin(bearing)])
    return [
        Layer(outline),
        Layer(spots(rng, shape, count, places=places), -0.5 * radius_units),
        Layer(dust * (body * rng.uniform(0, 0.04)), -0.8 * radius_units),
    ]


def glinting_ball(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    x, y = (rng.uniform(0.42, 0.58, 2) * shape[::-1]).tolist()
    layers = sphere(rng, shape, Ball(x, y, min(shape) * rng.uniform(0.12, 0.3)))
    return np.sum([layer.radiance for layer in layers], axis=0)


def with_depth(radiance: np.ndarray, depth_map: np.ndarray, layers: int = 5) -> Scene:
    """Share a picture between evenly spaced depths, each pixel between the two nearest its own."""
    depths, step = np.linspace(depth_map.min(), depth_map.max(), layers, retstep=True)
    shares = (np.clip(1 - np.abs(depth_map - depth) / step, 0, 1) for depth in depths)
    # Only the detail is shared out: shares of the mean would blur into seams of their own.
    mean = radiance.mean()
    parts = (mean / layers + (radiance - mean) * share for share in shares)
    return [Layer(part, float(depth)) for part, depth in zip(parts, depths, strict=True)]


SCENES: dict[str, Callable[[np.random.Generator, Shape], np.ndarray]] = {
    "chart": chart,
    "sea": sea,
    "texture": texture,
    "points": points,
    "sphere": glinting_ball,
    "blank": blank,
}
