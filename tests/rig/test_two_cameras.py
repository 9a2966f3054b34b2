import pytest

from focuslock.errors import InputError
from focuslock.rig import open_rig
from tests.rig.rigs import config_of

PAIR = """
camera = {driver = "sim"}
axis = {driver = "sim", limits = [0, 4000]}
oblique.camera = {driver = "sim"}
oblique.axis = {driver = "sim", limits = [0, 4000]}
sim = {seed = 2, radius_um = 350, controller = "grbl"}
"""
GEOMETRY = "geometry = {horizontal_position = 2000, oblique_position = 2000, radius_um = 400}"


def test_both_cameras_lock_from_a_config(tmp_path):
    with open_rig(config_of(tmp_path, PAIR + GEOMETRY)) as rig:
        result = rig.focus(radius_um=350)
        assert result.locked
        for simulated, half in zip(
            rig.simulation, (result.horizontal, result.oblique), strict=True
        ):
            assert abs(simulated.error()) <= 3 * half.tolerance


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (PAIR, {}, "geometry: missing"),
        (PAIR + GEOMETRY, {"radius_um": -1}, "radius_um"),
        (PAIR + GEOMETRY, {"roi": (0, 0, 64, 64)}, "takes no roi"),
    ],
    ids=["geometry", "radius", "roi"],
)
def test_bad_input_is_refused_before_anything_moves(tmp_path, text, options, message):
    with open_rig(config_of(tmp_path, text)) as rig:
        before = [axis.position() for axis in rig.axes]
        with pytest.raises(InputError, match=message):
            rig.focus(**options)
        assert [axis.position() for axis in rig.axes] == before
