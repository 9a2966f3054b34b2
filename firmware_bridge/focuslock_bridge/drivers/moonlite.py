"""Moonlite focusers and their clones, in steps. They have no limits, homing or errors."""

import re
from collections import deque
from contextlib import suppress

from focuslock_bridge.controller import Controller, Drive, Reading
from focuslock_bridge.errors import NoReply, Refused

WORD, BYTE = r"[0-9A-Fa-f]{4}", r"[0-9A-Fa-f]{1,2}"
CONVERSION_S = 0.75
QUIET_S = 0.05
STEPS_PER_S_AT_DELAY_1 = 500


def half_degrees_to_c(word: str) -> float:
    return int.from_bytes(bytes.fromhex(word), "big", signed=True) / 2


class Moonlite(Controller):
    name = "moonlite"
    baud = 9600
    unit = "steps"
    channels = ("1", "2")
    reset_line = re.compile(r"(?i)ardufocus|\bready\b")
    terminators = b"#\r\n"
    span = (0.0, 65535.0)
    can_home = False

    def synchronise(self) -> None:
        # Replies carry no names, so the only way to be past the late ones is to wait for quiet.
        # A colon starts a command afresh; ":-#" keeps the focuser from moving by itself.
        self.ask(b":-#:GI#", BYTE)
        with suppress(NoReply):
            deque(self.lines(QUIET_S), maxlen=0)
        self.forget_partial_line()

    def describe(self, channel: str) -> Drive:
        delay = self.agreed(lambda: self._get(channel, "GD", BYTE))
        return Drive(1.0, STEPS_PER_S_AT_DELAY_1 / max(delay, 1))

    def read_once(self, channel: str) -> Reading:
        moving = self._get(channel, "GI", BYTE)  # first: a position read before it could be old
        return Reading(float(self._get(channel, "GP", WORD)), bool(moving))

    def send_target(self, channel: str, start: float, target: float, speed: float) -> None:
        self.write(_frame(channel, f"SN{round(target):04X}"))
        stored = self._get(channel, "GN", WORD)
        # One wrong letter turns "set target" into "set position", so check both before going.
        if self._get(channel, "GP", WORD) != start and all(
            self.retry(lambda: self._get(channel, "GP", WORD)) != start for _ in range(3)
        ):
            self.lose_position("its count changed although no move was started")
        if stored != round(target):
            raise Refused(f"{self.label} did not store the target {target:g}")
        self.write(_frame(channel, "FG"))

    def halt(self, channel: str, low: float, high: float) -> None:
        self.write(_frame(channel, "FQ"))

    def send_command(self, text: str) -> None:
        self.ask(text.encode("ascii") + b":GI#", BYTE)

    def temperature_c(self) -> float:
        self.regardless(lambda: self.write(b":C#"))
        self.clock.sleep(CONVERSION_S)
        word = self.regardless(lambda: self.agreed(lambda: self.ask(b":GT#", WORD)[0]))
        return half_degrees_to_c(word)

    def _get(self, channel: str, command: str, reply: str) -> int:
        return int(self.ask(_frame(channel, command), reply)[0], 16)


def _frame(channel: str, command: str) -> bytes:
    return f":{channel.removeprefix('1')}{command}#".encode()
