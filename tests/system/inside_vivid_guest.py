"""Run by test_kernel_devices.py inside the guest, where the kernel's devices exist."""

import os
import subprocess
import sys
import time
from contextlib import closing

import cv2
import numpy as np
import pytest

from focuslock.cli import main
from focuslock.devices import v4l2_node
from focuslock.devices.v4l2 import V4l2Camera
from focuslock.rig import open_rig
from focuslock_bridge.link import SerialPort
from tests.rig.rigs import SIM, config_of, write

SINGLE, MULTI = "/dev/video0", "/dev/video1"
SIZE = (320, 180)
TEST_PATTERN, COLOUR_BARS, BLACK, WHITE = 0x00F0F000, 1, 5, 6

both = pytest.mark.parametrize("device", [SINGLE, MULTI])


def show(device, pattern):
    with closing(v4l2_node.Node(device)) as node:
        assert node.set(TEST_PATTERN, pattern)


def is_white(frame):
    return np.median(frame[100:]) > 128


@both
@pytest.mark.parametrize("name", ["GREY", "Y10", "Y12", "Y16", "YUYV", "UYVY", "NV12", "RGB3"])
def test_each_format_gives_the_colour_bars_brightness(device, name):
    show(device, COLOUR_BARS)
    with closing(V4l2Camera(device, size=SIZE, pixel_format=name)) as camera:
        frame = camera.capture()
    assert frame.shape[:2] == SIZE[::-1]
    assert frame.dtype == (np.uint16 if name.startswith("Y1") else np.uint8)
    grey = (
        cv2.cvtColor(np.ascontiguousarray(frame), cv2.COLOR_BGR2GRAY) if frame.ndim == 3 else frame
    )
    bars = grey[-1, 20::40] / camera.full_scale
    assert (np.diff(bars) < 0).all()
    assert bars[0] > 0.85
    assert bars[-1] < 0.1


@both
def test_a_stale_frame_is_dropped(device):
    def after_a_change(capture):
        show(device, BLACK)
        assert not is_white([capture() for _ in range(8)][-1])
        time.sleep(1.5)
        show(device, WHITE)
        return capture()

    plain = cv2.VideoCapture(device, cv2.CAP_V4L2)
    assert not is_white(after_a_change(lambda: plain.read()[1])), "plain OpenCV gives an old frame"
    plain.release()
    with closing(V4l2Camera(device, size=SIZE, pixel_format="GREY")) as camera:
        assert is_white(after_a_change(camera.capture))
        assert camera.dropped >= 4


def test_gain_is_held_and_restored():
    with closing(v4l2_node.Node(SINGLE)) as node, closing(V4l2Camera(SINGLE)) as camera:
        assert node.get(v4l2_node.AUTO_GAIN) == 1
        with camera.hold_exposure():
            assert node.get(v4l2_node.AUTO_GAIN) == 0
            held = node.get(v4l2_node.GAIN)
            time.sleep(1.2)  # vivid's automatic gain changes every second
            assert node.get(v4l2_node.GAIN) == held
        assert node.get(v4l2_node.AUTO_GAIN) == 1


@pytest.mark.parametrize("options", [{"size": (333, 222)}, {"pixel_format": "MJPG"}])
def test_a_format_that_the_camera_swapped_is_refused(options):
    with pytest.raises(OSError, match="when asked for"):
        V4l2Camera(SINGLE, **options)


def test_a_camera_in_use_is_a_fault_until_it_is_closed():
    with closing(V4l2Camera(SINGLE)), pytest.raises(OSError, match=r"use|using"):
        V4l2Camera(SINGLE)
    V4l2Camera(SINGLE).close()


def test_a_camera_that_ignores_the_lens_never_locks(tmp_path):
    show(MULTI, COLOUR_BARS)
    text = SIM.replace('"sim"', f'"v4l2"\ndevice = "{MULTI}"', 1)
    with open_rig(config_of(tmp_path, text)) as rig:
        assert not rig.focus().locked


def test_doctor_reads_the_camera_and_a_real_hwmon_driver(tmp_path, capsys):
    show(SINGLE, COLOUR_BARS)
    text = SIM.replace('"sim"', '"v4l2"\ndevice = 0', 1)
    text += '[temperature]\ndriver = "hwmon"\nname = "lm75"'
    main(["doctor", "--config", str(write(tmp_path, text))])
    report = capsys.readouterr().out
    assert "ok    freshness" in report, report
    assert "-12.5 C" in report, report


def test_a_real_uart_is_closed_to_programs_that_ignore_locks():
    os.chmod("/dev/ttyS1", 0o666)  # noqa: PTH101
    script = "import os; os.setuid(65534); os.open('/dev/ttyS1', os.O_RDWR | os.O_NONBLOCK)"
    command = [sys.executable, "-S", "-c", script]
    with closing(SerialPort("/dev/ttyS1", 115200)):
        assert b"busy" in subprocess.run(command, capture_output=True).stderr
    assert subprocess.run(command).returncode == 0
