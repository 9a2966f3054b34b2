"""What every driver promises, checked against each controller's emulator."""

import subprocess
import sys
import threading

import pytest

from focuslock.sim import aerial_rig
from focuslock.sim.wired import wired
from focuslock_bridge import CONTROLLERS, PositionUnknown, SerialAxis, open_controller
from focuslock_bridge.clock import VirtualClock
from focuslock_bridge.emulators import serve_on_pty
from tests.bridge.bench import LIMITS, RESOLUTION, bench, connect, emulator_at, scale_of

pytestmark = pytest.mark.parametrize("kind", CONTROLLERS)


def test_opening_moves_nothing(kind):
    rig = bench(kind)
    assert rig.axis.position() == pytest.approx(50, abs=0.01)
    assert rig.axis.resolution == pytest.approx(RESOLUTION)
    assert not any(motor.targets for motor in rig.emulator.motors.values())


@pytest.mark.parametrize("target", [0, 0.1, 12.34, 50, 50.1, 100])
def test_a_move_returns_at_rest_on_its_target(kind, target):
    rig = bench(kind)
    rig.axis.move_to(target)
    assert not rig.emulator.moving
    assert rig.physical == pytest.approx(target, abs=RESOLUTION / 2)
    assert rig.axis.position() == pytest.approx(rig.physical, abs=0.01)


@pytest.mark.parametrize("target", [-0.01, 100.01, float("nan"), float("inf")])
def test_a_target_outside_the_limits_is_refused_not_clipped(kind, target):
    rig = bench(kind)
    with pytest.raises(ValueError, match="outside the limits"):
        rig.axis.move_to(target)
    assert not rig.emulator.motor.targets


def test_rounding_to_a_step_never_crosses_a_limit(kind):
    rig = bench(kind)
    axis = SerialAxis(rig.axis.controller, (10.009, 89.999), scale=scale_of(kind))
    for limit in axis.limits:
        axis.move_to(limit)
        assert axis.limits[0] <= rig.physical <= axis.limits[1]


@pytest.mark.parametrize("steps", [1, 2])
def test_a_motor_that_stops_short_ends_on_the_position_read_back(kind, steps):
    rig = bench(kind)
    rig.emulator.motor.shortfall = steps * rig.emulator.step
    rig.axis.move_to(70)
    assert rig.physical < 70
    assert rig.axis.position() == pytest.approx(rig.physical, abs=0.01)


def test_a_motor_that_stops_far_short_is_a_fault(kind):
    rig = bench(kind)
    rig.emulator.motor.shortfall = 5 * abs(rig.axis.scale)
    with pytest.raises(OSError, match=r"stopped at 6(5|4\.9).*not at 70"):
        rig.axis.move_to(70)


def test_the_deadline_grows_with_the_distance(kind):
    emulator = emulator_at(kind, 1, VirtualClock())
    emulator.motor.speed = abs(scale_of(kind))
    rig = connect(kind, emulator)
    rig.axis.move_to(99)
    assert rig.clock.monotonic() > 97
    assert rig.physical == pytest.approx(99)


def test_a_jammed_motor_is_a_fault_and_is_halted(kind):
    rig = bench(kind)
    rig.emulator.motor.jammed = True
    with pytest.raises(OSError, match=r"deadline|stopped at"):
        rig.axis.move_to(70)
    assert rig.clock.monotonic() < 60


def test_settling_time_passes_before_a_move_returns(kind):
    rig = bench(kind, settle_s=0.2)
    rig.axis.move_to(60)
    assert rig.clock.monotonic() >= rig.emulator.motor.arrival_s + 0.2


@pytest.mark.parametrize("target", [0, 90])
@pytest.mark.parametrize("banner", [True, False])
def test_a_reset_in_mid_move_makes_the_position_unknown(kind, banner, target):
    rig = bench(kind)
    rig.axis.start_move(target)
    rig.clock.sleep(0.005)
    rig.emulator.banner *= banner
    rig.emulator.reset(boot_s=0.1)
    for action in (rig.axis.wait, rig.axis.position, rig.axis.verify, lambda: rig.axis.move_to(9)):
        with pytest.raises(PositionUnknown):
            action()
    assert len(rig.emulator.motor.targets) == 1


