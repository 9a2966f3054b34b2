"""When the supervisor moves the lens, and when it leaves it alone."""

import math
from dataclasses import replace
from itertools import groupby

import pytest

from focuslock.errors import InputError
from tests.rig.rigs import calibrated, config_of, delay
from tests.service.harness import RIG, supervised

PAIR = """
[camera]
driver = "sim"
[axis]
driver = "sim"
limits = [0, 4000]
[oblique.camera]
driver = "sim"
[oblique.axis]
driver = "sim"
limits = [0, 4000]
[geometry]
horizontal_position = 2000
oblique_position = 2000
radius_um = 400
[temperature]
driver = "sim"
[service]
"""
INTERLOCK = '[service.interlock]\ndriver = "file"\npath = "door"\n'


def darken(harness, light=0.0):
    harness.sim.view = replace(harness.sim.view, light=light)


def test_it_locks_at_its_start_and_then_rests(tmp_path):
    with supervised(tmp_path) as harness:
        assert not harness.status["locked"]
        assert harness.run_for(600) == ["start"]
        assert abs(harness.sim.error()) < 2
        assert harness.status["locked"]
        assert harness.status["last_lock"]["temperature_c"] == 20


def test_the_timer(tmp_path):
    with supervised(tmp_path, RIG + "every_s = 100\nat_start = false") as harness:
        assert harness.run_for(250) == ["timer", "timer"]


def test_drift_keeps_to_the_least_interval(tmp_path):
    with supervised(tmp_path, RIG + "min_interval_s = 60") as harness:
        harness.run_for(1)
        harness.warm(20, over_s=150)
        assert harness.run_for(150) == ["drift", "drift"]


def test_a_sensor_that_flickers_about_the_threshold_causes_one_refocus(tmp_path):
    with supervised(tmp_path, RIG + "drift_c = 2\nmin_interval_s = 0") as harness:
        harness.run_for(1)
        harness.readings += ([21.5] * 3 + [22.0] * 3) * 50
        assert harness.run_for(290) == ["drift"]


@pytest.mark.parametrize(
    "readings",
    [
        [math.nan] * 30,
        [FileNotFoundError("temp1_input")] * 30,
        [85.0],
        [85.0] * 30,
        [-127.0],
        [40.0],
    ],
    ids=["nan", "missing", "85", "stuck at 85", "-127", "spike"],
)
def test_a_bad_reading_is_shown_and_causes_no_refocus(tmp_path, readings):
    with supervised(tmp_path, RIG + "min_interval_s = 0") as harness:
        harness.run_for(1.5)
        harness.readings += readings
        assert harness.run_for(len(readings) - 0.01) == []
        assert harness.status["sensor_fault"]
        assert harness.run_for(60) == []
        assert harness.status["sensor_fault"] is None
        assert harness.status["last_sensor_fault"]
        assert harness.status["temperature_c"] == 20


def test_a_real_jump_of_temperature_is_believed_once_it_lasts(tmp_path):
    with supervised(tmp_path, RIG + "drift_c = 2") as harness:
        harness.run_for(30)
        harness.warm(12, over_s=0.1)
        assert harness.run_for(60) == ["drift"]
        assert abs(harness.sim.error()) < 2


def test_a_lock_made_without_the_sensor_is_renewed_when_it_returns(tmp_path):
    with supervised(tmp_path) as harness:
        harness.readings += [math.nan] * 60
        assert harness.run_for(50) == ["start"]
        assert harness.run_for(100) == ["drift"]


def test_a_run_that_outlasts_the_last_reading_still_has_a_temperature(tmp_path):
    with supervised(tmp_path) as harness:
        harness.sim.axis.motor = replace(harness.sim.axis.motor, move_s=10)
        assert harness.run_for(300) == ["start"]


def test_a_move_by_hand_leaves_the_temperature_reference(tmp_path):
    with supervised(tmp_path, RIG + "drift_c = 4\nunits_per_c = 1.5\ncompensate = true") as harness:
        harness.run_for(30)
        lock = harness.status["last_lock"]
        harness.sim.axis.move_to(100)
        harness.warm(3, over_s=30)
        assert harness.run_for(60) == []
        assert (harness.status["locked"], harness.status["last_lock"]) == (False, lock)
        harness.warm(1.5, over_s=10)
        assert harness.run_for(30) == ["drift"]
        assert abs(harness.supervisor.past_run()["result"]["trace"][0]["position"] - 306) < 100
        assert abs(harness.sim.error()) < 2


