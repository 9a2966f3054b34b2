"""`focuslock.Search` as a user's own loop sees it."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import focuslock
from focuslock import Search, Traits
from focuslock.errors import FrameError, InputError
from tests.search.driving import run
from tests.search.faulty import Late
from tests.search.toy import Toy, picture


def test_the_documented_loop_locks():
    axis = camera = Toy()
    limits, start = axis.limits, axis.position()

    search = focuslock.Search(limits, start, tolerance=2)
    while (position := search.ask()) is not None:
        axis.move_to(position)
        search.tell(camera.capture(), axis.position())

    assert search.result.locked and search.result.failed_check is None and axis.error <= 2
    assert (search.result.position, search.result.frames) == (axis.at, camera.captures)


def test_asking_twice_gives_the_same_and_changes_nothing():
    rig = Toy()
    search = Search(rig.limits, rig.at, tolerance=2)
    while (position := search.ask()) is not None:
        assert search.ask() == position and search.result is None
        rig.move_to(position)
        search.tell(rig.capture(), rig.at)
    assert search.ask() is None
    assert search.result.locked and search.result == run(Toy())


def test_a_frame_after_the_end_is_an_error():
    search, frame = Search((0, 512), 100, max_frames=1), Toy().capture()
    search.tell(frame, search.ask())
    with pytest.raises(InputError, match="has ended"):
        search.tell(frame, 100)


@pytest.mark.parametrize("position", [math.nan, math.inf, None])
def test_a_position_that_is_no_number_is_an_error_that_spoils_nothing(position):
    search, frame = Search((0, 512), 100), Toy().capture()
    with pytest.raises(InputError, match="position"):
        search.tell(frame, position)
    assert search.tell(frame, search.ask()).position == 100


def test_a_missing_frame_is_an_error():
    with pytest.raises(FrameError, match="needs a frame"):
        Search((0, 512), 100).tell(None, 100)


def test_a_run_up_needs_no_frame_and_ignores_one():
    def follow(gives_frames):
        rig, turns = Toy(start=450.0), 0
        search = Search(rig.limits, rig.at, tolerance=2, traits=Traits(run_up=40))
        while (position := search.ask()) is not None:
            rig.move_to(position)
            frame, wanted = rig.capture(), search.wants_frame
            used = search.tell(frame if wanted or gives_frames else None, rig.at)
            assert (used is not None) == wanted
            turns += not wanted
        assert turns and search.result.locked and rig.error <= 2
        assert search.result.frames == rig.captures - turns
        return search.result

    assert follow(gives_frames=True) == follow(gives_frames=False)


@pytest.mark.parametrize("most", [1, 3, 11])
@pytest.mark.parametrize(
    ("kind", "changes", "traits"),
    [(Toy, {"slope": 0}, None), (Late, {}, None), (Late, {"held": 4}, Traits(late_frames=4))],
    ids=["no focus", "late frames", "late frames that are known"],
)
def test_max_frames_binds(kind, changes, traits, most):
    result = run(rig := kind(**changes), max_frames=most, traits=traits)
    assert not result.locked
    assert result.frames == len(rig.commands) == most


@pytest.mark.parametrize(
    ("kind", "changes", "trait"), [(Late, {}, "late_frames"), (Toy, {"slack": 20}, "run_up")]
)
def test_traits_from_one_run_make_the_next_shorter(kind, changes, trait):
    first = run(kind(**changes))
    second = run(rig := kind(**changes), traits=first.traits)
    assert first.locked and getattr(first.traits, trait)
    assert second.locked and rig.error <= 2
    assert second.frames < first.frames


@pytest.mark.parametrize(
    ("kind", "changes", "traits"),
    [
        (Toy, {}, Traits(late_frames=4)),
        (Toy, {}, Traits(run_up=-80, scatter=0.5)),
        (Late, {"held": 3}, Traits(late_frames=1)),
        (Late, {"held": 1}, Traits(scatter=0.5)),
        (Toy, {"slack": 25}, Traits(run_up=5)),
        (Toy, {"slack": 25}, Traits(run_up=-5)),
    ],
    ids=lambda value: str(getattr(value, "__name__", value)),
)
def test_wrong_traits_cost_frames_and_nothing_else(kind, changes, traits):
    result = run(rig := kind(**changes), traits=traits)
    assert result.locked and rig.error <= 2
    assert result.frames > run(Toy()).frames


@settings(max_examples=20, deadline=None, derandomize=True, database=None)
@given(
    low=st.integers(0, 200),
    width=st.integers(60, 312),
    start=st.floats(0, 1),
    focus=st.floats(-0.3, 1.3),
    slope=st.floats(0.15, 0.6),
)
def test_any_search_stays_in_its_window_ends_and_locks_only_in_focus(
    low, width, start, focus, slope
):
    rig = Toy(low + focus * width, low + start * width, slope=slope, scene=picture(size=128))
    result = run(rig, window=(low, low + width))
    assert low <= min(rig.commands) and max(rig.commands) <= low + width
    assert result.locked or not 0.1 < focus < 0.9
    assert not result.locked or rig.error <= 6
