"""WaveMamba's frames: the simulated micro-assembly cameras, and a great variety of others.

The variety is what lets one score hold on real cameras that the network has never seen.
"""

import cv2
import numpy as np

from focuslock.inference.models import BLUR_RANGE_PX
from focuslock.sim import SCENES, Layer, Lens, Sensor, SimRig, View, microassembly_rig, scene_shape
from focuslock.sim.scenes import Ball, Shape, noise_field, sphere, spots
from focuslock_models.examples import Example

RIG = "any: simulated spheres, charts, textures, sea and points, on varied lenses and sensors"
CAMERAS = ("horizontal", "oblique")
VALIDATION_SEEDS = range(6_000_000, 6_000_008)
FRAMES_PER_SCENE = 5
KINDS = {
    "texture": 0.27, "patches": 0.22, "sea": 0.03, "chart": 0.04, "points": 0.07, "star": 0.15,
    "specks": 0.15, "ball": 0.07,
}  # fmt: skip
SPHERE_RIG_SHARE, FLAT_SHARE = 0.22, 0.004
FARTHEST = 7  # times the labels' range


def unseen_sequence(seed: int, camera: str, frames: int = 41) -> list[Example]:
    """Step one micro-assembly camera through focus, to `BLUR_RANGE_PX` of blur on each side."""
    rig = getattr(microassembly_rig(seed), camera)
    shift = np.random.default_rng([seed, 1]).uniform(-0.5, 0.5)
    blurs_px = ((np.arange(frames) + 0.5 + shift) / frames * 2 - 1) * BLUR_RANGE_PX
    return [_example(rig, blur_px) for blur_px in blurs_px.tolist()]


def unseen_frame(seed: int, share: float) -> Example:
    """Return one camera's frame, at `share` of `BLUR_RANGE_PX` from focus."""
    return _example(getattr(microassembly_rig(seed), CAMERAS[seed % 2]), share * BLUR_RANGE_PX)


def validation_sequences() -> list[list[Example]]:
    return [unseen_sequence(seed, CAMERAS[seed % 2]) for seed in VALIDATION_SEEDS]


def training_scene(seed: int, index: int) -> list[Example]:
    """Return a few frames of one scene: most within the labels' range, and some far beyond."""
    rng = np.random.default_rng([seed, index, 2])
    if rng.random() < FLAT_SHARE:  # A dark or washed-out frame must never outscore a picture.
        return [Example(np.zeros((64, 64), np.uint8), FARTHEST * BLUR_RANGE_PX, 1)] * 2
    rig = _sphere_rig(rng) if rng.random() < SPHERE_RIG_SHARE else _any_rig(rng)
    farthest = min(FARTHEST, 0.6 * min(rig.view.shape) / BLUR_RANGE_PX)
    reaches = [0.1, 0.3, 1.1, max(farthest / 2, 1), farthest]
    chosen = rng.choice(reaches, FRAMES_PER_SCENE, p=[0.12, 0.2, 0.38, 0.15, 0.15])
    blurs_px = chosen * BLUR_RANGE_PX * rng.uniform(-1, 1, FRAMES_PER_SCENE)
    examples = [_example(rig, blur_px) for blur_px in blurs_px.tolist()]
    if rng.random() < 0.35:
        size_px, share = _log_uniform(rng, 0.5, 1.8), _log_uniform(rng, 0.002, 0.025)
        return [e._replace(grey=_grainy(rng, e.grey, size_px, share)) for e in examples]
    return examples


def _grainy(rng: np.random.Generator, grey: np.ndarray, size_px: float, share: float) -> np.ndarray:
    """Add the clumped noise that demosaicing and denoising leave, which looks like fine texture."""
    grain = cv2.GaussianBlur(rng.standard_normal(grey.shape, np.float32), (0, 0), size_px)
    noisy = grey + np.float32(3.5 * size_px * share * grey.mean()) * grain
    return np.rint(np.minimum(noisy.clip(0), grey.max())).astype(grey.dtype)


def _example(rig: SimRig, blur_px: float) -> Example:
    defocus = blur_px / rig.lens.blur_per_unit
    return Example(rig.render(defocus), defocus, rig.lens.blur_per_unit)


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _sometimes(rng: np.random.Generator, chance: float, most: float) -> float:
    return rng.uniform(0, most) if rng.random() < chance else 0.0


def _sphere_rig(rng: np.random.Generator) -> SimRig:
    """Either camera; the ball may be small, off-centre, or larger than the view."""
    usual = rng.random() < 0.65
    pair = microassembly_rig(
        int(rng.integers(VALIDATION_SEEDS.start)),
        None if usual else rng.uniform(120, 760),
        off_centre=0.12 if usual else 0.35,
    )
    rig: SimRig = getattr(pair, CAMERAS[rng.integers(2)])
    if rng.random() < 0.15:
        rig.sensor = _any_sensor(rng)
    return rig


def _any_rig(rng: np.random.Generator) -> SimRig:
    side = int(rng.choice([64, 120, 240, 352, 540], p=[0.04, 0.14, 0.37, 0.27, 0.18]))
    kind = str(rng.choice(list(KINDS), p=list(KINDS.values())))
    scene, sensor = _any_scene(rng, kind, scene_shape((side, side))), _any_sensor(rng)
    if kind in ("star", "points") and rng.random() < 0.6:  # A cooled, scientific camera.
        sensor = Sensor(
            16, _log_uniform(rng, 3000, 60_000), rng.uniform(1, 8), rng.uniform(0, 0.03)
        )
    view = View(
        (side, side),
        light=_log_uniform(rng, 0.3, 1.8) if rng.random() < 0.88 else _log_uniform(rng, 0.03, 0.3),
        smear_px=_sometimes(rng, 0.1, 1),
        rotation_deg=rng.uniform(-8, 8),
    )
    lens = _any_lens(rng, astronomy=kind in ("star", "points") and rng.random() < 0.4)
    return SimRig(scene, lens, focus=0, start=0, rng=rng, sensor=sensor, view=view)


