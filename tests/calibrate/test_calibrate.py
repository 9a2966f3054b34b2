import json

import pytest

from focuslock.cli import main
from focuslock.errors import InputError
from focuslock.rig import load_config, open_rig
from focuslock.rig.calibration import load_calibration
from focuslock.sim import Motor, aerial_rig, microassembly_rig
from tests.report.test_pages import MARKUP, Page
from tests.rig.rigs import SIM, write

RIG = f"name = '{MARKUP}'\n[sim]\nfocus = 300\nstart = 40\n{SIM}"


def with_backlash(monkeypatch, backlash):
    def make(*args, **options):
        return aerial_rig(*args, **options, motor=Motor(backlash=backlash))

    monkeypatch.setattr("focuslock.rig.simulation.aerial_rig", make)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """The folder of a rig with a backlash of 14, calibrated."""
    folder = tmp_path_factory.mktemp("rig")
    with pytest.MonkeyPatch.context() as monkeypatch:
        with_backlash(monkeypatch, 14)
        options = ["--config", str(write(folder, RIG)), "--report", str(folder / "page.html")]
        assert main(["calibrate", *options]) == 0
    return folder


def copy_of(saved, folder, text=RIG):
    (folder / "rig.calibration.json").write_bytes((saved / "rig.calibration.json").read_bytes())
    return load_config(write(folder, text))


def test_the_report_shows_the_figures_and_a_name_as_text(saved):
    page, found = Page(saved / "page.html"), load_calibration(load_config(saved / "rig.toml"))
    assert page.is_inert()
    assert f"Calibration of {MARKUP}" in page.text
    assert f"Backlash{found.axes[0].backlash:.3g}" in page.text


@pytest.mark.parametrize(
    ("backlash", "change", "most_frames"),
    [
        (14, "", 6),
        (0, "", 60),
        (24, "", 60),
        (14, 'focus = 90\nlens = "narrow"\nscene = "sea"', 9),
    ],
)
def test_focus_is_quick_with_it_and_right_once_it_is_out_of_date(
    saved, tmp_path, monkeypatch, backlash, change, most_frames
):
    with_backlash(monkeypatch, backlash)
    config = copy_of(saved, tmp_path, RIG.replace("focus = 300", change or "focus = 300"))
    with open_rig(config) as rig:
        result = rig.focus()
        assert result.locked
        assert abs(rig.simulation[0].error()) <= 2
        assert result.frames <= most_frames


def test_other_limits_set_it_aside(saved, tmp_path, caplog):
    assert load_calibration(copy_of(saved, tmp_path, RIG.replace("512", "500"))) is None
    assert "axis.limits has changed" in caplog.text


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 2', '"version": 3', "version 3 is newer"),
        ('"stale_frames": 0', '"stale_frames": -1', "stale_frames"),
        ("}", "", "not JSON"),
    ],
)
def test_a_bad_file_is_refused_and_calibrating_replaces_it(saved, tmp_path, old, new, cause):
    config, path = copy_of(saved, tmp_path), tmp_path / "rig.calibration.json"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        load_calibration(config)
    assert main(["calibrate", "--config", str(config.path)]) == 0
    assert load_calibration(config).axes[0].backlash == 0


def test_a_failure_keeps_the_old_file_and_says_why(saved, tmp_path, capsys):
    config = copy_of(saved, tmp_path, RIG + "window = [0, 200]")
    before, page = load_calibration(config), tmp_path / "page.html"
    assert main(["calibrate", "--config", str(config.path), "--report", str(page)]) == 1
    assert "beyond the upper end" in capsys.readouterr().out
    assert "beyond the upper end" in Page(page).text
    assert load_calibration(config) == before


def test_the_simulator_saves_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["calibrate", "--sim", "aerial", "--lens", "narrow", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["axes"][0]["blur_per_unit"] == pytest.approx(0.9, rel=0.05)
    assert (printed["saved"], list(tmp_path.iterdir())) == (None, [])


def test_two_cameras_record_the_reference_pair(tmp_path):
    devices = SIM.replace("512", "4000").replace("tolerance = 2", "")
    text = "[sim]\nseed = 1\nradius_um = 350\n" + devices + devices.replace("\n[", "\n[oblique.")
    options = ["calibrate", "--config", str(write(tmp_path, text))]
    assert main(options) == 2
    assert main([*options, "--radius-um", "350", "--report", str(tmp_path / "page.html")]) == 0
    assert "Reference pair" in Page(tmp_path / "page.html").text
    truth = microassembly_rig(1, 350)
    with open_rig(load_config(tmp_path / "rig.toml")) as rig:
        geometry = rig.config.pair_geometry()
        assert geometry.horizontal_position == pytest.approx(truth.horizontal.focus, abs=40)
        assert geometry.oblique_position == pytest.approx(truth.oblique.focus, abs=20)
        assert rig.focus().locked
