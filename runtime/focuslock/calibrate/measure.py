"""One camera and axis, measured from start to finish."""

from dataclasses import dataclass, field, replace

import numpy as np

from focuslock.calibrate.backlash import measure_backlash
from focuslock.calibrate.focus_curve import FocusCurve
from focuslock.calibrate.measuring_rig import MeasuringRig, NotMeasured
from focuslock.calibrate.slope import refine_blur_per_unit
from focuslock.calibrate.timing import count_stale_frames, settling_time_s
from focuslock.errors import InputError
from focuslock.frames import Roi
from focuslock.search.one_way import fit_one_way
from focuslock.search.sample import Sample

# The rising pass, in pixels of blur on each side: the peak, its flanks, and then the wings,
# where blur is so wide that aberrations hardly add to it.
PASS_BLURS_PX = (1.3, 2.8, 4.5, 7, 12, 22, 36, 55)
CLIPPED_SHARE = 2e-4
NEGLIGIBLE_PER_DEPTH = 0.04  # of the depth of field: a quarter of the default tolerance


@dataclass(frozen=True)
class Measurement:
    """Distances are in axis units. `best_focus` is as reached from below.

    `suggested_roi` is None where the region in use is good. `clipped` highlights make the other
    figures rough. `scatter` is the trait that the lock showed. `frames` counts every capture.
    """

    best_focus: float
    depth_of_field: float
    blur_per_unit: float
    backlash: float
    settle_s: float
    stale_frames: int
    suggested_roi: Roi | None
    clipped: bool
    scatter: float
    frames: int
    rising: tuple[Sample, ...] = field(repr=False)
    falling: tuple[Sample, ...] = field(repr=False)


def measure_rig(rig: MeasuringRig) -> Measurement:
    """Leave the lens at best focus; or go back to the start and raise `NotMeasured`."""
    start = rig.drive.read()
    try:
        return _measure(rig)
    except (NotMeasured, InputError):
        rig.drive.move_axis(start)
        raise


def _measure(rig: MeasuringRig) -> Measurement:
    rig.stale_frames = count_stale_frames(rig)
    found = rig.focus()
    if not (found.locked and found.blur_per_unit and found.depth_of_field):
        better = rig.better_roi()
        advice = f" There is more detail in roi = {list(better)}." if better else ""
        raise NotMeasured(found.message + advice)

    rig.stale_frames = max(rig.stale_frames, found.traits.late_frames)
    came_down = rig.drive.heading < 0
    rising = _rising_pass(rig, found.position, found.blur_per_unit)
    backlash, falling = measure_backlash(rig, FocusCurve(rising))
    rising = _without_stuck_frames(rising, rig.travel.low + backlash)
    if (fit := fit_one_way(rising, rig.travel)) is None:
        raise NotMeasured("Sharpness stopped changing with position.")
    rough = fit.blur_per_unit
    clipped = any(np.mean(one.clean == one.white) > CLIPPED_SHARE for one in rising)
    plain = not clipped and rising[-1].cover is None
    negligible = NEGLIGIBLE_PER_DEPTH * fit.depth_of_field
    settle_s = settling_time_s(rig, FocusCurve(rising), negligible)
    best_focus = rig.travel.clamp(found.position + backlash * came_down)
    rig.arrive(best_focus)
    return Measurement(
        best_focus=best_focus,
        depth_of_field=fit.depth_of_field,
        blur_per_unit=refine_blur_per_unit(rising, fit.focus, rough) if plain else rough,
        backlash=backlash if backlash > max(negligible / 2, rig.travel.step) else 0.0,
        settle_s=settle_s,
        stale_frames=rig.stale_frames,
        suggested_roi=rig.better_roi(),
        clipped=clipped,
        scatter=found.traits.scatter,
        frames=rig.frames,
        rising=tuple(rising),
        falling=tuple(falling),
    )


def _rising_pass(rig: MeasuringRig, focus: float, blur_per_unit: float) -> list[Sample]:
    blurs = np.concatenate([np.negative(PASS_BLURS_PX[::-1]), [0], PASS_BLURS_PX])
    samples: list[Sample] = []
    for position in map(rig.travel.clamp, focus + blurs / blur_per_unit):
        if not samples or position - samples[-1].position > 0.6 * rig.travel.step:
            rig.arrive(position)
            samples.append(rig.look())
    return samples


def _without_stuck_frames(rising: list[Sample], floor: float) -> list[Sample]:
    """A pass from the lower end of travel moves the lens only from `floor`, past the dead band."""
    stuck = [replace(sample, position=floor) for sample in rising if sample.position <= floor]
    return stuck[-1:] + rising[len(stuck) :]
