"""The hostile rigs repeat with their seed, and the focus that they report is the true one."""

import math

import numpy as np
import pytest

from benchmarks.hostile_rigs import FAULTS, UNFOCUSABLE, HostileRig, hostile_rig, unfocusable_rig
from benchmarks.hostile_runs import Verdict, false_seeds, tally
from focuslock import sharpness


def some_frames(rig: HostileRig) -> np.ndarray:
    frames = []
    for position in np.linspace(*rig.options.get("window", rig.limits), 6):
        rig.move_to(position)
        frames.append(rig.capture())
    return np.array(frames)


def sharpness_at(rig: HostileRig, error: float) -> float:
    """Close in on `error` by the truth, wait for lens and camera, and score the best frame."""
    for _ in range(200):
        rig.move_to(min(max(rig.position() + error - rig.error(), rig.limits[0]), rig.limits[1]))
    assert rig.error() == pytest.approx(error, abs=0.01)
    frames = [rig.capture() for _ in range(16)][8:]
    return max(sharpness(frame) / frame.mean() ** 2 for frame in frames)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_seed_repeats_and_its_fault_shows(fault: str) -> None:
    frames = some_frames(hostile_rig(3, [fault]))
    assert np.array_equal(frames, some_frames(hostile_rig(3, [fault])))
    assert not np.array_equal(frames, some_frames(hostile_rig(4, [fault])))
    assert not np.array_equal(frames, some_frames(hostile_rig(3, [])))


@pytest.mark.parametrize(("seed", "fault"), list(enumerate(FAULTS)))
def test_the_frame_at_rest_at_true_focus_is_the_sharpest(seed: int, fault: str) -> None:
    rig = hostile_rig(seed, [fault])
    below, at, above = (sharpness_at(rig, step * rig.tolerance) for step in (-4, 0, 4))
    assert at > max(below, above)


@pytest.mark.parametrize("fault", ["surfaces_side_by_side", "surfaces_overlaid"])
@pytest.mark.parametrize("seed", range(3))
def test_the_main_surface_is_the_sharper(seed: int, fault: str) -> None:
    rig = hostile_rig(seed, [fault])
    peak = sharpness(rig.view(0))
    assert peak > max(sharpness(rig.view(side * rig.tolerance / 2)) for side in (-1, 1))
    far = np.arange(8, 180 * rig.lens.blur_per_unit, 1.5) / rig.lens.blur_per_unit
    assert max(sharpness(rig.view(defocus)) for defocus in [*far, *-far]) < 0.85 * peak


def test_one_upward_sweep_passes_focus_on_every_rig() -> None:
    for seed in range(200):
        rig = hostile_rig(seed)
        assert len(rig.faults) in (1, 2)
        assert ("tolerance" in rig.options) == (seed % 2 == 0)
        low, high = rig.options.get("window", rig.limits)
        assert low <= rig.position() <= high
        rig.move_to(low)
        assert rig.error() < -4 * rig.tolerance
        rig.move_to(high)
        assert rig.error() > 4 * rig.tolerance


def test_an_unknown_fault_is_refused() -> None:
    with pytest.raises(ValueError, match="unknown faults"):
        hostile_rig(0, ["gremlins"])


@pytest.mark.parametrize("seed", range(len(UNFOCUSABLE)))
def test_unfocusable_rigs_repeat_and_know_whether_they_have_a_focus(seed: int) -> None:
    rig = unfocusable_rig(seed)
    assert np.array_equal(some_frames(rig), some_frames(unfocusable_rig(seed)))
    no_focus = rig.faults[0] in ("only_brightness_changes", "static_marks_only")
    assert math.isinf(rig.error()) == no_focus


def test_a_phase_object_reverses_and_nearly_vanishes_at_focus() -> None:
    rig = unfocusable_rig(list(UNFOCUSABLE).index("phase_object"))
    below, at, above = (rig.view(blur_px / rig.lens.blur_per_unit) for blur_px in (-6, 0, 6))
    assert np.corrcoef(below.ravel(), above.ravel())[0, 1] < -0.5
    assert sharpness(at) < 0.2 * min(sharpness(below), sharpness(above))


def test_verdicts_are_counted_by_their_distance_in_tolerances() -> None:
    misses = (1, 3, 3.1, math.inf, None)
    verdicts = [Verdict(seed, ("dust",), 5, miss) for seed, miss in enumerate(misses)]
    row = tally(verdicts)
    assert [row[key] for key in ("right %", "near", "false locks", "refused")] == [20, 1, 2, 1]
    assert false_seeds(verdicts) == "Seeds of false locks: 2 (dust), 3 (dust)."
