"""Each fault of the hostile benchmark, alone."""

import pytest

from benchmarks.hostile_rigs import FAULTS, UNFOCUSABLE, HostileRig, hostile_rig
from benchmarks.hostile_runs import WIDEST_TOLERANCE
from focuslock import autofocus

SEEDS = (100, 101)  # Only the even one states a tolerance.


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("fault", FAULTS)
def test_a_rig_with_one_fault_locks_on_focus(fault, seed):
    rig = hostile_rig(seed, [fault])
    result = autofocus(rig, rig, **rig.options)
    assert result.locked, result.message
    # Where the frames themselves scatter, a lock is a matter of odds and may be a little further.
    allowance = 1.25 if fault in ("vibration", "unsteady_air") else 1
    assert abs(rig.error()) <= allowance * min(result.tolerance, WIDEST_TOLERANCE * rig.tolerance)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("condition", ["phase_object", "only_brightness_changes"])
def test_a_rig_whose_sharpest_frame_is_not_focus_is_refused(condition, seed):
    UNFOCUSABLE[condition](rig := HostileRig(seed))
    result = autofocus(rig, rig, **rig.options)
    assert not result.locked and result.failed_check is not None
