"""The emulators misbehave as the firmware does, and the drivers are not taken in."""

import socket
import threading

import pytest

from focuslock_bridge import PositionUnknown, SerialAxis, open_controller
from focuslock_bridge.clock import VirtualClock
from focuslock_bridge.emulators import serve_descriptor
from tests.bridge.bench import LIMITS, bench, connect, emulator_at, scale_of

HOMING = (b"$22=1\n$20=1\n$132=20\n", b"ok\r\nok\r\nok\r\n")
BANNER = b"\r\nGrbl 1.1h ['$' for help]\r\n"
UNLOCK = b"[MSG:'$H'|'$X' to unlock]\r\n"
AT_ZERO = b"<Idle|MPos:0.000,0.000,0.000|FS:0,0|WCO:0.000,0.000,0.000>\r\n"
M114 = b"X:0.00 Y:0.00 Z:%s E:0.00 Count X:0 Y:0 Z:%s\nok\n"
MACHINE = (b"@3\n#5\n", b"@machine\r\n#5\r\n")

# Each step is bytes to send, or seconds to wait, and the whole answer.
TRAPS = {
    "grbl: CRLF earns two oks": [(b"G90\r\n", b"ok\r\nok\r\n")],
    "grbl: exponents are refused": [(b"G1 Z1e-3\n", b"error:20\r\n")],
    "grbl: idle just after a move": [(b"G1 Z-1 F200\n?", AT_ZERO + b"ok\r\n")],
    "grbl: no G-code during a jog": [(b"$J=G53 Z-5 F200\nG1 Z0\n", b"ok\r\nerror:9\r\n")],
    "grbl: a jog out of range": [HOMING, (b"$J=G53 Z5 F200\n", b"error:15\r\n"), (b"?", AT_ZERO)],
    "grbl: a soft limit silences it": [
        HOMING,
        (b"G1 Z5 F200\n", b"ALARM:2\r\n[MSG:Reset to continue]\r\n"),
        (b"?$X\n", b""),
        (b"\x18", b"ok\r\n" + BANNER + UNLOCK),
    ],
    "grbl: a failed homing says ok": [
        HOMING,
        (b"$H\n", b""),
        (b"?", b""),
        (9.0, b"ALARM:9\r\nok\r\n" + BANNER + UNLOCK),
    ],
    "grbl: $HZ sticks": [HOMING, (b"$HZ\n$J=G53 Z-1 F200\n", b"error:3\r\nerror:8\r\n")],
    "grbl: a reset in motion": [
        (b"G1 Z-5 F200\n", b"ok\r\n"),
        (b"\x18", b"ALARM:3\r\n" + BANNER + UNLOCK),
    ],
    "grbl hal: errors repeat": [
        (b"G1 Z1e-3\nG90\n", b"error:36\r\nerror:36\r\n"),
        (b"\nG90\r\n", b"ok\r\nok\r\n"),
    ],
    "marlin: M114 gives the target": [
        (b"G1 Z10 F200\nM114\n", b"ok\n" + M114 % (b"10.00", b"4000")),
        (b"M400\n", b""),
        (2.1, b"echo:busy: processing\n"),
        (1.0, b"ok\n"),
    ],
    "marlin: a tiny move is not made": [
        (b"G1 Z0.005\nM400\nM114\n", b"ok\nok\n" + M114 % (b"0.01", b"0"))
    ],
    "marlin: anything earns ok": [(b"M9999\n", b'echo:Unknown command: "M9999"\nok\n')],
    "marlin: M105 on the ok line": [(b"M105\n", b"ok T:19.38 /0.00 B:19.38 /0.00 @:0 B@:0\n")],
    "marlin: M410 is slow": [(b"M410\n", b""), (1.9, b""), (0.15, b"ok\n")],
    "marlin: halted": [(b"M112\nM114\n", b"Error:Printer halted. kill() called!\n")],
    "moonlite: setters are silent": [
        (b":SN04B0#:FG#", b""),
        (b":GN#:GI#", b"04B0#1#"),
        (9.0, b""),
        (b":GP#:GI#:GV#", b"04B0#00#10"),
    ],
    "moonlite clone: no probe, other replies": [
        (b":C#:GT#:GV#", b"FFE6#00##"),
        (b":SN0410#:FG#:GI#", b"01#"),
    ],
    "simplefoc: wordy until told": [(b"MMG6\n", b"Monitor | angle: 0.000\r\n")],
    "simplefoc: look-alike replies": [MACHINE, (b"MMG6\nMMG5\n", b"MMG0.00000\r\n" * 2)],
    "simplefoc stock: refusals": [
        MACHINE,
        (b"M.5\n", b"M.err\r\n"),
        (b"M0.12345678901234567890\n", b""),
        (b"M2.5\n", b"M2.50000\r\n"),
    ],
}


@pytest.mark.parametrize("trap", TRAPS)
def test_the_emulator_reproduces(trap):
    kind, *variants = trap.partition(":")[0].split()
    options = dict.fromkeys(variants, True) | ({"switches": "Z"} if kind == "grbl" else {})
    emulator = emulator_at(kind, 0, VirtualClock(), **options)
    emulator.temperature_c = None if variants else 19.38
    for sent, answer in TRAPS[trap]:
        if isinstance(sent, float):
            emulator.clock.sleep(sent)
        assert emulator.exchange(sent if isinstance(sent, bytes) else b"") == answer


