"""The conditions under which other autofocus routines fail, each from several starts."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks.conditions import CONDITIONS, trial
from focuslock import Prior, autofocus, load_defocus_model
from focuslock.sim import Lens, Motor, aerial_rig
from focuslock.sim.scenes import spots
from tests.search.faulty import Late
from tests.search.toy import Toy, gaussian, picture

STARTS = (5, 130, 260, 340, 500)
COLUMNS = np.arange(256)


def runs(kind=Toy, tolerance=2, **changes):
    for seed, start in enumerate(STARTS):
        rig = kind(**{"start": float(start), "seed": seed} | changes)
        yield rig, autofocus(rig, rig, tolerance=tolerance)


def assert_all_lock(kind=Toy, within=2, **changes):
    outcomes = [(str(result.reason), rig.error <= within) for rig, result in runs(kind, **changes)]
    assert outcomes == [("locked", True)] * len(STARTS)


@pytest.mark.parametrize("lens", ["wide", "narrow"])
@pytest.mark.parametrize("scene", ["chart", "texture", "sea", "sphere"])
def test_an_unknown_rig_locks_in_a_few_frames(lens, scene):
    rigs = [aerial_rig(seed, lens, scene) for seed in range(3)]
    results = [autofocus(rig.camera, rig.axis, tolerance=2) for rig in rigs]
    assert all(result.locked for result in results)
    assert max(abs(rig.error()) for rig in rigs) <= 2
    assert np.mean([result.frames for result in results]) <= (20 if scene == "sphere" else 10)


@pytest.mark.parametrize("condition", CONDITIONS)
def test_each_hard_condition_locks(condition):
    errors = []
    for seed in range(4):
        case = trial(seed, [condition], "texture")
        rig = case.rig
        assert autofocus(rig.camera, rig.axis, tolerance=2, backlash=rig.axis.motor.backlash).locked
        errors.append(abs(rig.error() - case.offset))
    # A lock is a statement of odds: a few in a hundred end just outside the tolerance.
    assert sorted(errors)[-2] <= 2
    assert max(errors) <= 3


@pytest.mark.parametrize(("dtype", "white"), [("u1", 255), ("u2", 4095), ("u2", 65535), ("f8", 1)])
def test_highlights_clipped_at_any_depth_lead_to_true_focus(dtype, white):
    scene = 0.6 * picture() + spots(np.random.default_rng(0), (256, 256), 6)
    assert_all_lock(scene=scene, dtype=dtype, white=white)


@pytest.mark.parametrize(
    "changes",
    [
        {"blur": gaussian, "slope": 0.1},
        {"scene": picture(size=64), "slope": 0.15},
        {"scene": np.tile(0.3 + 0.4 * (COLUMNS // 5 % 2), (256, 1)).astype(np.float32)},
        {"focus": 3.0},
        {"focus": 510.0},
    ],
    ids=["gaussian blur", "64 px", "a grating", "just inside one end", "and the other"],
)
def test_optics_and_scenes_unlike_the_simulators(changes):
    assert_all_lock(within=3, **changes)


@pytest.mark.parametrize("gap", [30, -70])
def test_a_side_lobe_is_passed_over_for_the_main_peak(gap):
    class TwoLayers(Toy):
        def light(self):
            other = self.blur(
                self.scene.T[::-1].copy(), self.slope * abs(self.at - self.focus - gap)
            )
            return 0.65 * super().light() + 0.35 * other

    assert_all_lock(TwoLayers, within=3, slope=0.6)


def test_hot_pixels_on_a_dim_scene_change_nothing():
    class Hot(Toy):
        def capture(self):
            frame = super().capture()
            frame.flat[np.random.default_rng(1).integers(0, frame.size, 65)] = 4095
            return frame

    assert_all_lock(Hot, scene=0.04 * picture(), noise=0.0005, dtype="u2", white=4095)


@pytest.mark.parametrize("black", [0, 0.1])
def test_a_step_in_gain_changes_nothing(black):
    class Gaining(Toy):
        def light(self):
            return black + super().light() * (0.7 if self.captures < 4 else 0.84)

    assert_all_lock(Gaining, slope=0.2)


@pytest.mark.parametrize(
    ("real", "stated"), [(8, 0), (8, 8), (0, 12), (20, 0), (0.15 * 512, 0), (60, 20), (10, 60)]
)
@pytest.mark.parametrize("lens", ["wide", "narrow"])
def test_backlash_stated_rightly_wrongly_or_not_at_all_locks(lens, real, stated):
    for seed in range(3):
        rig = aerial_rig(seed, lens, "texture", motor=Motor(backlash=real))
        result = autofocus(rig.camera, rig.axis, tolerance=2, backlash=stated)
        assert result.locked
        assert abs(rig.error()) <= (2 if real == stated else 3)


def test_a_motor_that_stops_two_steps_short_still_locks():
    rig = aerial_rig(1, start=50, motor=Motor(resolution=0.5, steps_short=2))
    result = autofocus(rig.camera, rig.axis, tolerance=2)
    assert result.locked and abs(rig.error()) <= 2
    assert result.position == rig.axis.position()


class LampGoesOff(Toy):
    def light(self):
        return 0.01 + super().light() * (self.captures == 1)


class Frozen(Toy):
    after = 1

    def capture(self):
        frame = super().capture()
        self.last = frame if self.captures <= self.after else self.last
        return self.last


@pytest.mark.parametrize(
    ("kind", "changes", "reason"),
    [
        (Toy, {"scene": np.full((128, 128), 0.4, np.float32)}, "no_texture"),
        (Toy, {"scene": np.full((128, 128), 0.4, np.float32), "noise": 0}, "no_texture"),
        (Toy, {"scene": np.full((128, 128), 0.01, np.float32)}, "too_dark"),
        (Toy, {"scene": np.full((128, 128), 3, np.float32)}, "saturated"),
        (LampGoesOff, {}, "too_dark"),
        (Frozen, {}, "frozen_camera"),
        (Frozen, {"after": 2}, "frozen_camera"),
        (Toy, {"slope": 0}, "lens_not_following"),
        (Toy, {"focus": 530.0}, "beyond_upper_limit"),
        (Toy, {"focus": -60.0}, "beyond_lower_limit"),
    ],
)
def test_a_rig_that_cannot_lock_says_why_and_goes_back(kind, changes, reason):
    outcomes = [(r.locked, str(r.reason), rig.at) for rig, r in runs(kind, **changes)]
    assert outcomes == [(False, reason, start) for start in STARTS]


@pytest.mark.parametrize("held", [1, 2, 4])
def test_a_camera_that_hands_out_old_frames_locks(held):
    assert_all_lock(Late, held=held)


@pytest.mark.parametrize("prior", [Prior(80, 2, 0.3), Prior(290, 1, 3.0), Prior(100, 1, 0.03)])
def test_a_wrong_prior_costs_frames_and_nothing_else(prior):
    rig = Toy()
    assert autofocus(rig, rig, tolerance=2, prior=prior).locked
    assert rig.error <= 2


@pytest.mark.parametrize("fault", ["none", "wrong sign", "no asymmetry"])
def test_the_cnn_steers_and_cannot_mislead(fault):
    model = shipped = load_defocus_model("aerial")
    if fault == "wrong sign":
        model = SimpleNamespace(
            defocus=lambda grey: -shipped.defocus(grey),
            **{
                name: getattr(shipped, name)
                for name in ("accepts", "manifest", "backend", "backend_reason")
            },
        )
    frames = []
    for seed in range(5):
        rig = aerial_rig(seed, Lens(0.15) if fault == "no asymmetry" else "wide")
        result = autofocus(rig.camera, rig.axis, tolerance=2, model=model)
        assert result.locked and abs(rig.error()) <= 2
        assert (result.inferences, result.backend) == (1, shipped.backend)
        frames.append(result.frames)
    assert np.mean(frames) <= (6 if fault == "none" else 10)


def test_a_model_is_not_used_on_frames_of_another_size():
    rig = aerial_rig(0)
    rig.view = replace(rig.view, shape=(256, 256))
    result = autofocus(rig.camera, rig.axis, model=load_defocus_model("aerial"))
    assert result.locked and result.inferences == 0


def test_a_start_near_focus_does_not_hide_unstated_backlash():
    rig = aerial_rig(8_000_117, "narrow", motor=Motor(backlash=8))
    assert autofocus(rig.camera, rig.axis, tolerance=2).locked
    assert abs(rig.error()) <= 2
