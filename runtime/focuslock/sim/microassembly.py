"""The micro-assembly paper's rig: two cameras on their own axes, in um, and a polished ball."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from focuslock.geometry import Geometry
from focuslock.sim.motor import Motor, VirtualClock
from focuslock.sim.optics import Lens
from focuslock.sim.rig import SAMPLING, SimRig, View, scene_shape
from focuslock.sim.scenes import Ball, Shape, sphere

WAVELENGTH_UM = 0.55
# (numerical aperture, um per pixel). The paper's apertures, at zooms that give depths of field
# of 0.15 and 0.06 mm, inside its stated ranges.
HORIZONTAL, OBLIQUE = (0.08, 5.0), (0.12, 2.5)
RADII_UM = (250, 480)
MOTOR = Motor(limits=(0.0, 4000.0), resolution=1.0, move_s=0.37, repeatability=2.0)
GEOMETRY = Geometry(
    horizontal_position=2000, oblique_position=2000, radius_um=400, um_per_pixel=OBLIQUE[1]
)


@dataclass(frozen=True)
class MicroRig:
    """`outline` is the truth in the oblique frame: for benchmarks and tests only."""

    horizontal: SimRig
    oblique: SimRig
    geometry: Geometry
    radius_um: float
    outline: Ball


def drawn_radius_um(seed: int) -> float:
    """Return the radius that `microassembly_rig` gives the ball when it is told none."""
    return np.random.default_rng(seed).uniform(*RADII_UM)


def microassembly_rig(
    seed: int = 0,
    radius_um: float | None = None,
    *,
    prior_error_um: float | None = None,
    shape: Shape = (512, 512),
    off_centre: float = 0.12,
) -> MicroRig:
    """The ball lies up to `off_centre` of the frame from its middle."""
    rng = np.random.default_rng(seed)
    drawn_radius, horizontal_focus = rng.uniform(*RADII_UM), rng.uniform(600, 3400)
    radius_um = drawn_radius if radius_um is None else radius_um
    drawn_error = rng.choice([-1, 1]) * rng.uniform(45, 97)  # the paper's mean 71 and most 97
    prior = GEOMETRY.oblique_prior(horizontal_focus, radius_um)
    oblique_focus = prior + (drawn_error if prior_error_um is None else prior_error_um)
    clock = VirtualClock()

    def camera(optics: tuple[float, float], focus: float) -> tuple[SimRig, Ball]:
        aperture, pixel_um = optics
        lens = Lens(
            blur_per_unit=2 * aperture / pixel_um,
            diffraction_px=WAVELENGTH_UM / (2 * aperture) / pixel_um,
            spherical_waves=0.1,
            breathing_per_unit=2e-6,
        )
        canvas = scene_shape(shape)
        shift = rng.uniform(-off_centre, off_centre, 2) * shape[::-1]
        x, y = (np.array(canvas[::-1]) / 2 + shift).tolist()
        ball = Ball(x, y, radius_um / pixel_um * SAMPLING)
        view = View(shape, light=math.exp(rng.uniform(-1, 0.25)), flicker=0.02, shake_px=0.05)
        scene = sphere(rng, canvas, ball, radius_um)
        start = float(rng.integers(0, 4001))
        rig = SimRig(
            scene, lens, focus=focus, start=start, rng=rng, motor=MOTOR, view=view, clock=clock
        )
        seen = cv2.invertAffineTransform(rig.frame_to_scene()) @ (x, y, 1)
        return rig, Ball(float(seen[0]), float(seen[1]), radius_um / pixel_um)

    horizontal, _ = camera(HORIZONTAL, horizontal_focus)
    oblique, outline = camera(OBLIQUE, oblique_focus)
    return MicroRig(horizontal, oblique, GEOMETRY, radius_um, outline)
