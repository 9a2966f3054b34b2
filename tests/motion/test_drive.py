import threading
from itertools import accumulate

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from focuslock.motion.cancelling import Cancelled
from focuslock.motion.drive import Drive
from focuslock.sim import VirtualClock
from tests.motion.axes import recorded, sim_axis


def test_a_known_backlash_costs_no_extra_move():
    axis = sim_axis(backlash=8)
    drive, targets = Drive(axis, backlash=8), recorded(axis)
    drive.read()
    for position in (340, 341, 339, 100, 100, 400):
        drive.move_lens(position)
        assert (axis.lens_position(), drive.position) == pytest.approx((position, position))
    assert targets == pytest.approx([344, 345, 335, 96, 404])
    assert drive.moves == 5


@pytest.mark.parametrize("heading", [1, -1])
@pytest.mark.parametrize("backlash", [0, 5, 16])
def test_one_way_moves_are_right_for_any_smaller_backlash(backlash, heading):
    axis = sim_axis(backlash=backlash)
    drive = Drive(axis)
    for target in (300, 301, 299, 100, 400, 17):
        drive.move_axis(target, run_up=16 * heading)
        assert axis.lens_position() == pytest.approx(target - heading * backlash / 2)
    axis.move_to(190 + 10 * heading)
    axis.move_to(190)
    drive.move_axis(190, run_up=16 * heading)
    assert axis.lens_position() == pytest.approx(190 - heading * backlash / 2)


def test_arrivals_in_one_direction_share_a_run_up_inside_the_window():
    axis = sim_axis()
    drive, targets = Drive(axis, (95, 400)), recorded(axis)
    for target in (100, 102, 104, 500):
        drive.move_axis(target, run_up=16)
    assert targets == [95, 100, 102, 104, 400]


@settings(derandomize=True, deadline=None)
@given(
    backlash=st.integers(0, 16),
    first=st.sampled_from([250, 350]),
    steps=st.lists(st.integers(-12, 12), max_size=6),
    offsets=st.lists(st.integers(-40, 40), min_size=1, max_size=3),
)
def test_an_unchecked_move_is_right_whatever_the_backlash_is_now(backlash, first, steps, offsets):
    axis = sim_axis(backlash=backlash)
    drive = Drive(axis, backlash=8, margin=8)
    drive.read()
    for position in accumulate(steps, initial=first):
        drive.move_lens(position)
    before, approach = axis.lens_position(), drive.approach()
    for offset in offsets:
        drive.place_lens(position + offset, approach)
        assert axis.lens_position() == pytest.approx(before + offset)
        assert drive.position == pytest.approx(position + offset)


def test_an_approach_is_called_for_only_by_a_margin_or_a_search():
    drive = Drive(sim_axis(), backlash=8)
    drive.read()
    drive.move_lens(200)
    assert (drive.approach(), drive.approach(-20)) == ((), (24, -4))


def test_the_lens_settles_after_an_arrival_and_not_after_its_run_up():
    clock = VirtualClock()
    drive = Drive(sim_axis(), settle_s=0.25, clock=clock)
    drive.move_axis(100, run_up=16)
    drive.move_lens(100)
    drive.move_lens(50, settle=False)
    assert (drive.moves, clock.monotonic()) == (3, 0.25)


def test_a_stop_during_the_run_up_ends_the_move(monkeypatch):
    axis = sim_axis()
    drive, move_to = Drive(axis), axis.move_to
    monkeypatch.setattr(axis, "move_to", lambda to: (move_to(to), drive.stop()))
    drive.move_axis(100, run_up=16)
    assert axis.position() == 84


def test_no_move_begins_after_a_cancel(monkeypatch):
    axis, cancel = sim_axis(), threading.Event()
    drive, move_to = Drive(axis), axis.move_to
    monkeypatch.setattr(axis, "move_to", lambda to: (move_to(to), cancel.set()))
    with pytest.raises(Cancelled):
        drive.move_axis(100, cancel, run_up=16)
    for move in (drive.move_axis, drive.move_lens):
        with pytest.raises(Cancelled):
            move(200, cancel)
    assert (axis.position(), drive.reading, drive.moves) == (84, 84, 1)


def test_a_reading_that_is_no_number_is_a_fault():
    with pytest.raises(OSError, match="nan"):
        Drive(sim_axis(start=float("nan"))).read()
