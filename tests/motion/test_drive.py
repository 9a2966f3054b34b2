import threading

import pytest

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


@pytest.mark.parametrize("backlash", [0, 8, 14])
@pytest.mark.parametrize("last", [250, 350])
@pytest.mark.parametrize("offset", [-3, 3])
def test_an_unchecked_move_is_right_although_the_backlash_has_changed(backlash, last, offset):
    axis = sim_axis(backlash=backlash)
    drive = Drive(axis, backlash=8, margin=8)
    drive.read()
    drive.move_lens(last)
    before = axis.lens_position()
    drive.place_lens(last + offset, drive.run_up())
    assert axis.lens_position() - before == pytest.approx(offset)


def test_a_run_up_is_called_for_only_by_a_margin_or_a_search():
    drive = Drive(sim_axis(), backlash=8)
    assert (drive.run_up(), drive.run_up(-20)) == (0, -28)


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
