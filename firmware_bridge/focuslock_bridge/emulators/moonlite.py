"""A Moonlite focuser, or with `clone` the Ardufocus firmware."""

import re

from focuslock_bridge.clock import WALL_CLOCK, Clock
from focuslock_bridge.emulators.base import Emulator

COMMAND_BYTES = 16
NO_PROBE_C = -13.0  # what a clone reads with nothing attached


class MoonliteEmulator(Emulator):
    """The original has no banner, so only its count shows a reset."""

    channels = ("1", "2")
    step = 1.0
    speed = 250.0

    def __init__(self, clock: Clock = WALL_CLOCK, *, clone: bool = False) -> None:
        self.clone = clone
        self.temperature_c: float | None = 21.5
        self.banner = b"Ardufocus 0.2a-master ready.\n\n" if clone else b""
        super().__init__(clock)

    def power_on(self) -> None:
        self.compensating = False
        self._command: bytes | None = None
        self._targets = dict.fromkeys(self.channels, 0)
        self._converted_c = 0.0

    def receive(self, byte: int) -> None:
        if byte == ord(":"):
            self._command = b""
        elif self._command is not None and byte == ord("#"):
            command, self._command = self._command.decode("latin-1"), None
            channel = "2" if command.startswith("2") else "1"
            self._execute(channel, command.removeprefix("2"))
        elif self._command is not None:
            self._command = (self._command + bytes([byte]))[:COMMAND_BYTES]

    def _execute(self, channel: str, command: str) -> None:
        motor = self.motors[channel]
        digits = re.match(r"[0-9A-F]{0,4}", command[2:])
        value = int(digits[0] or "0", 16) if digits else 0
        match command[:2]:
            case "GP":
                self.say(f"{round(motor.count):04X}#")
            case "GN":
                self.say(f"{self._targets[channel]:04X}#")
            case "GI":
                self.say(f"{motor.moving:0{1 + self.clone}d}#" if motor.moving else "00#")
            case "GT":
                self.say(f"{round(self._converted_c * 2) & 0xFFFF:04X}#")
            case "GV":
                self.say("00##" if self.clone else "10")
            case "GD":
                self.say(f"{max(round(500 / motor.speed), 2):02X}#")
            case "GH":
                self.say("00#")
            case "C":
                probed_c = self.temperature_c
                self._converted_c = NO_PROBE_C if probed_c is None else probed_c
            case "SN":
                self._targets[channel] = value
            case "SP":
                motor.recount(value)
            case "FG":
                motor.go(self._targets[channel])
            case "FQ":
                motor.halt()
            case "+" | "-":
                self.compensating = command == "+"
            case "SD" | "SF" | "SH" | "SC":
                pass
            case _:
                self.note_command(f":{command}#")
