"""Faults of real rigs. Each function gives one to a rig, at a strength drawn from the rig's seed.

No fault is so strong that a careful person with a dense one-way sweep could not find focus.
"""

import math
from collections.abc import Callable

import cv2
import numpy as np

from benchmarks.hostile_device import TRAVEL, Effect, HostileRig
from benchmarks.hostile_scenes import SIZE, smeared, spectrum, transfer, with_contrast
from focuslock import sharpness

type Fault = Callable[[HostileRig], None]

MOST_BACKLASH = 0.15 * TRAVEL


def sparse_detail(rig: HostileRig) -> None:
    """A few faint stars are all that there is to see."""
    count, pixels = int(rig.rng.integers(2, 13)), np.arange(SIZE)[:, None]
    down, across = (
        np.exp(-0.5 * ((pixels - places) / rig.rng.uniform(0.9, 1.4)) ** 2)
        for places in rig.rng.uniform(30, SIZE - 30, (2, count))
    )
    peaks = rig.rng.uniform(0.07, 0.25) * rig.rng.uniform(0.6, 1, count)
    rig.show((0.03 + (down * peaks) @ across.T).astype(np.float32))


def surfaces_side_by_side(rig: HostileRig) -> None:
    mean = rig.picture.mean()
    detail, inside = rig.picture - mean, np.arange(SIZE) < rig.rng.uniform(0.55, 0.75) * SIZE
    main, other = detail * inside, np.rot90(detail) * ~inside
    gain = math.sqrt(rig.rng.uniform(0.25, 0.6) * sharpness(main) / sharpness(other))
    _two_surfaces(rig, mean + main, min(gain, 1) * other)


def surfaces_overlaid(rig: HostileRig) -> None:
    """A weaker picture lies over the main one, as a reflection in a window does."""
    gain = math.sqrt(rig.rng.uniform(0.25, 0.6))
    _two_surfaces(rig, rig.picture / (1 + gain), np.rot90(rig.picture) * gain / (1 + gain))


def _two_surfaces(rig: HostileRig, main: np.ndarray, other: np.ndarray) -> None:
    unit_px = rig.lens.blur_per_unit
    apart = max(rig.rng.uniform(40, 160), 16 / unit_px) * rig.rng.choice([-1, 1])
    if not 0 < rig.focus + apart < TRAVEL:
        apart = -apart
    first, second = spectrum(main), spectrum(other)

    def view(defocus: float) -> np.ndarray:
        return cv2.idct(
            first * transfer(rig.lens, defocus) + second * transfer(rig.lens, defocus - apart)
        )

    # The second surface pulls the peak of sharpness a little way off the main one.
    near = np.linspace(-0.8, 0.8, 5) / unit_px
    curve, slope, _ = np.polyfit(near, [sharpness(view(defocus)) for defocus in near], 2)
    rig.view = lambda defocus: view(defocus - slope / (2 * curve))


def steady_slip(rig: HostileRig) -> None:
    """Each move loses the same share, which is larger in one direction than in the other."""
    up, down = rig.rng.uniform(0.02, 0.1) * rig.rng.permutation([1, rig.rng.uniform(0.5, 1)])
    rig.slip = lambda move: float(up if move > 0 else down)
    _keep_focus_inside(rig, 150)


def random_slip(rig: HostileRig) -> None:
    most = rig.rng.uniform(0.03, 0.12)
    rig.slip = lambda move: rig.rng.uniform(0, most)
    _keep_focus_inside(rig, 150)


def unstated_backlash(rig: HostileRig) -> None:
    _dead_band(rig, rig.rng.uniform(10, MOST_BACKLASH))


def understated_backlash(rig: HostileRig) -> None:
    unstated_backlash(rig)
    rig.options["backlash"] = rig.backlash * rig.rng.uniform(0.2, 0.7)


def overstated_backlash(rig: HostileRig) -> None:
    rig.options["backlash"] = stated = rig.rng.uniform(15, MOST_BACKLASH)
    _dead_band(rig, stated * rig.rng.uniform(0, 0.7))


