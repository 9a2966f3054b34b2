"""Conditions in which a search may refuse, but must never lock falsely."""

import math
from dataclasses import replace

import cv2
import numpy as np

from benchmarks.hostile_device import TRAVEL, HostileRig
from benchmarks.hostile_faults import KINDS, Fault
from benchmarks.hostile_scenes import FREQUENCY, SCENE_COUNT, SIZE, scene, spectrum, transfer


def moving_ground(rig: HostileRig) -> None:
    """Fields of different detail and contrast pass under the camera."""
    fields = [scene(rig.family, int(number)) for number in rig.rng.integers(SCENE_COUNT, size=12)]
    ground = np.hstack([0.3 + rig.rng.uniform(0.2, 0.8) * (f - f.mean()) for f in fields])
    speed_px = int(rig.rng.integers(30, 160))

    def view(defocus: float) -> np.ndarray:
        seen = ground.take(np.arange(SIZE) + speed_px * rig.frames, axis=1, mode="wrap")
        return cv2.idct(spectrum(seen) * transfer(rig.lens, defocus))

    rig.view = view


def only_brightness_changes(rig: HostileRig) -> None:
    """The lens changes how bright the picture is, and never its blur."""
    picture = rig.view(rig.rng.uniform(0, 6) / rig.lens.blur_per_unit)
    width, shape = rig.rng.uniform(40, 200), rig.rng.uniform(1, 2)
    black = rig.rng.choice([0, 0.03]).item()
    rig.view = lambda defocus: black + picture * math.exp(-(abs(defocus / width) ** shape))
    rig.has_focus = False


def phase_object(rig: HostileRig) -> None:
    """Contrast reverses through focus, where it nearly vanishes, so sharpness has two peaks."""
    mean, strength = float(rig.picture.mean()), rig.rng.uniform(4, 9)
    phase = spectrum(rig.picture - mean)
    absorption = spectrum(rig.rng.uniform(0, 0.08) * np.rot90(rig.picture - mean))
    rig.focus = rig.rng.uniform(100, TRAVEL - 100)

    def view(defocus: float) -> np.ndarray:
        reversal = np.sin(np.float32(strength * defocus * rig.lens.blur_per_unit) * FREQUENCY**2)
        # A nearly closed condenser blurs less than the open aperture would.
        return mean + cv2.idct((phase * reversal + absorption) * transfer(rig.lens, defocus / 3))

    rig.view = view


def flat_peak(rig: HostileRig) -> None:
    """The whole travel changes the blur by a pixel or two."""
    rig.lens = replace(rig.lens, blur_per_unit=rig.rng.uniform(0.3, 2.5) / TRAVEL)


def static_marks_only(rig: HostileRig) -> None:
    """The scene is blank, and all detail is the camera's own."""
    rig.show(np.full_like(rig.picture, rig.rng.uniform(0.1, 0.5)))
    marks = KINDS["static marks"]
    for index in rig.rng.permutation(len(marks))[: rig.rng.integers(1, 3)]:
        marks[index](rig)
    rig.has_focus = False


UNFOCUSABLE: dict[str, Fault] = {
    condition.__name__: condition
    for condition in (
        moving_ground,
        only_brightness_changes,
        phase_object,
        flat_peak,
        static_marks_only,
    )
}
