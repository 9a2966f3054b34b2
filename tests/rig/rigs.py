"""Configs for tests, and emulated hardware for them to name."""

from collections import deque
from contextlib import contextmanager

from focuslock.rig import load_config
from focuslock.rig.calibration import (
    AxisCalibration,
    Calibration,
    calibration_path,
    save_calibration,
    settings_of,
)
from focuslock_bridge.emulators import serve_on_pty
from tests.bridge.bench import emulator_at, scale_of

SIM = """
[camera]
driver = "sim"
[axis]
driver = "sim"
limits = [0, 512]
tolerance = 2
"""

GRBL = """
[camera]
driver = "v4l2"
device = "/dev/video0"
[axis]
driver = "grbl"
port = "/dev/ttyUSB0"
limits = [-10, -1]
"""


def delay(camera, frames):
    """Make a simulated camera hand over each of its frames that many captures late."""
    capture = camera.capture
    queue = deque(capture() for _ in range(frames))
    camera.capture = lambda: (queue.append(capture()), queue.popleft())[1]


def write(folder, text):
    path = folder / "rig.toml"
    path.write_text(text, encoding="utf-8")
    return path


def config_of(folder, text):
    return load_config(write(folder, text))


def calibrated(config, measured="today", **changes):
    """Save a calibration of the simulator's wide lens beside `config`, and return `config`."""
    lens = {"best_focus": 300, "depth_of_field": 25, "blur_per_unit": 0.15}
    axis = AxisCalibration(**lens | {"backlash": 0, "settle_s": 0, "stale_frames": 0} | changes)
    calibration = Calibration(measured=measured, axes=(axis,), settings=settings_of(config))
    save_calibration(calibration_path(config), calibration)
    return config


@contextmanager
def emulated(kind, start=100.0):
    """Yield an emulator, and a config that drives it under a simulated camera; [axis] is last."""
    emulator = emulator_at(kind, start)
    for motor in emulator.motors.values():
        motor.speed = 10_000 * abs(scale_of(kind))
    with serve_on_pty(emulator) as port:
        yield (
            emulator,
            f"""
[sim]
focus = 300
[camera]
driver = "sim"
[axis]
driver = "{kind}"
port = "{port}"
units = "unit"
scale = {scale_of(kind)}
limits = [0, 512]
tolerance = 2
""",
        )
