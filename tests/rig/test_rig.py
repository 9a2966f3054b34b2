import threading
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest

from focuslock import Search, Traits
from focuslock.errors import InputError
from focuslock.rig import open_rig, switch_chart_out
from focuslock_bridge import CONTROLLERS, PositionUnknown
from tests.bridge.bench import scale_of
from tests.motion.axes import recorded
from tests.rig.rigs import SIM, calibrated, config_of, delay, emulated

CHART = """
[chart]
switch_in = ["M3 S1000", "M8"]
switch_out = ["M9", "M5"]
settle_s = 0
focal_length_mm = 100
um_per_unit = 5
"""
SWITCHED = ["M3S1000", "M8", "M9", "M5"]
PLUGIN = """
import numpy as np
EVENTS = []
class Dark:
    def __init__(self): EVENTS.append("open")
    def capture(self): return np.zeros((64, 64), np.uint8)
    def close(self): EVENTS.append("close")
"""


class Showing:
    def __init__(self, frame):
        self.frame = frame

    def capture(self):
        return self.frame


@pytest.mark.parametrize("kind", CONTROLLERS)
def test_each_controller_locks_through_a_pty(tmp_path, kind):
    with emulated(kind) as (emulator, text), open_rig(config_of(tmp_path, text)) as rig:
        assert not emulator.motor.targets
        assert rig.focus().locked
        assert emulator.motor.physical / scale_of(kind) == pytest.approx(300, abs=2)


def test_the_simulator_serves_as_every_device(tmp_path):
    text = SIM + '[temperature]\ndriver = "sim"\n[sim]\nseed = 3\ncontroller = "marlin"'
    with open_rig(config_of(tmp_path, text)) as rig:
        assert rig.focus().locked
        assert abs(rig.simulation[0].error()) <= 2
        assert rig.thermometer.read() == 20


def test_a_lock_on_the_chart_ends_at_the_scene(tmp_path):
    with (
        emulated("grbl") as (emulator, text),
        open_rig(config_of(tmp_path, text + CHART + "offset = -30")) as rig,
    ):
        seen = []
        result = rig.focus(
            subject_distance_m=40.1, on_step=lambda _: seen.append(emulator.commands)
        )
    assert result.locked
    assert result.chart_position == result.to_dict()["chart_position"] == pytest.approx(300, abs=2)
    assert result.position == pytest.approx(result.chart_position - 30 + 50, abs=0.1)
    assert emulator.motor.physical / scale_of("grbl") == pytest.approx(result.position)
    assert seen == [SWITCHED[:2]] * result.frames
    assert emulator.commands == SWITCHED


@pytest.mark.parametrize("offset", [-40, 40])
def test_the_offset_takes_up_backlash(tmp_path, offset):
    text = SIM + "backlash = 8\n" + CHART + f'offset = {offset}\n[sim]\ncontroller = "grbl"'
    with open_rig(config_of(tmp_path, text + "\nfocus = 300")) as rig:
        lens = rig.simulation[0]
        lens.axis.motor = replace(lens.axis.motor, backlash=8)
        assert rig.focus().locked
        assert lens.error() == pytest.approx(offset, abs=2)


def test_a_scene_beyond_the_window_is_no_lock(tmp_path):
    with emulated("grbl") as (emulator, text):
        text += "window = [50, 400]\n" + CHART + "offset = 150"
        with open_rig(config_of(tmp_path, text)) as rig:
            result = rig.focus()
    assert (result.locked, result.reason, result.position) == (False, "beyond_upper_limit", 100)
    assert all(50 <= target / scale_of("grbl") <= 400 for target in emulator.motor.targets)


@pytest.mark.parametrize("frame", [np.zeros((0, 0)), np.full((64, 64), np.nan), None])
def test_a_bad_frame_is_a_device_fault_and_the_chart_goes_out(tmp_path, frame):
    with (
        emulated("grbl") as (emulator, text),
        open_rig(config_of(tmp_path, text + CHART), camera=Showing(frame)) as rig,
        pytest.raises(OSError, match="bad frame"),
    ):
        rig.focus()
    assert emulator.commands == SWITCHED


def test_the_chart_goes_out_after_a_cancel_and_after_a_reset(tmp_path):
    with emulated("grbl") as (emulator, text), open_rig(config_of(tmp_path, text + CHART)) as rig:
        cancel = threading.Event()
        assert rig.focus(cancel=cancel, on_step=lambda _: cancel.set()).reason == "cancelled"
        with pytest.raises(PositionUnknown):
            rig.focus(on_step=lambda _: emulator.reset())
    assert emulator.commands == SWITCHED * 2


