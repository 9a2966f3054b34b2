"""INDI's own Moonlite driver, as an independent client of our emulator, on loopback."""

import os
import select
import socket
import subprocess
import time
from contextlib import ExitStack
from xml.etree.ElementTree import XMLPullParser

import pytest

from focuslock_bridge.emulators import serve_descriptor
from focuslock_bridge.emulators.moonlite import MoonliteEmulator

pytestmark = pytest.mark.system


class Indi:
    """The driver speaks XML on its standard streams."""

    def __init__(self, process):
        self._process, self._parser, self.values = process, XMLPullParser(["end"]), {}
        self._parser.feed("<stream>")
        self._send('<getProperties version="1.7"/>')

    def _send(self, text):
        self._process.stdin.write(text.encode() + b"\n")
        self._process.stdin.flush()

    def set(self, kind, vector, **members):
        body = "".join(f'<one{kind} name="{k}">{v}</one{kind}>' for k, v in members.items())
        self._send(f'<new{kind}Vector device="MoonLite" name="{vector}">{body}</new{kind}Vector>')

    def wait_for(self, name, holds):
        deadline = time.monotonic() + 30
        while name not in self.values or not holds(self.values[name]):
            assert time.monotonic() < deadline, f"{name} is {self.values.get(name)}"
            if select.select([self._process.stdout], [], [], 0.5)[0]:
                self._read()

    def _read(self):
        if not (line := self._process.stdout.readline()).startswith(b"<?xml"):
            self._parser.feed(line)
        for _, element in self._parser.read_events():
            vector = element.tag.endswith("Vector")
            self.values[element.get("name")] = element.get("state") if vector else element.text


@pytest.mark.parametrize("clone", [False, True])
def test_indi_reads_moves_and_stops_the_emulator(tmp_path, clone):
    emulator = MoonliteEmulator(clone=clone)
    emulator.motor.place(1000)
    emulator.temperature_c = -5.5
    with ExitStack() as stack:
        server = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        server.settimeout(30)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        home = os.environ | {"HOME": str(tmp_path)}
        process = stack.enter_context(subprocess.Popen("indi_moonlite_focus", env=home, **pipes))
        stack.callback(process.kill)
        indi = Indi(process)
        indi.set("Switch", "CONNECTION_MODE", CONNECTION_SERIAL="Off", CONNECTION_TCP="On")
        indi.set("Text", "DEVICE_ADDRESS", ADDRESS="127.0.0.1", PORT=server.getsockname()[1])
        indi.wait_for("PORT", lambda port: port.strip() == str(server.getsockname()[1]))
        indi.set("Switch", "CONNECTION", CONNECT="On", DISCONNECT="Off")
        client = stack.enter_context(server.accept()[0])
        stack.enter_context(serve_descriptor(emulator, client.fileno()))
        indi.wait_for("FOCUS_ABSOLUTE_POSITION", lambda at: float(at) == 1000)
        indi.wait_for("TEMPERATURE", lambda reading: float(reading) == -5.5)

        indi.set("Number", "ABS_FOCUS_POSITION", FOCUS_ABSOLUTE_POSITION=1200)
        indi.wait_for("FOCUS_ABSOLUTE_POSITION", lambda at: float(at) == 1200)
        indi.wait_for("ABS_FOCUS_POSITION", lambda state: state == "Ok")
        assert emulator.motor.physical == 1200

        indi.set("Number", "ABS_FOCUS_POSITION", FOCUS_ABSOLUTE_POSITION=9000)
        indi.wait_for("FOCUS_ABSOLUTE_POSITION", lambda at: 1250 < float(at) < 9000)
        indi.set("Switch", "FOCUS_ABORT_MOTION", ABORT="On")
        indi.wait_for("FOCUS_ABORT_MOTION", lambda _: not emulator.moving)
        assert 1250 < emulator.motor.physical < 9000