def backlash_in_a_window(rig: HostileRig) -> None:
    """The window leaves room to take up the dead band and to see both flanks."""
    width = rig.rng.uniform(6, 40)
    below, above = (width / 2 + rig.rng.uniform(30, 70, 2)).tolist()
    _keep_focus_inside(rig, width / 2 + 30)
    low, high = max(rig.focus - below, 0), min(rig.focus + above, TRAVEL)
    rig.options["window"] = (low, high)
    rig.place(rig.rng.uniform(low + 0.1, high - 0.1))
    _dead_band(rig, width)


def _dead_band(rig: HostileRig, width: float) -> None:
    rig.backlash = width
    rig.rest += rig.rng.uniform(-0.5, 0.5) * width
    _keep_focus_inside(rig, width / 2 + 30)


def _keep_focus_inside(rig: HostileRig, margin: float) -> None:
    if not margin <= rig.focus <= TRAVEL - margin:
        rig.focus = rig.rng.uniform(margin, TRAVEL - margin)


def ringing(rig: HostileRig) -> None:
    """The lens overshoots, and swings about its resting place for one to four frames."""
    share, most = rig.rng.uniform(0.15, 0.6), rig.rng.uniform(3, 12) * rig.tolerance
    frames, turn_rad = rig.rng.integers(1, 5), rig.rng.uniform(1.5, math.pi)
    rig.transient = lambda move, age: (
        min(max(share * move, -most), most) * max(1 - age / frames, 0) * math.cos(turn_rad * age)
    )


def creep(rig: HostileRig) -> None:
    """The lens stops short, and covers a share of what is left in each frame."""
    share, kept = rig.rng.uniform(0.05, 0.3), rig.rng.uniform(0.3, 0.7)
    rig.transient = lambda move, age: -share * move * kept**age


def late_frames(rig: HostileRig) -> None:
    rig.held.extend([rig.rest] * int(rig.rng.integers(1, 5)))


def blended_frames(rig: HostileRig) -> None:
    """Temporal denoising keeps a share of the last frame."""
    kept, last = rig.rng.uniform(0.2, 0.6), rig.view(rig.error())

    def blend(signal: np.ndarray) -> np.ndarray:
        nonlocal last
        last = cv2.addWeighted(last, kept, signal, 1 - kept, 0)
        return last

    rig.on_signal.append(blend)


def unsteady_air(rig: HostileRig) -> None:
    sigma_px, spread = rig.rng.uniform(0.7, 1.4), rig.rng.uniform(0.06, 0.2)
    rig.on_light.append(
        lambda light: cv2.GaussianBlur(light, (0, 0), sigma_px * rig.rng.lognormal(0, spread))
    )


def vibration(rig: HostileRig) -> None:
    """Each frame is smeared by a different length, in about the same direction."""
    usual_px, angle_rad = rig.rng.uniform(1, 3.5), rig.rng.uniform(0, math.pi)
    rig.on_light.append(
        lambda light: smeared(
            light, abs(rig.rng.normal(0, usual_px)), rig.rng.normal(angle_rad, 0.3)
        )
    )


def even_frame(rig: HostileRig) -> None:
    _once(rig, lambda light: np.full_like(light, light.mean()))


def dark_frame(rig: HostileRig) -> None:
    gain = rig.rng.uniform(0, 0.1)
    _once(rig, lambda light: gain * light + 0.005)


def washed_out_frame(rig: HostileRig) -> None:
    gain, veil = rig.rng.uniform(0.1, 0.6), rig.rng.uniform(0.5, 0.95)
    _once(rig, lambda light: gain * light + veil)


def knock(rig: HostileRig) -> None:
    length_px, angle_rad = rig.rng.uniform(8, 40), rig.rng.uniform(0, math.pi)
    _once(rig, lambda light: smeared(light, length_px, angle_rad))


def sharp_occluder(rig: HostileRig) -> None:
    """Something with sharp edges crosses one frame, wherever the lens is."""
    cover = np.zeros((SIZE, SIZE), np.uint8)
    for x1, y1, x2, y2 in rig.rng.integers(0, SIZE, (rig.rng.integers(2, 12), 4)).tolist():
        cv2.line(cover, (x1, y1), (x2, y2), 1, int(rig.rng.integers(3, 20)))
    grey = rig.rng.uniform(0, 0.8)
    _once(rig, lambda light: np.where(cover, grey, light))