@pytest.mark.parametrize("banner", [True, False])
def test_a_reset_at_rest_is_mended_by_homing_or_trust(kind, banner):
    rig = bench(kind)
    if kind == "grbl":
        rig.emulator.settings[22] = 1
    rig.emulator.banner *= banner
    rig.emulator.reset()
    with pytest.raises(PositionUnknown):
        rig.axis.move_to(60)
    if kind == "moonlite":
        with pytest.raises(OSError, match="cannot home"):
            rig.axis.home()
        rig.emulator.motor.recount(500)
        rig.axis.trust()
    else:
        rig.axis.home()
    rig.axis.move_to(60)
    assert rig.physical == pytest.approx(60)


def test_a_controller_found_freshly_reset_is_not_believed(kind):
    emulator = emulator_at(kind, 50, VirtualClock())
    emulator.reset(boot_s=2.0)
    rig = connect(kind, emulator)
    with pytest.raises(PositionUnknown):
        rig.axis.move_to(60)
    assert not emulator.motor.targets


def test_a_move_by_hand_control_is_accepted(kind):
    rig = bench(kind)
    rig.emulator.motor.place(30 * rig.axis.scale)
    assert rig.axis.position() == pytest.approx(30, abs=0.01)


def test_two_axes_share_a_controller(kind):
    rig = bench(kind)
    channel = rig.emulator.channels[1]
    other = SerialAxis(rig.axis.controller, LIMITS, channel=channel, scale=scale_of(kind))
    rig.axis.start_move(90)
    other.start_move(20)
    other.wait()
    rig.axis.wait()
    assert rig.physical == pytest.approx(90)
    assert rig.emulator.motors[channel].physical == pytest.approx(20 * scale_of(kind))


def test_a_users_command_reaches_the_controller(kind):
    text = {"grbl": "M8", "marlin": "M106 S255", "moonlite": ":L1#", "simplefoc": "L1"}[kind]
    rig = bench(kind)
    rig.axis.controller.command(text)
    assert rig.emulator.commands == [text]


def test_stop_from_another_thread_ends_a_wait(kind):
    emulator = emulator_at(kind, 10)
    emulator.motor.speed = 10 * abs(scale_of(kind))
    emulator.quickstop_s = 0.05
    with serve_on_pty(emulator) as port, open_controller(kind, port) as controller:
        axis = SerialAxis(controller, LIMITS, scale=scale_of(kind))
        axis.start_move(100)
        stopper = threading.Timer(0.1, axis.stop)
        stopper.start()
        axis.wait()
        stopper.join()
        assert not emulator.moving
        assert 10 < axis.position() < 99
        assert axis.position() == pytest.approx(emulator.motor.physical / axis.scale, abs=0.01)


def test_a_port_that_vanishes_and_returns(kind, tmp_path):
    emulator, link = emulator_at(kind, 10), tmp_path / "port"
    emulator.motor.speed = 200 * abs(scale_of(kind))
    plug = serve_on_pty(emulator)
    link.symlink_to(plug.__enter__())
    with open_controller(kind, str(link)) as controller:
        axis = SerialAxis(controller, LIMITS, scale=scale_of(kind))
        axis.start_move(30)
        plug.__exit__(None, None, None)
        with pytest.raises(OSError, match="link was lost"):
            axis.wait()
        with pytest.raises(PositionUnknown):
            axis.move_to(20)
        link.unlink()
        with serve_on_pty(emulator) as port:
            link.symlink_to(port)
            axis.verify()
            assert axis.position() == pytest.approx(emulator.motor.physical / axis.scale, abs=0.01)
            axis.move_to(20)


def test_a_second_process_cannot_take_the_port(kind):
    script = "import sys, focuslock_bridge as b; b.open_controller(*sys.argv[1:]).__enter__()"
    with serve_on_pty(emulator_at(kind, 50)) as port, open_controller(kind, port):
        second = subprocess.run(
            [sys.executable, "-c", script, kind, port], capture_output=True, text=True
        )
    assert "the port is in use" in second.stderr


def test_the_wired_axis_carries_the_simulated_lens(kind):
    rig = aerial_rig(1, start=0.0)
    with wired(rig, kind) as axis:
        for target in (300.3, 512, 0):
            axis.move_to(target)
            assert rig.axis.position() == pytest.approx(target)
            assert axis.position() == pytest.approx(target, abs=0.01)
            assert axis.limits[0] <= axis.position() <= axis.limits[1]
