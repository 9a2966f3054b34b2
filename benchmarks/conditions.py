"""Unknown rigs under a random mix of the conditions that break autofocus."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize_scalar

from focuslock.measures.classical import smsg
from focuslock.sim import SCENES, Layer, Lens, Motor, Sensor, SimRig, View, scene_shape
from focuslock.sim.scenes import Ball, Scene, noise_field, sphere, spots, with_depth

CONDITIONS = (
    "glints",
    "changing gain",
    "hot pixels",
    "low light",
    "shake",
    "stated backlash",
    "aberrations",
    "tilted scene",
    "deep scene",
    "processed video",
    "uneven sensor",
    "stops short",
)
SHARE = 0.2  # of the runs have each condition
PUPILS = 24  # each costs a table, so runs share them


@dataclass(frozen=True)
class Trial:
    """`rig.error() - offset` is the distance from best focus: the SMSG peak of the scene without
    its glints and noise, which depth and astigmatism move from the lens's nominal focus."""

    rig: SimRig
    offset: float
    scene: str
    conditions: tuple[str, ...]


def trial(seed: int, conditions: Collection[str] | None = None, scene: str | None = None) -> Trial:
    rng = np.random.default_rng(seed)
    drawn = [name for name in CONDITIONS if rng.random() < SHARE]
    has = tuple(drawn if conditions is None else conditions)
    kind = str(
        rng.choice(["chart", "texture", "sea", "points", "sphere"], p=[0.2, 0.4, 0.2, 0.1, 0.1])
    )
    kind = scene or kind
    lens = _lens(rng, "aberrations" in has)
    focus, start = rng.uniform(20, 492), round(rng.uniform(0, 512), 1)
    view = View(light=rng.uniform(0.6, 1.2), rotation_deg=rng.uniform(0, 90))
    shape = scene_shape(view.shape)
    if kind == "sphere":
        ball = Ball(*(shape[0] * rng.uniform([0.42, 0.42, 0.12], [0.58, 0.58, 0.3])).tolist())
        body, highlights, _ = (layer.radiance for layer in sphere(rng, shape, ball))
        picture, glints = body, [highlights]
    else:
        picture, glints = SCENES[kind](rng, shape), []
    layers = _layers(rng, picture, lens, has)
    offset = 0.0
    if len(layers) > 1 or lens.astigmatism_waves:
        offset = _smsg_peak(SimRig(layers, lens, focus=0, start=0, rng=rng, view=view))
    if "glints" in has:
        glints.append(spots(rng, shape, int(rng.integers(3, 30))))
    layers = [*layers, *(Layer(radiance, offset) for radiance in glints)]
    if "changing gain" in has:
        view = replace(view, flicker=0.05, gain_per_frame=rng.uniform(-0.07, 0.07))
    if "shake" in has:
        view = replace(view, shake_px=rng.uniform(1, 5), smear_px=rng.uniform(0, 0.8))
    if "low light" in has:
        view = replace(view, light=rng.uniform(0.02, 0.1))
    motor = Motor(
        backlash=8 if "stated backlash" in has else 0,
        steps_short=2 if "stops short" in has else 0,
    )
    sensor = _sensor(rng, has)
    rig = SimRig(
        layers, lens, focus=focus, start=start, rng=rng, motor=motor, sensor=sensor, view=view
    )
    return Trial(rig, offset, kind, has)


def _lens(rng: np.random.Generator, aberrated: bool) -> Lens:
    pupil = np.random.default_rng(int(rng.integers(PUPILS)))
    lens = Lens(
        blur_per_unit=float(np.exp(rng.uniform(np.log(0.15), np.log(1.0)))),
        diffraction_px=pupil.uniform(0.4, 1.3),
        spherical_waves=pupil.uniform(-0.15, 0.15),
        breathing_per_unit=rng.uniform(-1e-4, 1e-4),
    )
    if not aberrated:
        return lens
    return replace(
        lens,
        spherical_waves=pupil.uniform(-0.5, 0.5),
        astigmatism_waves=pupil.uniform(0, 0.2),
        astigmatism_rad=pupil.uniform(0, np.pi),
        colour_waves=pupil.uniform(0, 0.2),
        obstruction=pupil.choice([0, 0, 0.3]),
    )


def _layers(
    rng: np.random.Generator, picture: np.ndarray, lens: Lens, has: Collection[str]
) -> Scene:
    """Depth spans up to 6 px of blur, about twice the depth of field."""
    depth = np.zeros(picture.shape, np.float32)
    if "tilted scene" in has:
        depth += np.linspace(-1, 1, picture.shape[1], dtype=np.float32)
    if "deep scene" in has:
        depth += np.tanh(noise_field(rng, picture.shape[:2], 3))
    if not depth.any():
        return [Layer(picture)]
    return with_depth(picture, depth * (rng.uniform(2, 6) / lens.blur_per_unit / np.ptp(depth)), 4)


def _sensor(rng: np.random.Generator, has: Collection[str]) -> Sensor:
    sensor = Sensor(hot_pixel_share=0.001 if "hot pixels" in has else 0)
    if "uneven sensor" in has:
        sensor = replace(
            sensor, black_level=0.03, vignetting=0.4, fixed_pattern=0.01, row_noise=3e-4
        )
    if "processed video" in has:
        sensor = replace(
            sensor,
            bits=8,
            gamma=2.2,
            denoise_px=rng.uniform(0.3, 0.8),
            sharpening=rng.uniform(0, 1.2),
            jpeg_quality=int(rng.integers(75, 96)),
        )
    return sensor


def _smsg_peak(rig: SimRig) -> float:
    unit = 1 / rig.lens.blur_per_unit

    def blurriness(defocus: float) -> float:
        return -smsg(rig.project(defocus))

    return float(
        minimize_scalar(blurriness, bounds=(-4 * unit, 4 * unit), options={"xatol": 0.2}).x
    )
