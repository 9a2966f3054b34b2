"""One camera and axis, measured from start to finish."""

from dataclasses import dataclass, field, replace

import numpy as np

from focuslock.commission.backlash import measure_backlash
from focuslock.commission.bench import Bench, NotMeasured
from focuslock.commission.gauge import Gauge
from focuslock.commission.slope import refine_blur_per_unit
from focuslock.commission.timing import count_stale_frames, settling_time_s
from focuslock.errors import InputError
from focuslock.frames import Roi
from focuslock.search.ending import aim
from focuslock.search.evidence import Evidence
from focuslock.search.fit.peak import PeakFit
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
    figures rough. `frames` counts every capture.
    """

    best_focus: float
    depth_of_field: float
    blur_per_unit: float
    backlash: float
    settle_s: float
    stale_frames: int
    suggested_roi: Roi | None
    clipped: bool
    frames: int
    rising: tuple[Sample, ...] = field(repr=False)
    falling: tuple[Sample, ...] = field(repr=False)


def measure_rig(bench: Bench) -> Measurement:
    """Leave the lens at best focus; or go back to the start and raise `NotMeasured`."""
    start = bench.position()
    try:
        return _measure(bench)
    except (NotMeasured, InputError):
        bench.arrive(start, 1)
        raise


def _measure(bench: Bench) -> Measurement:
    bench.stale_frames = count_stale_frames(bench)
    found = bench.focus()
    if not (found.locked and found.blur_per_unit and found.depth_of_field):
        better = bench.better_roi()
        advice = f" There is more detail in roi = {list(better)}." if better else ""
        raise NotMeasured(found.reason.message + advice)

    rising = _rising_pass(bench, found.position, found.blur_per_unit)
    backlash, falling = measure_backlash(bench, Gauge(rising))
    rising = _without_stuck_frames(rising, bench.travel.low + backlash)
    fit, focus = _fit(bench, rising)
    rough = fit.blur.blur_per_unit
    clipped = any(np.mean(one.clean == one.white) > CLIPPED_SHARE for one in rising)
    plain = not clipped and rising[-1].cover is None
    negligible = NEGLIGIBLE_PER_DEPTH * fit.depth_of_field
    bench.settle_s = settling_time_s(bench, Gauge(rising), negligible)
    bench.move_to(found.position)
    return Measurement(
        best_focus=found.position,
        depth_of_field=fit.depth_of_field,
        blur_per_unit=refine_blur_per_unit(rising, focus, rough) if plain else rough,
        backlash=backlash if backlash > max(negligible / 2, bench.travel.step) else 0.0,
        settle_s=bench.settle_s,
        stale_frames=bench.stale_frames,
        suggested_roi=bench.better_roi(),
        clipped=clipped,
        frames=bench.frames,
        rising=tuple(rising),
        falling=tuple(falling),
    )


def _rising_pass(bench: Bench, focus: float, blur_per_unit: float) -> list[Sample]:
    blurs = np.concatenate([np.negative(PASS_BLURS_PX[::-1]), [0], PASS_BLURS_PX])
    samples: list[Sample] = []
    for position in map(bench.travel.clamp, focus + blurs / blur_per_unit):
        if not samples or position - samples[-1].position > 0.6 * bench.travel.step:
            bench.move_to(position)
            samples.append(bench.look())
    return samples


def _without_stuck_frames(rising: list[Sample], floor: float) -> list[Sample]:
    """A pass from the lower end of travel moves the lens only from `floor`, past the dead band."""
    stuck = [replace(sample, position=floor) for sample in rising if sample.position <= floor]
    return stuck[-1:] + rising[len(stuck) :]


def _fit(bench: Bench, rising: list[Sample]) -> tuple[PeakFit, float]:
    """Return the search's own fit of the pass, and where that puts the peak."""
    evidence = Evidence(bench.travel, bench.travel.low - bench.travel.span)
    evidence.hide(rising[-1].cover)
    for sample in rising:
        evidence.moved(sample.position)
        evidence.add(sample.grey, sample.white)
    if (fit := evidence.fit()) is None:
        raise NotMeasured("Sharpness stopped changing with position.")
    return fit, aim(evidence, fit)[0]