def test_a_slope_set_at_twice_the_truth_is_corrected_and_kept(tmp_path):
    with supervised(tmp_path, RIG + "units_per_c = 3") as harness:
        harness.run_for(1)
        harness.warm(-20, over_s=1200, lag_s=300)
        harness.run_for(2400)
        assert all(run["locked"] for run in harness.supervisor.history())
        thermal = harness.status["thermal"]
        assert thermal["learnt"]
        assert thermal["units_per_c"] == pytest.approx(1.5, rel=0.15)
    with supervised(tmp_path, RIG + "units_per_c = 3") as harness:
        assert harness.status["thermal"] == thermal


def test_compensation_has_a_dead_band_and_a_cap(tmp_path):
    keys = (
        "compensate = true\nunits_per_c = 1.5\ndead_band = 2\nmax_correction = 7\non_drift = false"
    )
    with supervised(tmp_path, RIG + keys) as harness:
        harness.run_for(1)
        lock = harness.status["last_lock"]
        harness.warm(1, over_s=10)
        assert harness.run_for(30) == []
        harness.warm(20, over_s=400)
        assert harness.run_for(400) == ["compensation"] * 3
        assert 5 < harness.sim.axis.position() - lock["positions"][0] <= 7.05
        assert (harness.status["locked"], harness.status["last_lock"]) == (False, lock)


def test_tracking_rests_on_a_noisy_scene_and_refocuses_once_after_a_step(tmp_path):
    with supervised(tmp_path, RIG + "tracking = true\nmin_interval_s = 0") as harness:
        harness.sim.view = replace(harness.sim.view, light=0.05, flicker=0.05, shake_px=2)
        assert harness.run_for(40) == ["start"]
        harness.sim.focus += 40
        assert harness.run_for(1.5) == []
        assert harness.run_for(25) == ["tracking"]
        assert abs(harness.sim.error()) < 2


@pytest.mark.parametrize("backlash", [0, 8])
def test_a_failed_run_goes_back_to_the_last_lock_and_backs_off(tmp_path, backlash):
    text = RIG.replace("tolerance = 2", f"tolerance = 2\nbacklash = {backlash}")
    with supervised(tmp_path, text + "[focus]\nmax_frames = 10") as harness:
        harness.sim.axis.motor = replace(harness.sim.axis.motor, backlash=backlash)
        harness.run_for(1)
        good = harness.sim.error()
        harness.sim.axis.move_to(450)
        darken(harness)
        answer = harness.supervisor.trigger()
        assert harness.run_for(25) == ["request", "retry", "retry"]
        assert answer.result(0)["reason"] == harness.status["last_failure"]["reason"] == "too_dark"
        assert harness.sim.error() == pytest.approx(good, abs=0.5)
        assert not harness.status["locked"]
        assert 10 < harness.status["retry_in_s"] <= 20
        darken(harness, 1.0)
        assert harness.run_for(100) == ["retry"]
        assert harness.status["locked"]


def test_the_status_names_the_check_that_failed(tmp_path):
    with supervised(tmp_path) as harness:
        harness.sim.axis.motor = replace(harness.sim.axis.motor, coupled=False)
        harness.run_for(0.1)
        failure, run = harness.status["last_failure"], harness.supervisor.past_run()
    assert failure["failed_check"] == run["failed_check"] == "it_is_blur"
    assert "it_is_blur" in failure["message"]


def test_what_a_rig_has_shown_is_kept_until_it_is_calibrated_again(tmp_path):
    def first_run():
        with supervised(tmp_path) as harness:
            delay(harness.sim.camera, 2)
            harness.run_for(0.1)
            return harness.supervisor.past_run()["result"]

    def frames_before_moving_on(run):
        return len(list(next(groupby(step["position"] for step in run["trace"]))[1]))

    first, second = first_run(), first_run()
    assert first["traits"]["late_frames"] == second["traits"]["late_frames"] == 2
    assert (frames_before_moving_on(first), frames_before_moving_on(second)) == (1, 3)
    assert second["frames"] < first["frames"]
    calibrated(config_of(tmp_path, RIG))
    assert frames_before_moving_on(first_run()) == 1


