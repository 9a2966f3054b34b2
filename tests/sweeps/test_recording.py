import csv

import numpy as np
import pytest

from focuslock import autofocus
from focuslock.cli import main
from focuslock.sim import aerial_rig
from focuslock.sim.rig import SimCamera
from focuslock.sweeps import Replay, open_sweep
from focuslock.sweeps.writer import SweepWriter
from tests.rig.rigs import SIM, emulated, write


def sweep(folder, *options):
    return main(["sweep", str(folder), *map(str, options)])


def test_a_recorded_sweep_replays_to_the_rigs_focus(tmp_path):
    assert sweep(tmp_path / "a" / "b", "--sim", "aerial", "--seed", 3, "--step", 20) == 0
    recorded = open_sweep(tmp_path / "a" / "b")
    assert recorded.positions == tuple(range(0, 501, 20))
    assert (recorded.metadata["version"], recorded.frame(0).dtype) == (1, np.uint16)
    rows = csv.DictReader((recorded.path / "positions.csv").read_text().splitlines())
    assert {row["temperature_c"] for row in rows} == {"20.00"}
    replay = Replay(recorded)
    assert autofocus(replay, replay).position == pytest.approx(aerial_rig(3).focus, abs=20)


def test_downwards_through_a_controller_and_back_to_the_start(tmp_path):
    with emulated("grbl", start=100.0) as (emulator, text):
        text = text.replace("[axis]", "roi = [8, 8, 64, 48]\n[axis]") + "backlash = 4"
        before = emulator.motor.physical
        options = "--config", write(tmp_path, text), "--from", 300, "--to", 280, "--frames", 3
        assert sweep(tmp_path / "out", *options) == 0
        assert emulator.motor.physical == pytest.approx(before)
    recorded = open_sweep(tmp_path / "out")
    assert recorded.positions == pytest.approx((280, 290, 300))
    assert (recorded.names[0], recorded.shape) == ("002.png", (48, 64))


@pytest.mark.parametrize(("fault", "status"), [(KeyboardInterrupt, 130), (OSError, 3)])
def test_an_interrupted_sweep_keeps_what_it_has(tmp_path, monkeypatch, caplog, fault, status):
    frames = [np.full((64, 64), 9, np.uint8)] * 3

    def capture(self):
        if not frames:
            raise fault
        return frames.pop()

    monkeypatch.setattr(SimCamera, "capture", capture)
    assert sweep(tmp_path, "--sim", "aerial") == status
    assert open_sweep(tmp_path).positions == (0, 4, 8)
    assert "3 of the 129 frames" in caplog.text


def test_nothing_is_overwritten(tmp_path, capsys):
    (tmp_path / "000.png").write_text("mine")
    for target in (tmp_path, tmp_path / "000.png"):
        assert sweep(target, "--sim", "aerial") == 2
        assert "never overwritten" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--from 50", "outside the allowed range"),
        ("--to nan", "outside the allowed range"),
        ("--frames 1", "2 to 100,000 frames"),
        ("--step 1e-300", "2 to 100,000 frames"),
        ("--step 0", "above 0"),
        ("--step 0.05", "least step"),
        ("--oblique", "two cameras"),
        ("--lens narrow", "needs --sim aerial"),
    ],
)
def test_bad_options_leave_no_folder(tmp_path, capsys, options, cause):
    config = write(tmp_path, SIM + "window = [100, 400]")
    assert sweep(tmp_path / "out", "--config", config, *options.split()) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_float_frames_are_stored_exactly(tmp_path):
    frame = np.random.default_rng(0).normal(size=(40, 40)).astype(np.float32)
    SweepWriter(tmp_path, 1, {}).add(frame, 1234567.125, None)
    np.testing.assert_array_equal(open_sweep(tmp_path).frame(0), frame)
    assert open_sweep(tmp_path).positions == (1234567.125,)
