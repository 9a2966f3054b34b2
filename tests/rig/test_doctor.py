import os
import time

import numpy as np
import pytest

from focuslock.cli import main
from focuslock_bridge import CONTROLLERS, open_controller
from tests.bridge.bench import scale_of
from tests.rig.rigs import SIM, emulated, write


class Faulty:
    """A camera with one fault, plugged in by its import path."""

    def __init__(self, level=100, noise=3, buffers=0):
        self._level, self._noise, self._buffers = level, noise, buffers
        self._rng, self._waiting, self._last_s = np.random.default_rng(0), 0, time.monotonic()

    def capture(self):
        if time.monotonic() - self._last_s > 0.45:
            self._waiting = self._buffers
        self._waiting -= 1
        if self._buffers and self._waiting < 0:
            time.sleep(0.08)
        self._last_s = time.monotonic()
        return self._rng.normal(self._level, self._noise, (64, 64)).clip(0, 255).astype(np.uint8)


@pytest.fixture
def doctor(tmp_path, capsys):
    def run(text, *options):
        status = main(["doctor", "--config", str(write(tmp_path, text)), *options])
        return status, capsys.readouterr().out

    return run


@pytest.mark.parametrize("kind", CONTROLLERS)
def test_a_sound_rig_passes_and_nothing_moves(doctor, kind):
    with emulated(kind) as (emulator, text):
        status, report = doctor(text + '[chart]\nswitch_in = "L1"\nswitch_out = "L0"')
    assert (status, emulator.motor.targets, emulator.commands) == (0, [], []), report
    assert ("soft limits are off" in report) == (kind == "grbl")


def test_homing_and_moving_happen_when_asked(doctor):
    with emulated("marlin") as (emulator, text):
        text += 'window = [10, 500]\n[chart]\nswitch_in = "M106"\nswitch_out = "M107"\nsettle_s = 0'
        emulator.reset()
        status, report = doctor(text)
        assert (status, "doctor --home" in report, emulator.motor.targets) == (3, True, [])
        status, report = doctor(text, "--home", "--move")
    assert (status, emulator.commands) == (0, ["M106", "M107"]), report
    assert emulator.motor.physical / scale_of("marlin") == pytest.approx(10)


def test_homing_to_zero_is_not_taken_for_a_reset_next_time(doctor):
    with emulated("marlin") as (emulator, text):
        emulator.reset()
        assert [doctor(text, *options)[0] for options in ([], ["--home"], [])] == [3, 0, 0]


def test_every_missing_device_is_reported(doctor, tmp_path):
    status, report = doctor(f"""
        camera = {{driver = "v4l2", device = "{tmp_path}/video"}}
        axis = {{driver = "grbl", port = "{tmp_path}/tty", limits = [0, 1]}}
        temperature = {{driver = "hwmon", device = "sensor"}}
        model = {{path = "none.onnx"}}
    """)
    failed = [line.split()[1] for line in report.splitlines() if line.startswith("FAIL")]
    assert (status, failed) == (3, ["port", "camera", "sensor", "model"])
    assert "/dev/serial/by-id/" in report


def test_a_port_in_use_and_one_without_permission(doctor, monkeypatch):
    with emulated("grbl") as (_, text):
        with open_controller("grbl", text.split('port = "')[1].split('"')[0]):
            assert "stop the service" in doctor(text)[1]
        monkeypatch.setattr(os, "access", lambda *_, **__: False)
        assert "FAIL  permissions" in doctor(text)[1]


@pytest.mark.parametrize(
    ("options", "finding"),
    [
        ("level = 2", "FAIL  exposure"),
        ("level = 300", "FAIL  clipping"),
        ("noise = 0", "frames were identical"),
        ("buffers = 3", "3 old frames"),
    ],
)
def test_a_cameras_fault_is_found(doctor, options, finding):
    camera = f'"tests.rig.test_doctor:Faulty"\noptions = {{{options}}}'
    status, report = doctor(SIM.replace('"sim"', camera, 1))
    assert (status, finding in report) == (3, True), report


def test_a_model_must_fit_the_roi(doctor):
    text = SIM + '[model]\npath = "aerial"'
    status, report = doctor(text)
    assert (status, "trained for" in report) == (0, True)
    assert (
        "Make the roi 512x512" in doctor(text.replace("[axis]", "roi = [0, 0, 99, 99]\n[axis]"))[1]
    )