def _once(rig: HostileRig, effect: Effect) -> None:
    number = rig.rng.integers(0, 6)
    rig.on_light.append(lambda light: effect(light) if rig.frames == number else light)


def flicker(rig: HostileRig) -> None:
    depth = rig.rng.uniform(0.05, 0.35)
    rig.on_light.append(lambda light: light * (1 + depth * math.sin(rig.rng.uniform(0, math.tau))))


def lamp_ramp(rig: HostileRig) -> None:
    """The lamp warms up or fades, and then holds steady."""
    dimmest, frames = rig.rng.uniform(0.3, 0.7), int(rig.rng.integers(5, 40))
    gains = rig.rng.permutation([dimmest, 1.3])
    rig.on_light.append(lambda light: light * float(np.interp(rig.frames, (0, frames), gains)))


def burnt_in_text(rig: HostileRig) -> None:
    ink = np.zeros((SIZE, SIZE), np.uint8)
    for row in rig.rng.choice(np.arange(30, SIZE, 44), rig.rng.integers(1, 4), replace=False):
        text = f"CAM {rig.rng.integers(10, 100)} {rig.rng.integers(1000, 10_000)}"
        corner = (int(rig.rng.integers(4, 50)), int(row))
        cv2.putText(ink, text, corner, cv2.FONT_HERSHEY_SIMPLEX, rig.rng.uniform(0.5, 1), 255, 2)
    written, white = ink > 127, rig.rng.uniform(0.8, 1)
    rig.on_signal.append(lambda signal: np.where(written, white, signal))
    _haze(rig)


def dust(rig: HostileRig) -> None:
    """Specks on the sensor cast sharp shadows."""
    specks = np.zeros((SIZE, SIZE), np.uint8)
    for x, y in rig.rng.integers(0, SIZE, (rig.rng.integers(8, 60), 2)).tolist():
        depth = rig.rng.uniform(80, 230)
        cv2.circle(specks, (x, y), int(rig.rng.integers(2, 6)), depth, -1, cv2.LINE_AA)
    passed = 1 - specks / np.float32(255)
    rig.on_light.append(lambda light: light * passed)
    _haze(rig)


def bayer_mosaic(rig: HostileRig) -> None:
    """A colour sensor's raw frame is read as grey."""
    red, blue = rig.rng.uniform(0.35, 0.85, 2)
    passed = np.tile(np.array([[red, 1], [1, blue]], np.float32), (SIZE // 2, SIZE // 2))
    rig.on_light.append(lambda light: light * passed)
    _haze(rig)


def _haze(rig: HostileRig) -> None:
    """Weaken the scene, so that marks which never blur can outweigh it."""
    deviation = rig.rng.uniform(0.015, 0.06)
    if deviation < rig.picture.std():
        rig.show(with_contrast(rig.picture, deviation))


# A rig takes at most one fault of each kind. Faults are given to it in this order, because later
# ones depend on where earlier ones put the scene, the focus and the lens.
KINDS: dict[str, tuple[Fault, ...]] = {
    "sparse detail": (sparse_detail,),
    "two surfaces": (surfaces_side_by_side, surfaces_overlaid),
    "slip": (steady_slip, random_slip),
    "backlash": (
        unstated_backlash,
        understated_backlash,
        overstated_backlash,
        backlash_in_a_window,
    ),
    "settling": (ringing, creep),
    "late frames": (late_frames,),
    "blended frames": (blended_frames,),
    "unsteady air": (unsteady_air,),
    "vibration": (vibration,),
    "odd frame": (even_frame, dark_frame, washed_out_frame, knock, sharp_occluder),
    "lighting": (flicker, lamp_ramp),
    "static marks": (burnt_in_text, dust, bayer_mosaic),
}
FAULTS = {fault.__name__: fault for kind in KINDS.values() for fault in kind}
