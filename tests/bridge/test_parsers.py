from functools import reduce
from operator import xor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from focuslock_bridge import CONTROLLERS, DRIVERS, SerialAxis
from focuslock_bridge.clock import VirtualClock
from focuslock_bridge.drivers.grbl import parse_status
from focuslock_bridge.drivers.marlin import numbered, parse_position
from focuslock_bridge.drivers.moonlite import half_degrees_to_c
from focuslock_bridge.link import MAX_LINE_BYTES, LineSplitter
from tests.bridge.bench import bench

quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)
microns = st.integers(-999_999, 999_999)


@quick
@given(st.lists(st.binary(max_size=40) | st.sampled_from([b"\r\n", b"x" * 200]), max_size=12))
def test_lines_do_not_depend_on_how_bytes_arrive(chunks):
    splitter, lines = LineSplitter(b"\r\n"), []
    for chunk in chunks:
        lines += splitter.feed(chunk)
        assert len(splitter.pending) <= MAX_LINE_BYTES + 1
    assert lines == LineSplitter(b"\r\n").feed(b"".join(chunks))
    assert all(0 < len(line) <= MAX_LINE_BYTES for line in lines)


def test_the_tail_of_an_overlong_line_is_not_taken_for_a_reply():
    splitter = LineSplitter(b"\n")
    assert splitter.feed(b"x" * 100_000) + splitter.feed(b"ok\nnext\n") == ["next"]


@quick
@given(st.lists(microns, min_size=1, max_size=6), st.sampled_from(["", "|Bf:100,1023|A:|TLR:0"]))
def test_a_grbl_status_is_read_whole_or_not_at_all(position, fields):
    line = f"<Hold:1|MPos:{','.join(f'{at / 1000:.3f}' for at in position)}{fields}>"
    assert parse_status(line).position == tuple(at / 1000 for at in position)
    assert not any(
        parse_status(line[:cut]) or parse_status(line[cut:]) for cut in range(1, len(line))
    )


@quick
@given(microns, microns)
def test_a_marlin_position_keeps_its_axes_apart(x, z):
    line = f"X:{x / 100:.2f} Y:0.00 Z:{z / 100:.2f} E:0.00 Count X:{x * 4} Y:0 Z:{z * 4}"
    assert [parse_position(line, axis) for axis in "XZ"] == [(x / 100, x * 4), (z / 100, z * 4)]
    assert parse_position(line.partition("Count")[0], "Z") is None


@quick
@given(st.integers(0, 10**6))
def test_a_marlin_line_carries_its_checksum(number):
    body, checksum = numbered(number, "M114").split(b"*")
    assert reduce(xor, body, int(checksum)) == 0


@quick
@given(st.integers(-32768, 32767))
def test_a_moonlite_temperature_is_signed(half_degrees):
    assert half_degrees_to_c(f"{half_degrees & 0xFFFF:04X}") == half_degrees / 2


@pytest.mark.parametrize("kind", CONTROLLERS)
@quick
@given(
    noise=st.binary(max_size=40) | st.text("0123456789.-,:|<>#\nMGZ ", max_size=40).map(str.encode)
)
def test_noise_before_a_reply_gives_the_true_position_or_a_fault(kind, noise):
    rig = bench(kind)
    rig.emulator.say(noise.decode("latin-1"))
    try:
        position = rig.axis.position()
    except OSError:
        assert rig.axis.unknown
    else:
        assert position == pytest.approx(50, abs=0.01)


@pytest.mark.parametrize("kind", CONTROLLERS)
@pytest.mark.parametrize("babble", [b"", b"x" * 64, b"$GPGGA,123519,4807.038,N\r\n"], ids=len)
def test_another_device_on_the_port_is_given_up_on(kind, babble):
    clock = VirtualClock()

    class Babbler:
        def read(self, wait):
            clock.sleep(0.005)
            return babble

        write = close = lambda *_: None

    with pytest.raises(OSError, match=r"no answer.*baud rate"):
        SerialAxis(DRIVERS[kind](Babbler, "bench", clock), (1, 2))
    assert clock.monotonic() < 15
