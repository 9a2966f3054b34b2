import json
import subprocess
import sys

import cv2
import pytest

from focuslock.cli import main
from focuslock.sim.microassembly import drawn_radius_um, microassembly_rig
from tests.search.toy import Toy


def focus(capsys, *words):
    try:
        status = main(["focus", *map(str, words)])
    except SystemExit as stop:
        status = stop.code
    return status, *capsys.readouterr()


def stack(folder, **changes):
    rig = Toy(**changes)
    for index, rig.at in enumerate(range(0, 500, 20)):
        cv2.imwrite(str(folder / f"{index:03}.png"), rig.capture())
    rows = [f"{index:03}.png,{20 * index}" for index in range(25)]
    (folder / "positions.csv").write_text("\n".join(["file,position", *rows]))
    return folder


def test_the_demo_prints_each_frame_and_the_lock(capsys, tmp_path):
    report = tmp_path / "run.html"
    status, out, _ = focus(capsys, "--sim", "aerial", "--controller", "grbl", "--report", report)
    assert status == 0 and "Locked at 14" in out and out.count("SMSG") >= 3
    assert "<svg" in report.read_text()


def test_two_cameras_print_one_object(capsys):
    status, out, _ = focus(capsys, "--sim", "microassembly", "--radius", 350, "--json")
    record = json.loads(out)
    assert status == 0 and record["locked"] and len(record["position"]) == 2
    assert record["sphere"]["radius_um"] == pytest.approx(350, abs=2)


@pytest.mark.parametrize("start", [0, 300, 480])
def test_a_replay_locks_on_its_sharpest_frame(capsys, tmp_path, start):
    status, out, _ = focus(capsys, "--replay", stack(tmp_path), "--start", start, "--json")
    assert (status, json.loads(out)["position"]) == (0, 300)


def test_no_lock_is_status_1_with_the_reason(capsys, tmp_path):
    status, out, _ = focus(capsys, "--replay", stack(tmp_path, slope=0))
    assert status == 1 and "lens_not_following" in out and "not following the motor" in out


def test_the_failed_check_is_in_the_json_and_the_text(capsys, tmp_path):
    words = "--replay", stack(tmp_path, slope=0)
    record = json.loads(focus(capsys, *words, "--json")[1])
    assert record["failed_check"] == "it_is_blur"
    assert "it_is_blur" in record["message"] and record["message"] in focus(capsys, *words)[1]


def test_the_simulated_ball_has_the_radius_that_its_seed_draws(capsys):
    record = json.loads(focus(capsys, "--sim", "microassembly", "--seed", 1, "--json")[1])
    assert drawn_radius_um(1) == microassembly_rig(1).radius_um
    assert record["sphere"]["radius_um"] == pytest.approx(drawn_radius_um(1), abs=2)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "one of the arguments"),
        ("--sim aerial --start 600", "outside the travel"),
        ("--sim aerial --start nan", "outside the travel"),
        ("--sim aerial --seed -1", "--seed"),
        ("--sim aerial --radius 300", "does not apply"),
        ("--sim aerial --roi 500 500 64 64", "outside"),
        ("--sim aerial --tolerance -2", "tolerance"),
        ("--sim microassembly --radius 20000", "outside its travel"),
        ("--replay nowhere", "nowhere"),
        ("--config nowhere.toml", "nowhere.toml"),
    ],
)
def test_bad_input_is_status_2_in_one_line(capsys, words, cause):
    status, _, err = focus(capsys, *words.split())
    assert status == 2 and cause in err and err.count("\n") == 1


@pytest.mark.parametrize(
    ("program", "heavy"),
    [
        ("import focuslock.cli", "numpy cv2 pydantic"),
        ("from focuslock import autofocus", "torch onnxruntime cma pydantic focuslock.sim"),
    ],
)
def test_heavy_libraries_load_only_when_used(program, heavy):
    listing = subprocess.check_output(
        [sys.executable, "-c", f"{program}; import sys; print(*sys.modules)"], text=True
    )
    assert not set(heavy.split()) & set(listing.split())
