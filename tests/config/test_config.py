import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from focuslock.cli import main
from focuslock.cli.init import template
from focuslock.errors import InputError
from focuslock.rig import load_config
from tests.rig.rigs import GRBL, SIM, config_of, write

OBLIQUE = """
[oblique.camera]
driver = "v4l2"
device = 2
[oblique.axis]
driver = "grbl"
port = "/dev/ttyUSB0"
limits = [-10, -1]
"""
REFERENCE = "[geometry]\nhorizontal_position = -5\noblique_position = -5\nradius_um = 400\n"
CHART = '[chart]\nswitch_in = "M8"\nswitch_out = "M9"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GRBL + "backlsh = 0.1", r"axis.backlsh: unknown key; did you mean backlash\?"),
        (GRBL + "Backlash = 0.1", r"did you mean backlash\?"),
        (GRBL + "[focus]\ntolerance = 1", r"focus.tolerance: .* belongs in \[axis\]"),
        (GRBL + "version = 1", "belongs above the first table"),
        (GRBL.replace("[camera]", "[camra]"), r"camra: unknown key; did you mean camera\?"),
        (GRBL.replace("limits = [-10, -1]", ""), r"axis.limits: missing; write limits = \["),
        (GRBL.replace("[-10, -1]", "[-1, -10]"), "axis.limits: the first number must be below"),
        (GRBL.replace("[-10, -1]", "[-10]"), "axis.limits: wrong number of values"),
        (GRBL.replace("[-10, -1]", "[-10,5, -1]"), "axis.limits: wrong number of values"),
        (GRBL.replace("[-10, -1]", "[-inf, nan]"), "axis.limits: should be a finite number"),
        (GRBL.replace("[-10, -1]", "10"), "axis.limits: should be a list"),
        (GRBL.replace('"grbl"', '"gbrl"'), "axis.driver: 'gbrl' is unknown; use one of grbl"),
        (GRBL.replace('"grbl"', '"moonlite"'), "axis.limits: .* within 0 to 65535"),
        (GRBL.replace('port = "/dev/ttyUSB0"', ""), "axis.port: missing"),
        (GRBL + 'baud = "115200"', "axis.baud: should be a whole number.*without quotes"),
        (GRBL + "backlash = true", "axis.backlash: should be a number"),
        (GRBL + "backlash = -1", "axis.backlash: should be greater than or equal to 0"),
        (GRBL + "backlash = 8", "axis.backlash: it is over half the travel"),
        (GRBL + "backlash = 0,1", "line 9: .*decimals with a point"),
        (GRBL + "limits = [1, 2]", "line 9: this key is given twice"),
        (GRBL + "channel = Z", "line 9: .*put text in quotes"),
        (GRBL + 'channel = "Q"', "axis.channel: grbl has Z, X"),
        (GRBL + "window = [-20, -2]", "axis.window: it must lie inside the limits"),
        (GRBL + 'units = "ticks"', "axis.scale: give the mm of the controller in one unit"),
        (GRBL + "scale = 0", "axis.scale: .* not 0"),
        (GRBL + 'unknown_position = "yes"', "should be 'refuse', 'home' or 'trust'"),
        (GRBL + '[focus]\nstrategy = "best"', "focus.strategy: 'best' is unknown"),
        (GRBL + '[temperature]\ndriver = "hwmon"', "temperature.name: missing"),
        (GRBL + '[temperature]\ndriver = "controller"', "only marlin and moonlite"),
        (GRBL + '[chart]\nswitch_in = "M8"', "chart.switch_out: missing"),
        (GRBL + CHART.replace("M8", "M8\\nG0 Z9"), "chart.switch_in: should be one line"),
        (GRBL + CHART + "subject_distance_m = 9", "needs focal_length_mm"),
        (GRBL + OBLIQUE, "oblique.axis.channel: both axes are motor Z"),
        (GRBL + OBLIQUE + 'channel = "X"\nbaud = 9600', "oblique.axis.baud: it must equal"),
        (GRBL + REFERENCE, "geometry: it needs a second camera"),
        (GRBL.replace("[axis]", "roi = [0, 0, 8, 8]\n[axis]"), "camera.roi: .*32 px or more"),
        (GRBL.replace("[axis]", 'format = "H264"\n[axis]'), "camera.format: 'H264' is not"),
        (GRBL.replace("[axis]", "width = 640\n[axis]"), "camera.height: missing"),
        (SIM + 'port = "/dev/ttyUSB0"', "axis.port: the sim driver has no such setting"),
        ("version = 2\nnovelty = 1\n" + SIM, "version: 2 is newer"),
        ("", "camera: missing"),
        ("#" * 300_000, "over 256,000 characters"),
        ("a = " + "[" * 5000, "nested too deeply"),
    ],
    ids=lambda value: value[-40:],
)
def test_a_fault_is_one_line_with_the_key_and_the_fix(tmp_path, text, message):
    with pytest.raises(InputError, match=message) as caught:
        config_of(tmp_path, text)
    assert "\n" not in str(caught.value)


