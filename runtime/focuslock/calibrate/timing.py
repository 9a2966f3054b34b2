"""How long after a move a frame can be believed: stale frames, and settling."""

import numpy as np

from focuslock.calibrate.focus_curve import FocusCurve
from focuslock.calibrate.measuring_rig import PATIENCE_S, MeasuringRig, NotMeasured
from focuslock.search.fit.powers import Powers

MOST_STALE = 8
QUIET_FRAMES = 4  # in a row show that the lens has settled: a later stray is shake
DELAYS_S = (0, 0.025, 0.05, 0.1, 0.15, 0.25, 0.4, 0.65, PATIENCE_S)


def count_stale_frames(rig: MeasuringRig) -> int:
    """After a long move, count the frames that still show the old position.

    Two positions on opposite sides of focus can look alike, so a third may be needed. Where
    nothing changes at all, the search that follows names the fault.
    """
    travel = rig.travel
    side = 1 if rig.drive.read() < travel.low + travel.span / 2 else -1
    before = rig.look()
    for share in (0.45, -0.22):
        rig.arrive(rig.drive.read() + side * share * travel.span)
        for count in range(MOST_STALE + 1):
            after = rig.look()
            if Powers.of([before.spectrum, after.spectrum]).changed:
                return count
            before = after
    return 0


def settling_time_s(rig: MeasuringRig, curve: FocusCurve, negligible: float) -> float:
    """Watch the lens after a move, until it stays within `negligible` of where it comes to rest."""
    times_s, away = _watch(rig, curve, 0)
    # The lens is at rest by the last frames, so what they show is noise and shake.
    limit = max(negligible, 2.5 * np.sort(away[-4:])[-2])
    if limit > 15 * negligible:
        raise NotMeasured(
            f"Sharpness still changes {PATIENCE_S:g} s after a move: steady the rig and the scene."
        )
    if away[:3].max() <= limit:
        return 0.0
    # A ringing lens passes its resting place twice a cycle, so look between the frames too.
    between_s, away_between = _watch(rig, curve, (times_s[1] - times_s[0]) / 2)
    times_s, away = np.append(times_s, between_s), np.append(away, away_between)
    order = times_s.argsort()
    moving = np.convolve(away[order] > limit, np.ones(QUIET_FRAMES))[QUIET_FRAMES - 1 :]
    moving[-1] = 0
    return float(times_s[order][moving.argmin()])


def _watch(rig: MeasuringRig, curve: FocusCurve, offset_s: float) -> tuple[np.ndarray, np.ndarray]:
    """Return when each frame was asked for, and how far the lens then was from its rest."""
    drive, clock, frames, times_s = rig.drive, rig.drive.clock, [], []
    room = rig.travel.low + rig.run_up
    flank = next((at for at in curve.flanks if at > room), max(curve.flanks))
    drive.move_axis(flank - rig.run_up)
    drive.move_axis(flank, settle=False)
    arrived = clock.monotonic()
    for delay_s in DELAYS_S:
        clock.sleep(max(arrived + delay_s + offset_s - clock.monotonic(), 0))
        times_s.append(clock.monotonic() - arrived)
        frames.append(rig.look())
    lens = np.array([curve.position_of(sample, flank) for sample in frames])
    return np.array(times_s), np.abs(lens - np.median(lens[-3:]))