def test_an_alarm_is_reported_and_has_switched_the_outputs_off(tmp_path, caplog):
    with emulated("grbl") as (emulator, text):
        config = config_of(tmp_path, text + CHART)
        with open_rig(config) as rig, pytest.raises(PositionUnknown, match="ALARM:1"):
            rig.focus(on_step=lambda _: emulator.alarm(1))
        assert not caplog.records
        switch_chart_out(config)
        with pytest.raises(OSError, match="may still be in view"):
            switch_chart_out(config_of(tmp_path, text + CHART.replace("M9", "M7")))


def test_two_axes_on_one_controller_are_homed_into_their_windows(tmp_path):
    with emulated("grbl") as (emulator, text):
        axis = text[text.index("[axis]") :] + 'window = [50, 400]\nunknown_position = "home"\n'
        half = '[camera]\ndriver = "sim"\n' + axis
        second = half.replace("[camera]", "[oblique.camera]").replace("[axis]", "[oblique.axis]")
        emulator.settings[22] = 1
        emulator.reset()
        with open_rig(config_of(tmp_path, half + second + 'channel = "X"')) as rig:
            rig.know_position()
    reached = [emulator.motors[name].physical / scale_of("grbl") for name in "ZX"]
    assert reached == pytest.approx([50, 50])


def test_the_chart_is_switched_out_without_the_camera(tmp_path):
    with emulated("grbl", start=0) as (emulator, text):
        text = text.replace("[sim]\nfocus = 300", "").replace('"sim"', '"v4l2"\ndevice = "/none"')
        switch_chart_out(config_of(tmp_path, text + CHART))
    assert (emulator.commands, emulator.motor.targets) == (SWITCHED[2:], [])


@pytest.mark.parametrize("policy", ["refuse", "home", "trust"])
def test_an_unknown_position_is_handled_as_configured(tmp_path, policy):
    with emulated("marlin") as (emulator, text):
        emulator.reset()
        with open_rig(config_of(tmp_path, text + f'unknown_position = "{policy}"')) as rig:
            assert not emulator.motor.targets
            if policy == "refuse":
                with pytest.raises(PositionUnknown, match="doctor --home"):
                    rig.focus()
                assert not emulator.motor.targets
            else:
                assert rig.focus().locked
                assert (abs(emulator.motor.origin) < 1e-9) == (policy == "home")


def test_exposure_is_held_for_every_frame_and_then_restored(tmp_path):
    class Holding(Showing):
        events = []  # noqa: RUF012

        def capture(self):
            self.events.append("frame")
            raise OSError("unplugged")

        @contextmanager
        def hold_exposure(self):
            self.events.append("hold")
            try:
                yield
            finally:
                self.events.append("restore")

    with open_rig(config_of(tmp_path, SIM), camera=Holding(None)) as rig, pytest.raises(OSError):
        rig.focus()
    assert Holding.events == ["hold", "frame", "restore"]


@pytest.mark.parametrize("backlash", [0, 8, 14])
@pytest.mark.parametrize("offset", [-40, 3])
def test_the_offset_is_right_although_a_calibrated_backlash_has_changed(tmp_path, offset, backlash):
    text = SIM + CHART + f'offset = {offset}\n[sim]\ncontroller = "grbl"\nfocus = 300'
    with open_rig(calibrated(config_of(tmp_path, text), backlash=8)) as rig:
        lens, errors = rig.simulation[0], []
        lens.axis.motor = replace(lens.axis.motor, backlash=backlash)
        capture = lens.camera.capture
        lens.camera.capture = lambda: (errors.append(lens.error()), capture())[1]
        assert rig.focus().locked
        assert lens.error() - errors[-1] == pytest.approx(offset, abs=0.4)
        assert abs(errors[-1]) <= 2


@pytest.mark.parametrize("light", [1, 0])
@pytest.mark.parametrize("chart", ["", CHART + "offset = -30"], ids=["scene", "chart"])
@pytest.mark.parametrize("measured", [0, 8])
def test_the_result_counts_every_move_of_the_motor(tmp_path, measured, chart, light):
    # A serial driver splits a move to a count of zero in two, so the window leaves zero out.
    text = SIM + "window = [5, 512]\n" + chart
    config = config_of(tmp_path, text + '\n[sim]\ncontroller = "grbl"\nfocus = 300')
    with open_rig(calibrated(config, backlash=measured)) as rig:
        lens = rig.simulation[0]
        lens.axis.motor = replace(lens.axis.motor, backlash=measured)
        lens.view = replace(lens.view, light=light)
        targets = recorded(lens.axis)
        for _ in range(2):
            targets.clear()
            result = rig.focus()
            assert (result.locked, result.moves) == (bool(light), len(targets))