def test_unreadable_files_are_bad_input(tmp_path):
    (tmp_path / "wide.toml").write_text(GRBL, encoding="utf-16")
    for name, message in (("none.toml", "focuslock init"), ("wide.toml", "UTF-8"), ("", "read")):
        with pytest.raises(InputError, match=message):
            load_config(tmp_path / name)


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    clean = config_of(tmp_path, GRBL)
    assert (
        config_of(tmp_path, "\ufeff" + GRBL.replace("\n", " \r\n").replace("grbl", "GRBL")) == clean
    )


def test_units_set_the_scale_and_the_geometry(tmp_path):
    text = GRBL + 'units = "um"\n' + OBLIQUE + 'channel = "x"\n' + REFERENCE
    config = config_of(tmp_path, text)
    assert [axis.controller_per_unit for axis in config.axes] == [0.001, 1]
    geometry = config.pair_geometry()
    assert (geometry.horizontal_um_per_unit, geometry.oblique_um_per_unit) == (1, 1000)


def test_the_thin_lens_term_obeys_the_lens_equation(tmp_path):
    text = GRBL + CHART + "offset = 3\nfocal_length_mm = 200\num_per_unit = -5"
    chart = config_of(tmp_path, text).chart
    image_mm = 200 + (chart.scene_offset(80) - 3) * -5 / 1000
    assert 1 / 80_000 + 1 / image_mm == pytest.approx(1 / 200)
    assert chart.scene_offset(None) == chart.scene_offset(float("inf")) == 3
    for distance_m in (0.2, -1, float("nan")):
        with pytest.raises(InputError, match="not beyond the focal length"):
            chart.scene_offset(distance_m)


def test_init_writes_a_file_that_lacks_only_the_limits(tmp_path):
    assert main(["init", str(tmp_path)]) == 0
    with pytest.raises(InputError, match=r"rig.toml: axis.limits: missing[^.]*$"):
        load_config(tmp_path / "rig.toml")


def test_init_never_overwrites(tmp_path):
    path = write(tmp_path, "mine")
    assert main(["init", str(path)]) == 2
    assert path.read_text() == "mine"


def test_every_setting_in_the_template_is_valid(tmp_path):
    text = re.sub(r"(?m)^# +(?=\[|\w+ = )", "", template())
    one_camera, second_camera = text.split("# A second")
    assert config_of(tmp_path, one_camera).chart.focal_length_mm == 100
    assert config_of(tmp_path, GRBL + "#" + second_camera).pair_geometry().radius_um == 400


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    st.sampled_from(re.findall(r"(?m)^(?:# )?\w+ = .*$", template())),
    st.sampled_from(["0", "-1", "1e400", "9" * 400, '""', "[]", "[[1]]", "{}", "1979-05-27"])
    | st.text(max_size=8),
)
def test_any_value_is_accepted_or_named(tmp_path_factory, line, value):
    text = template().replace("# limits", "limits", 1)
    text = text.replace(line, f"{line.removeprefix('# ').split()[0]} = {value}", 1)
    try:
        config = config_of(tmp_path_factory.getbasetemp(), text)
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert config.axis.limits[0] < config.axis.limits[1]
