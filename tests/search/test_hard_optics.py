"""Lenses and scenes that a model of one flat, still surface explains wrongly."""

import cv2
import numpy as np
import pytest

from focuslock import Check, autofocus
from focuslock.sim.scenes import spots
from tests.search.toy import Toy, picture

STARTS = (40.0, 290.0, 410.0)


def outcomes(kind, tolerance=2, **changes):
    rigs = [kind(start=start, seed=seed, **changes) for seed, start in enumerate(STARTS)]
    return [(rig, autofocus(rig, rig, tolerance=tolerance)) for rig in rigs]


def assert_right_or_refused(kind, **changes):
    errors = [rig.error for rig, result in outcomes(kind, **changes) if result.locked]
    assert errors and max(errors) <= 2


class Ringing(Toy):
    """Each move overshoots by a fifth, and the swing halves and reverses with each frame."""

    swing = 0.0

    def move_to(self, position):
        self.swing += 0.2 * (position - self.at)
        super().move_to(position)

    def light(self):
        seen_at, self.swing = self.at + self.swing, -0.5 * self.swing
        return self.blur(self.scene, np.hypot(self.slope * (seen_at - self.focus), 1))


class Smeared(Toy):
    """The same smear is in every frame after the first two, until frame number `last`."""

    def light(self):
        return cv2.blur(super().light(), (9 if 2 < self.captures <= self.last else 1, 1))


class SecondMinimum(Toy):
    """The blur has another minimum, of 4 px, 110 units above focus."""

    def light(self):
        lobe_px = np.hypot(self.slope * (self.at - self.focus - 110), 4)
        return self.blur(self.scene, min(np.hypot(self.slope * self.error, 1), lobe_px))


class Deep(Toy):
    """Eight strips of the view have their foci spread evenly over 40 units."""

    def light(self):
        strips = zip(np.hsplit(self.scene, 8), np.linspace(-20, 20, 8), strict=True)
        defocus = self.at - self.focus
        return np.hstack([self.blur(s, np.hypot(self.slope * (defocus - d), 1)) for s, d in strips])


def test_a_ringing_lens_is_waited_for():
    assert [(r.locked, rig.error <= 2) for rig, r in outcomes(Ringing)] == [(True, True)] * 3


def test_a_dark_scene_lit_by_clipped_glints_locks_rightly_or_is_refused():
    scene = 0.05 * picture() + spots(np.random.default_rng(0), (256, 256), 12)
    assert scene.max() > 1
    assert_right_or_refused(Toy, scene=scene)


@pytest.mark.parametrize("last", [8, np.inf])
def test_smear_that_is_alike_near_focus_locks_rightly_or_is_refused(last):
    assert_right_or_refused(Smeared, last=last, slope=0.15)


def test_a_second_minimum_of_blur_is_passed_over_or_refused():
    assert_right_or_refused(SecondMinimum)


def test_a_deep_scene_locks_where_the_whole_region_is_sharp():
    def detail(rig, place):
        rig.move_to(place)
        return np.diff(rig.light(), axis=0).var()

    for rig, result in outcomes(Deep):
        assert result.locked
        best = max(detail(rig, place) for place in range(280, 321, 4))
        assert detail(rig, result.position) > 0.95 * best


def test_a_peak_too_flat_to_focus_on_has_its_own_reason():
    for rig, result in outcomes(Toy, tolerance=None, slope=0.01):
        assert (result.locked, result.reason) == (False, "peak_too_flat")
        assert result.failed_check in Check and "aperture" in result.message
        assert rig.at == result.start


@pytest.mark.parametrize("start", [0.0, 304.0, 512.0])
def test_a_recording_with_a_flat_top_locks_on_that_top(start):
    class Recorded(Toy):
        stops, resolution = tuple(np.arange(0.0, 513, 16)), 16.0

        def light(self):
            self.rng = np.random.default_rng(int(self.at))  # A stop always shows the same frame.
            return self.blur(self.scene, 1 + self.slope * max(self.error - 40, 0))

    rig = Recorded(start=start)
    result = autofocus(rig, rig)
    assert result.locked and rig.error <= 40 and rig.at in rig.stops
    assert result.frames < len(rig.stops)
