from dataclasses import replace

import numpy as np
import pytest

from focuslock.calibrate import MeasuringRig, NotMeasured, measure_rig
from focuslock.sim import Lens, Motor, View, aerial_rig
from tests.motion.axes import recorded
from tests.rig.rigs import delay

SMALL = View(shape=(256, 256))


def measured(rig, camera=None, **options):
    return measure_rig(MeasuringRig(camera or rig.camera, rig.axis, clock=rig.clock, **options))


@pytest.mark.parametrize(
    ("scene", "lens", "backlash", "focus"),
    [
        ("chart", Lens(0.15, spherical_waves=0.4), 0, 250),
        ("texture", Lens(0.9), 14, 300),
        ("sea", Lens(0.4, diffraction_px=1.6), 5, 120),
        ("texture", Lens(0.4), 13, 488),
        ("chart", Lens(0.4), 13, 24),
    ],
)
def test_hidden_values_are_found(scene, lens, backlash, focus):
    rig = aerial_rig(1, lens, scene, focus=focus, motor=Motor(backlash=backlash))
    found = measured(rig)
    assert found.backlash == pytest.approx(backlash, abs=1)
    assert found.blur_per_unit == pytest.approx(lens.blur_per_unit, rel=0.05)
    assert found.best_focus - backlash / 2 == pytest.approx(focus, abs=found.depth_of_field / 5)
    assert abs(rig.error()) < found.depth_of_field / 5
    assert (found.settle_s, found.stale_frames, found.suggested_roi) == (0, 0, None)
    assert found.frames <= 60


@pytest.mark.parametrize("ringing_s", [0.05, 0.3])
def test_the_settling_time_outlasts_the_ringing(ringing_s):
    rig = aerial_rig(2, "narrow", motor=Motor(ringing=3, ringing_s=ringing_s), view=SMALL)
    assert 0.85 * ringing_s <= measured(rig).settle_s <= 2 * ringing_s


@pytest.mark.parametrize(("depth", "start"), [(1, 20), (4, 400), (2, 85)])
def test_stale_frames_are_counted_and_spoil_nothing(depth, start):
    # From 85, the first move lands on the mirror image of the start.
    rig = aerial_rig(3, Lens(0.3), start=start, focus=200, motor=Motor(backlash=6), view=SMALL)
    delay(rig.camera, depth)
    found = measured(rig)
    assert found.stale_frames == depth
    assert found.backlash == pytest.approx(6, abs=1)


class Cornered:
    """The scene fills one corner of an otherwise plain frame."""

    def __init__(self, camera):
        self._camera, self._rng = camera, np.random.default_rng(0)

    def capture(self):
        frame = self._rng.normal(1000, 5, (512, 768)).astype(np.uint16)
        frame[256:, 512:] = self._camera.capture()
        return frame


def test_a_plain_region_fails_and_a_better_one_is_named():
    rig = aerial_rig(4, start=100, view=SMALL)
    with pytest.raises(NotMeasured, match=r"no detail.*roi = \[512, 256, 256, 256\]"):
        measured(rig, Cornered(rig.camera), roi=(0, 0, 256, 256))
    assert rig.axis.position() == pytest.approx(100)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"motor": Motor(coupled=False)}, "not following"),
        ({"view": replace(SMALL, light=0)}, "too dark"),
        ({"motor": Motor(backlash=110)}, "Backlash|do not pin down"),
    ],
)
def test_a_faulty_rig_is_not_calibrated(change, cause):
    with pytest.raises(NotMeasured, match=cause):
        measured(aerial_rig(5, focus=250, **{"view": SMALL} | change))


@pytest.mark.parametrize(("backlash", "window"), [(76.8, None), (50, (100, 400))])
def test_backlash_is_measured_up_to_15_percent_of_the_full_travel(backlash, window):
    rig = aerial_rig(5, Lens(0.3), start=150, focus=250, motor=Motor(backlash=backlash), view=SMALL)
    found = measured(rig, window=window)
    assert found.backlash == pytest.approx(backlash, abs=1)
    assert abs(rig.error()) < found.depth_of_field / 5


def test_no_move_leaves_the_window():
    rig = aerial_rig(6, "narrow", start=210, focus=230, view=SMALL)
    targets = recorded(rig.axis)
    assert measured(rig, window=(200, 300)).best_focus == pytest.approx(230, abs=1)
    assert 200 <= min(targets) < max(targets) <= 300