def test_the_drive_adds_no_run_up_to_those_that_a_search_asks_for(tmp_path, monkeypatch):
    asked, tell = [], Search.tell

    def noting(search, frame, position):
        asked.append(search.ask())
        return tell(search, frame, position)

    monkeypatch.setattr(Search, "tell", noting)
    with open_rig(calibrated(config_of(tmp_path, SIM + "[sim]\nfocus = 300"), backlash=8)) as rig:
        lens = rig.simulation[0]
        lens.axis.motor = replace(lens.axis.motor, backlash=8)
        result = rig.focus()
    assert result.locked and result.moves == np.count_nonzero(np.diff([result.start, *asked]))
    assert result.lens_position == pytest.approx(lens.axis.lens_position(), abs=0.2)


@pytest.mark.parametrize(("stated", "waited_s"), [(0, 0.5), (0.2, 0.2)])
def test_a_stated_settling_time_overrules_a_calibrated_one(tmp_path, stated, waited_s):
    config = calibrated(config_of(tmp_path, SIM + f"settle_s = {stated}"), settle_s=0.5)
    with open_rig(config) as rig:
        rig.drives[0].move_axis(100)
        lens = rig.simulation[0]
        assert lens.clock.monotonic() == pytest.approx(lens.axis.motor.move_s + waited_s)


def test_a_rig_takes_traits_for_each_axis(tmp_path):
    with open_rig(config_of(tmp_path, SIM)) as rig:
        result = rig.focus(traits=Traits(late_frames=3))
        assert [step.position for step in result.trace[:4]] == [result.start] * 4
        with pytest.raises(InputError, match="one entry for each axis"):
            rig.focus(traits=[Traits(), Traits()])


def test_a_calibration_takes_up_backlash_and_drops_old_frames(tmp_path):
    config = calibrated(config_of(tmp_path, SIM), best_focus=9, backlash=8, stale_frames=2)
    for used, captures in ((False, 1), (True, 3)):
        with open_rig(config, calibrated=used) as rig:
            rig.camera.capture_fresh()
            simulated = rig.simulation[0]
            assert simulated.clock.monotonic() == pytest.approx(captures * simulated.view.capture_s)
    with open_rig(config) as rig:
        simulated = rig.simulation[0]
        simulated.axis.motor = replace(simulated.axis.motor, backlash=8)
        delay(simulated.camera, 2)
        result = rig.focus()
        assert (result.locked, result.traits.late_frames) == (True, 2)
        assert abs(simulated.error()) <= 2


def test_a_shared_camera_is_open_only_during_a_run(tmp_path):
    (tmp_path / "dark_camera.py").write_text(PLUGIN)
    config = config_of(tmp_path, SIM.replace('"sim"', '"dark_camera:Dark"', 1))
    with open_rig(config, share_camera=True) as rig:
        assert [rig.focus().reason for _ in range(2)] == ["too_dark"] * 2
    assert __import__("dark_camera").EVENTS == ["open", "close"] * 2


@pytest.mark.parametrize(
    ("driver", "message"),
    [
        ('"no_such_module:Camera"', "No module named"),
        ('"fractions:Camera"', "no attribute 'Camera'"),
        ('"fractions:Fraction"', "lacks capture"),
        ('"fractions:Fraction"\noptions = {colour = 1}', "unexpected keyword argument 'colour'"),
    ],
)
def test_a_plugin_that_does_not_fit_is_bad_input(tmp_path, driver, message):
    config = config_of(tmp_path, SIM.replace('"sim"', driver, 1))
    with pytest.raises(InputError, match=message), open_rig(config):
        pass


def test_the_simulator_never_stands_in_for_a_missing_device(tmp_path):
    config = config_of(tmp_path, SIM.replace('"sim"', f'"v4l2"\ndevice = "{tmp_path}/video"', 1))
    with pytest.raises(OSError, match="no camera at"), open_rig(config):
        pass


@pytest.mark.parametrize("option", ["radius_um", "subject_distance_m"])
def test_an_option_for_another_kind_of_rig_is_refused(tmp_path, option):
    with open_rig(config_of(tmp_path, SIM)) as rig, pytest.raises(InputError):
        rig.focus(**{option: 100})
