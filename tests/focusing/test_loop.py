"""What holds whatever the strategy: limits, errors, budgets, cancellation and the way back."""

import json
import threading

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from focuslock import FrameError, InputError, Prior, autofocus
from tests.search.toy import Toy, picture

NO_MODEL = ("predictive", "hill-climb", "cma", "scan")


@settings(derandomize=True, deadline=None, max_examples=40, phases=[Phase.generate])
@given(
    strategy=st.sampled_from(NO_MODEL),
    focus=st.floats(-100, 600),
    start=st.floats(0, 512),
    low=st.floats(0, 250),
    width=st.floats(40, 260),
    backlash=st.sampled_from([0, 8]),
)
def test_no_move_leaves_the_window_and_no_lock_is_false(
    strategy, focus, start, low, width, backlash
):
    rig = Toy(focus, start, scene=picture(size=96), slope=0.2, slack=backlash / 2)
    window = low, low + width
    result = autofocus(rig, rig, strategy, tolerance=3, window=window, backlash=backlash)
    assert all(window[0] <= command <= window[1] for command in rig.commands)
    assert (result.frames, result.moves, result.position) == (
        rig.captures,
        len(rig.commands),
        rig.at,
    )
    if result.locked:
        assert rig.error <= 9
    else:
        assert rig.at == np.clip(start, *window)


def test_an_axis_may_carry_its_own_window():
    rig = Toy(window=(50, 200))
    assert autofocus(rig, rig).reason == "beyond_upper_limit"
    assert max(rig.commands) <= 200


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"strategy": "magic"}, "unknown strategy"),
        ({"strategy": "hybrid"}, "needs a model"),
        ({"tolerance": 0}, "tolerance"),
        ({"tolerance": float("nan")}, "tolerance"),
        ({"backlash": -1}, "backlash"),
        ({"backlash": 400}, "backlash"),
        ({"window": (300, 200)}, "window"),
        ({"window": (-5, 200)}, "outside the limits"),
        ({"roi": (0, 0, 8, 8)}, "roi"),
        ({"roi": (0.5, 0, 64, 64)}, "whole numbers"),
        ({"roi": (200, 0, 64, 64)}, "outside the 256x256 frame"),
        ({"model": "aerial"}, "load_defocus_model"),
    ],
)
def test_a_bad_option_is_named_before_anything_moves(options, cause):
    rig = Toy()
    with pytest.raises(InputError, match=cause):
        autofocus(rig, rig, **options)
    assert not rig.commands


@pytest.mark.parametrize(
    ("bad", "error", "cause"),
    [
        (np.zeros((0, 0)), FrameError, "empty"),
        (np.full((256, 256), np.nan), FrameError, "NaN"),
        (np.zeros((128, 128), np.uint8), FrameError, "size changed"),
        (OSError("unplugged"), OSError, "unplugged"),
    ],
)
def test_a_camera_that_goes_wrong_leaves_the_axis_at_the_start(bad, error, cause):
    class Failing(Toy):
        def capture(self):
            if self.captures < 2:
                return super().capture()
            if isinstance(bad, OSError):
                raise bad
            return bad

    rig = Failing()
    with pytest.raises(error, match=cause):
        autofocus(rig, rig)
    assert rig.commands and rig.at == 100


def test_an_axis_that_faults_is_stopped_and_left_alone():
    class Vanishing(Toy):
        def move_to(self, position):
            super().move_to(position)
            raise OSError("the port vanished")

        def stop(self):
            self.commands.append("stop")

    rig = Vanishing()
    with pytest.raises(OSError, match="vanished"):
        autofocus(rig, rig)
    assert rig.commands[1:] == ["stop"]


def test_cancelling_in_mid_move_stops_the_motor():
    cancel, halted = threading.Event(), threading.Event()

    class Slow(Toy):
        def move_to(self, position):
            cancel.set()
            assert halted.wait(30)
            super().move_to((self.at + position) / 2)

        def stop(self):
            halted.set()

    rig = Slow()
    result = autofocus(rig, rig, cancel=cancel)
    assert (result.locked, result.reason, result.position) == (False, "cancelled", rig.at)
    assert len(rig.commands) == 1


def test_frames_are_scored_while_the_motor_moves():
    events = []

    class Background(Toy):
        def start_move(self, position):
            events.append("start")
            self.move_to(position)

        def wait(self):
            events.append("wait")

    rig = Background()
    assert autofocus(rig, rig, on_step=lambda step: events.append("scored")).locked
    # A repeated frame has no move, so the frame before it is scored at rest.
    moves = [events[index : index + 3] for index, event in enumerate(events) if event == "start"]
    assert len(moves) >= 3 and moves == [["start", "scored", "wait"]] * len(moves)


@pytest.mark.parametrize(
    ("budget", "reason"), [({"max_frames": 2}, "unconfirmed"), ({"timeout_s": 1e-9}, "timed_out")]
)
def test_a_spent_budget_is_no_lock(budget, reason):
    rig = Toy()
    result = autofocus(rig, rig, **budget)
    assert (result.locked, result.reason, rig.at) == (False, reason, 100)
    assert rig.captures <= 2


def test_a_motor_that_stalls_on_the_last_move_is_no_lock():
    healthy = Toy()
    assert autofocus(healthy, healthy, "cma", tolerance=2).locked

    class Stalling(Toy):
        def move_to(self, position):
            stalled = len(self.commands) >= len(healthy.commands) - 1
            super().move_to(self.focus - 20 if stalled else position)

    rig = Stalling()
    assert autofocus(rig, rig, "cma", tolerance=2).reason == "stopped_short"


def test_a_camera_may_reuse_one_huge_buffer():
    frame = np.zeros((6032, 8424), np.uint8)

    class Huge(Toy):
        def capture(self):
            frame[1000:1256, 2000:2256] = super().capture()
            return frame

    rig = Huge()
    assert autofocus(rig, rig, tolerance=2, roi=(2000, 1000, 256, 256)).locked
    assert rig.error <= 2


def test_the_result_is_json_and_tells_the_story():
    rig = Toy()
    result = autofocus(rig, rig, prior=Prior(290, 10))
    record = json.loads(json.dumps(result.to_dict()))
    assert record["reason"] == "locked" and len(record["trace"]) == record["frames"]
    assert result.uncertainty < result.tolerance < result.depth_of_field
    assert result.blur_per_unit == pytest.approx(rig.slope, rel=0.2)