@pytest.mark.parametrize(
    ("kind", "options", "prelude"),
    [
        ("grbl", {}, b"$10=0\nG92 Z7\n"),
        ("grbl", {}, b"$13=1\n"),
        ("grbl", {}, b"$J=G53 Z-3 F20"),
        ("grbl", {"hal": True}, b"G1 Z1e-3\n"),
        ("marlin", {}, b"G1 Z9"),
        ("moonlite", {"clone": True}, b":+#:SN00"),
        ("simplefoc", {"stock": True}, b"@0\nM2"),
    ],
)
def test_the_driver_copes_with_what_another_program_left(kind, options, prelude):
    emulator = emulator_at(kind, 50, VirtualClock(), **options)
    emulator.exchange(prelude)
    rig = connect(kind, emulator)
    assert not emulator.motor.targets
    rig.axis.move_to(61.3)
    assert rig.physical == pytest.approx(61.3)
    assert rig.axis.position() == pytest.approx(61.3, abs=0.04)


def test_marlin_coordinates_follow_g92():
    emulator = emulator_at("marlin", 50, VirtualClock())
    emulator.exchange(b"G92 Z1.5\n")
    rig = connect("marlin", emulator)
    rig.axis.move_to(20)
    assert (rig.axis.position(), rig.physical) == pytest.approx((20, 60))


def test_controllers_are_kept_from_moving_by_themselves():
    moonlite = emulator_at("moonlite", 50, VirtualClock())
    moonlite.exchange(b":+#")
    assert not connect("moonlite", moonlite).emulator.compensating
    assert bench("marlin").emulator.release_s == 0


def test_a_halted_marlin_is_a_fault():
    rig = bench("marlin")
    rig.emulator.kill()
    with pytest.raises(PositionUnknown, match="halted"):
        rig.axis.move_to(60)


def test_grbls_soft_limit_is_named_and_leaves_the_position_known():
    rig = bench("grbl")
    rig.emulator.settings |= {20: 1, 132: 3}
    with pytest.raises(OSError, match=r"error:15.*soft limits"):
        rig.axis.move_to(90)
    assert rig.axis.position() == 50


def test_an_alarm_lasts_until_homing():
    rig = bench("grbl")
    rig.emulator.settings[22] = 1
    rig.emulator.alarm(1)
    for action in (rig.axis.position, rig.axis.verify):
        with pytest.raises(PositionUnknown):
            action()
    rig.axis.home()
    assert rig.axis.position() == pytest.approx(rig.physical) == 25


def test_a_failed_homing_is_not_believed_for_its_ok():
    rig = connect("grbl", emulator_at("grbl", 50, VirtualClock(), switches="Z"))
    rig.emulator.settings[22] = 1
    with pytest.raises(PositionUnknown, match="ALARM:9"):
        rig.axis.home()
    assert rig.axis.unknown


def test_a_soft_reset_at_rest_can_be_verified():
    rig = bench("grbl")
    rig.emulator.receive(0x18)
    with pytest.raises(PositionUnknown):
        rig.axis.position()
    rig.axis.verify()
    assert rig.axis.position() == 50


@pytest.mark.parametrize("mode", ["vel", "torque"])
def test_simplefoc_in_another_mode_gets_no_target(mode):
    emulator = emulator_at("simplefoc", 50, VirtualClock())
    emulator.mode = mode
    with pytest.raises(OSError, match=f"{mode} mode"):
        connect("simplefoc", emulator)


def test_a_ringing_servo_is_waited_for():
    rig = bench("simplefoc")
    rig.emulator.ringing_rad = 0.01
    rig.axis.move_to(60)
    assert rig.clock.monotonic() >= rig.emulator.motor.arrival_s + 0.9 * rig.emulator.ringing_s


@pytest.mark.parametrize("kind", ["grbl", "simplefoc", "marlin"])
def test_homing_can_be_stopped(kind):
    emulator = emulator_at(kind, 90, **{"emergency_parser": True} if kind == "marlin" else {})
    rig = connect(kind, emulator)
    if kind == "grbl":
        emulator.settings[22] = 1
    emulator.motor.recount(1.0)
    emulator.motor.jammed, emulator.quickstop_s = True, 0.01
    threading.Timer(0.1, rig.axis.stop).start()
    with pytest.raises(OSError):
        rig.axis.home()
    assert rig.axis.unknown
    assert not emulator.motor.moving


def test_a_network_port_works_and_has_one_owner():
    emulator = emulator_at("moonlite", 50)
    with socket.create_server(("127.0.0.1", 0)) as server:
        url, done = f"socket://127.0.0.1:{server.getsockname()[1]}", threading.Event()

        def serve():
            with server.accept()[0] as client, serve_descriptor(emulator, client.fileno()):
                done.wait(10)

        threading.Thread(target=serve).start()
        with open_controller("moonlite", url) as controller:
            SerialAxis(controller, LIMITS, scale=scale_of("moonlite")).move_to(51)
            with pytest.raises(OSError, match="in use"), open_controller("moonlite", url):
                pass
        done.set()
    assert emulator.motor.physical == 510
