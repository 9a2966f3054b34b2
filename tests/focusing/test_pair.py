import math
from dataclasses import replace

import pytest

from focuslock import Geometry, InputError, focus_pair
from focuslock.sim import microassembly_rig


def focus(rig, radius_um=None, **options):
    halves = [(half.camera, half.axis) for half in (rig.horizontal, rig.oblique)]
    return focus_pair(*halves, rig.geometry, radius_um or rig.radius_um, **options)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"off_centre": 0.42, "radius_um": 300},
        {"radius_um": 760},
        {"shape": (900, 1280)},
        {"prior_error_um": 500},
    ],
    ids=["centred", "off centre", "overfilling", "a large frame", "focus outside the prior"],
)
@pytest.mark.parametrize("seed", [1, 2])
def test_both_cameras_lock_and_the_sphere_is_measured(seed, changes):
    rig = microassembly_rig(seed, **changes)
    pair = focus(rig)
    assert pair.locked and abs(rig.oblique.error()) <= 30
    assert pair.frames == pair.horizontal.frames + pair.oblique.frames <= 20
    assert math.hypot(pair.sphere.x_px - rig.outline.x, pair.sphere.y_px - rig.outline.y) <= 0.5
    assert pair.sphere.radius_um == pytest.approx(rig.radius_um, abs=2)


@pytest.mark.parametrize("seed", [8_000_015, 8_000_278])
def test_the_glints_of_a_small_ball_stay_out_of_the_fit(seed):
    rig = microassembly_rig(seed)
    assert focus(rig).locked and abs(rig.horizontal.error()) <= 30


def test_algorithm_1_is_cma_then_a_scan_of_the_prior():
    rig = microassembly_rig(1)
    pair = focus(rig, strategy="cma")
    assert (pair.horizontal.strategy, pair.oblique.strategy) == ("cma", "scan")
    assert sum(step.purpose == "scan" for step in pair.oblique.trace) == 11
    assert pair.locked and abs(rig.oblique.error()) <= 30


def test_the_search_widens_no_further_than_the_window():
    rig = microassembly_rig(1, prior_error_um=500)
    edge = rig.oblique.focus - 200
    pair = focus(rig, window=(None, (0, edge)))
    assert (pair.locked, pair.reason) == (False, "beyond_upper_limit")
    assert max(step.position for step in pair.oblique.trace) <= edge


def test_the_oblique_camera_stays_put_unless_the_horizontal_one_locks():
    rig = microassembly_rig(1)
    rig.horizontal.view = replace(rig.horizontal.view, light=0)
    rig.oblique.axis.move_to = lambda position: pytest.fail("the oblique axis moved")
    pair = focus(rig)
    assert (pair.locked, pair.reason, pair.oblique) == (False, "too_dark", None)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"radius_um": 9000}, "radius of 9000 um.*outside its travel"),
        ({"radius_um": -1}, "radius_um"),
        ({"strategy": "hybrid"}, "two cameras"),
        ({"window": (None, (5000, 6000))}, "window"),
    ],
)
def test_bad_input_is_refused_before_anything_moves(options, cause):
    rig = microassembly_rig(1)
    with pytest.raises(InputError, match=cause):
        focus(rig, **options)
    assert rig.horizontal.clock.monotonic() == 0


def test_the_prior_projects_both_displacements_onto_the_oblique_axis():
    geometry = Geometry(
        10, 20, 400, oblique_direction=(3, 0, 4), horizontal_um_per_unit=100, oblique_um_per_unit=10
    )
    assert geometry.oblique_prior(12, 450) == pytest.approx(20 + (200 * 0.6 + 50 * 0.8) / 10)
    with pytest.raises(InputError, match="oblique_direction"):
        replace(geometry, oblique_direction=(0, 0, 0))