@pytest.mark.parametrize("backlash", [0, 8, 14])
def test_corrections_are_right_although_a_calibrated_backlash_has_changed(tmp_path, backlash):
    text = RIG + "compensate = true\nunits_per_c = 1.5\ndead_band = 2\non_drift = false"
    calibrated(config_of(tmp_path, text), backlash=8)
    with supervised(tmp_path, text) as harness:
        axis = harness.sim.axis
        axis.motor = replace(axis.motor, backlash=backlash)
        harness.run_for(1)
        locked_at = axis.lens_position()
        for by_c in (2, -4):
            harness.warm(by_c, over_s=10)
            assert set(harness.run_for(60)) == {"compensation"}
            correction = harness.status["thermal"]["correction"]
            assert axis.lens_position() - locked_at == pytest.approx(correction, abs=0.4)


def test_a_refocus_that_falls_due_in_a_hold_happens_afterwards(tmp_path):
    with supervised(tmp_path, RIG + "drift_c = 2") as harness:
        harness.run_for(1)
        harness.supervisor.hold(100, "a")
        harness.supervisor.hold(500, "b")
        harness.warm(10, over_s=30)
        assert harness.run_for(90) == []
        assert not harness.status["locked"]
        assert harness.supervisor.release("b")
        assert harness.run_for(8) == []
        assert harness.run_for(10) == ["drift"]
        assert not harness.supervisor.release("a")


def test_a_hold_outlasts_a_restart(tmp_path):
    with supervised(tmp_path) as harness:
        harness.supervisor.hold(100)
    with supervised(tmp_path) as harness:
        assert harness.run_for(60) == []
        assert harness.run_for(60) == ["start"]


def test_later_runs_keep_to_the_subject_that_was_asked_for(tmp_path):
    with supervised(tmp_path, RIG + "at_start = false\nevery_s = 50") as harness:
        first, second = (harness.supervisor.trigger(roi=[64, 64, 256, 256]) for _ in range(2))
        assert harness.run_for(60) == ["request", "timer"]
        assert first.result(0) is second.result(0)
        assert harness.supervisor.past_run()["target"]["roi"] == [64, 64, 256, 256]


def test_a_bad_request_leaves_the_lock_standing(tmp_path):
    with supervised(tmp_path) as harness:
        harness.run_for(1)
        with pytest.raises(InputError, match="two-camera"):
            harness.supervisor.trigger(radius_um=400)
        answer = harness.supervisor.trigger(roi=[400, 400, 200, 200])
        assert harness.run_for(60) == ["request"]
        assert isinstance(answer.exception(0), InputError)
        assert harness.status["locked"]


def test_two_cameras_move_only_when_asked(tmp_path):
    with supervised(tmp_path, PAIR) as harness:
        harness.warm(10, over_s=10, units_per_c=0)
        assert harness.run_for(60) == []
        answer = harness.supervisor.trigger(radius_um=400)
        assert harness.run_for(5) == ["request"]
        assert answer.result(0)["locked"]
        assert len(harness.status["positions"]) == 2
        harness.warm(10, over_s=10, units_per_c=0)
        assert harness.run_for(600) == []


def test_no_move_is_made_unless_the_interlock_allows_it(tmp_path):
    with supervised(tmp_path, RIG + INTERLOCK) as harness:
        assert harness.run_for(10) == []
        assert "cannot be read" in harness.status["interlock"]
        (tmp_path / "door").write_text("0\n")
        answer = harness.supervisor.trigger()
        assert harness.run_for(10) == []
        assert "forbids" in str(answer.exception(0))
        assert harness.sim.axis.position() == 200
        (tmp_path / "door").write_text("1\n")
        assert harness.run_for(10) == ["start"]


def test_a_run_that_the_interlock_cancels_is_never_stored_as_focus(tmp_path):
    (door := tmp_path / "door").write_text("1")
    with supervised(tmp_path, RIG + INTERLOCK) as harness:
        harness.run_for(1)
        lock, axis, moves = harness.status["last_lock"], harness.sim.axis, []
        move_to = axis.move_to
        axis.move_to = lambda to: (moves.append(to), door.write_text("0"), move_to(to))
        answer = harness.supervisor.trigger()
        assert harness.run_for(60) == ["request"]
        assert (answer.result(0)["reason"], len(moves)) == ("cancelled", 1)
        assert not harness.status["locked"]
    with supervised(tmp_path, RIG + INTERLOCK) as harness:
        assert harness.status["last_lock"] == lock


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("tracking = true\nshare_camera = true", "service.tracking"),
        ("evry_s = 5", "did you mean every_s"),
        ('[service.interlock]\ndriver = "file"', "service.interlock.path: missing"),
    ],
)
def test_a_bad_table_names_its_key(tmp_path, keys, cause):
    with pytest.raises(InputError, match=cause):
        config_of(tmp_path, RIG + keys)