def _any_lens(rng: np.random.Generator, astronomy: bool) -> Lens:
    """One unit is one pixel of blur. Aberration that spreads over many pixels is rare."""
    diffraction_px = _log_uniform(rng, 0.5, 4)
    waves = 0.7 if rng.random() < 0.2 else min(0.45, 0.45 / diffraction_px)
    return Lens(
        blur_per_unit=1,
        diffraction_px=diffraction_px,
        spherical_waves=_sometimes(rng, 0.75, waves),
        astigmatism_waves=_sometimes(rng, 0.15, waves / 3),
        astigmatism_rad=rng.uniform(0, np.pi),
        colour_waves=_sometimes(rng, 0.5, waves),
        obstruction=rng.uniform(0.25, 0.5) if astronomy else 0,
    )


def _any_sensor(rng: np.random.Generator) -> Sensor:
    processed = rng.random() < 0.55
    return Sensor(
        bits=8 if processed or rng.random() < 0.3 else 12,
        full_well_e=_log_uniform(rng, 1500 if processed else 200, 100_000),
        read_noise_e=rng.uniform(1, 8),
        black_level=_sometimes(rng, 0.4, 0.05),
        hot_pixel_share=_sometimes(rng, 0.1, 4e-4),
        fixed_pattern=_sometimes(rng, 0.2, 0.015),
        row_noise=_sometimes(rng, 0.1, 0.003),
        vignetting=_sometimes(rng, 0.3, 0.5),
        gamma=rng.uniform(1.4, 2.4) if processed and rng.random() < 0.85 else 1,
        denoise_px=_sometimes(rng, 0.6 * processed, 1.0),
        sharpening=_sometimes(rng, 0.6 * processed, 1.5),
        jpeg_quality=int(rng.integers(55, 98)) if processed and rng.random() < 0.6 else None,
    )


def _any_scene(rng: np.random.Generator, kind: str, shape: Shape) -> list[Layer]:
    if kind == "ball":
        x, y = (rng.uniform(0.25, 0.75, 2) * shape).tolist()
        ball = Ball(x, y, shape[0] * rng.uniform(0.1, 0.4))
        return list(sphere(rng, shape, ball, _sometimes(rng, 0.6, 0.2 * ball.radius)))
    if kind in ("star", "points"):
        count = 1 if kind == "star" else int(_log_uniform(rng, 2, 150))
        peak = _log_uniform(rng, 0.3, 1.5) if rng.random() < 0.6 else _log_uniform(rng, 1.5, 50)
        lights = spots(rng, shape, count, (peak / 3, peak))
        halo = cv2.GaussianBlur(lights, (0, 0), _log_uniform(rng, 1.5, 8))
        sky = _log_uniform(rng, 0.001, 0.1) * np.exp(
            0.1 * rng.random() * noise_field(rng, shape, 2.5)
        )
        return [Layer((sky + lights + _sometimes(rng, 0.5, 1.5) * halo).astype(np.float32))]
    made = {"patches": _patches, "specks": _specks, **SCENES}[kind](rng, shape)
    if kind != "sea":
        made = _restyled(rng, made)
    if rng.random() < 0.2:
        peak = _log_uniform(rng, 2, 100)
        made = made + spots(rng, shape, int(_log_uniform(rng, 1, 30)), (peak / 4, peak / 2))
    return [Layer(made.astype(np.float32))]


def _patches(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    """Irregular, grainy regions, like rock, tissue or foliage."""
    image = np.full(shape, rng.uniform(0.1, 0.6), np.float32)
    for _ in range(rng.integers(1, 4)):
        field = noise_field(rng, shape, rng.uniform(1.2, 2.6), _log_uniform(rng, 0.5, 6))
        image[field > rng.uniform(-0.3, 1.5)] = rng.uniform(0.03, 0.75)
    grain = noise_field(rng, shape, rng.uniform(0.7, 1.6))
    return image * np.exp(np.float32(_log_uniform(rng, 0.02, 0.6)) * grain)


def _specks(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    """A few particles or flakes on a plain ground."""
    canvas = np.full(shape, rng.integers(30, 200), np.uint8)
    for _ in range(int(_log_uniform(rng, 1, 40))):
        corners = rng.uniform(0.2, 0.8, 2) * shape + rng.normal(0, _log_uniform(rng, 2, 50), (5, 2))
        outline = cv2.convexHull(corners.astype(np.int32))
        cv2.fillConvexPoly(canvas, outline, rng.uniform(5, 230), cv2.LINE_AA)
    return canvas / np.float32(255)


def _restyled(rng: np.random.Generator, image: np.ndarray) -> np.ndarray:
    """Vary contrast, shading, and how crisp the subject itself is."""
    mean = image.mean()
    if rng.random() < 0.5:
        image = mean * (image / mean) ** np.float32(_log_uniform(rng, 0.06, 2.5))
    if rng.random() < 0.4:
        shading = noise_field(rng, image.shape, rng.uniform(2.2, 3.5))
        image = image * np.exp(np.float32(_log_uniform(rng, 0.01, 0.5)) * shading)
    if rng.random() < 0.3:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.3, 1.3))
    return image * (mean / image.mean())
