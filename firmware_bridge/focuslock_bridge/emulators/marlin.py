"""Marlin 2.1 with its stock configuration."""

import re
from collections import deque
from functools import reduce
from operator import xor

from focuslock_bridge.clock import WALL_CLOCK, Clock
from focuslock_bridge.emulators.base import Emulator

AXES = "XYZ"
MIN_STEPS = 6
KEEPALIVE_S = 2.0
RELEASE_S = 120.0
LINE_BYTES = 96
SILENT_COMMANDS = {"G21", "G90", "M110"}
OUTPUT_COMMANDS = {"M42", "M106", "M107", "M280", "M355"}


class MarlinEmulator(Emulator):
    """Without `emergency_parser`, as in stock builds, `M410` waits its turn behind `M400`."""

    channels = ("Z", "X", "Y")
    step = 0.0025
    speed = 5.0
    banner = (
        b"start\nPowerUp\nMarlin bugfix-2.1.x\necho: Free Memory: 0  PlannerBufferBytes: 1472\n"
    )

    def __init__(self, clock: Clock = WALL_CLOCK, *, emergency_parser: bool = False) -> None:
        self.emergency_parser = emergency_parser
        self.temperature_c = 19.38
        self.quickstop_s = 2.0
        super().__init__(clock)

    def power_on(self) -> None:
        self.release_s = RELEASE_S
        self._line = b""
        self._lines: deque[str] = deque()
        self._moves: deque[tuple[str, float, float]] = deque()
        self._last_number = 0
        self._shown = dict.fromkeys(AXES, 0.0)
        self._shift = dict.fromkeys(AXES, 0.0)
        self._planned: dict[str, float] = {}
        self._homing: list[str] = []
        self._feed = 25.0
        self._blocked = self._halted = False
        self._blocked_until_s = self._busy_at_s = 0.0

    def kill(self) -> None:
        self._quickstop()
        self._halted = True
        self.say("Error:Printer halted. kill() called!\n")

    def receive(self, byte: int) -> None:
        if self._halted:
            return
        if byte == ord("\b"):
            self._line = self._line[:-1]
            return
        if byte not in b"\r\n":
            self._line = (self._line + bytes([byte]))[:LINE_BYTES]
            return
        line, self._line = self._line.strip(), b""
        if self.emergency_parser and b"M410" in line:
            self._quickstop()
        if line:
            self._lines.append(line.decode("latin-1"))

    def tick(self) -> None:
        while not self._halted:
            while self._moves and not self.moving:
                axis, target, speed = self._moves.popleft()
                self.motors[axis].go(target, speed)
            now_s = self.clock.monotonic()
            if self._blocked and (self.moving or now_s < self._blocked_until_s):
                if now_s >= self._busy_at_s:
                    self._busy_at_s = now_s + KEEPALIVE_S
                    self.say("echo:busy: processing\n")
                return
            if self._blocked:
                self._finish_blocking()
            elif not self._lines:
                return
            elif (command := self._checked(self._lines.popleft())) is not None:
                self._execute(command)

    def _finish_blocking(self) -> None:
        for axis in self._homing:
            self.motors[axis].recount(0.0)
            self._shift[axis] = 0.0
            self._planned.pop(axis, None)
        self._blocked, self._homing = False, []
        self.say("ok\n")

    def _checked(self, line: str) -> str | None:
        """Only a line that begins with N is checked, and it must follow the last such line."""
        if not (start := re.match(r"N(\d*) ?", line)):
            return line.partition("*")[0]
        body, star, checksum = line.rpartition("*")
        number = int(start[1] or 0)
        if number != self._last_number + 1 and "M110" not in line:
            problem = "Line Number is not Last Line Number+1"
        elif not star:
            problem = "No Checksum with line number"
        elif checksum != str(reduce(xor, body.encode("latin-1"))):
            problem = "checksum mismatch"
        else:
            self._last_number = number
            return body[start.end() :]
        self.say(f"Error:{problem}, Last Line: {self._last_number}\n")
        self.say(f"Resend: {self._last_number + 1}\nok\n")
        return None

    def _execute(self, command: str) -> None:
        code, _, rest = command.partition(" ")
        words = {name: float(value) for name, value in re.findall(r"([A-Z])(-?\d+\.?\d*)", rest)}
        if code in ("M400", "M410", "G28"):
            self._block(code, rest)
            return
        if code == "M105":
            self.say(f"ok T:{self.temperature_c:.2f} /0.00 B:19.38 /0.00 @:0 B@:0\n")
            return
        if code == "M112":
            self.kill()
            return
        if code in ("G0", "G1"):
            self._feed = words.get("F", self._feed * 60) / 60 or self._feed
            for axis in words.keys() & AXES:
                self._plan(axis, words[axis])
        elif code == "G92":
            for axis in words.keys() & AXES:
                self._shift[axis] = words[axis] - self._target(axis)
                self._shown[axis] = self._target(axis)
            self._report()
        elif code == "M114":
            self._report()
        elif code == "M118":
            self.say(f"{rest}\n")
        elif code == "M84":
            self.release_s = words.get("S", self.release_s)
        elif code == "M503":
            self._list_settings()
        elif code in OUTPUT_COMMANDS:
            self.note_command(command)
        elif code not in SILENT_COMMANDS:
            self.say(f'echo:Unknown command: "{command}"\n')
        self.say("ok\n")

    def _block(self, code: str, rest: str) -> None:
        now_s = self.clock.monotonic()
        self._blocked, self._busy_at_s = True, now_s + KEEPALIVE_S
        if code == "M410":
            self._quickstop()
            self._blocked_until_s = now_s + self.quickstop_s
        elif code == "G28":
            self._homing = [axis for axis in AXES if axis in rest] or list(AXES)
            for axis in self._homing:
                self._moves.append((axis, -self.motors[axis].origin, self.motors[axis].speed))

    def _quickstop(self) -> None:
        self._moves.clear()
        self._planned.clear()
        for motor in self.motors.values():
            motor.halt()

    def _target(self, axis: str) -> float:
        return self._planned.get(axis, self.motors[axis].count)

    def _plan(self, axis: str, logical: float) -> None:
        target, step = logical - self._shift[axis], self.motors[axis].step
        self._planned.setdefault(axis, self.motors[axis].count)
        self._shown[axis] = target
        if abs(round(target / step) - round(self._planned[axis] / step)) >= MIN_STEPS:
            self._planned[axis] = target
            self._moves.append((axis, target, self._feed))

    def _report(self) -> None:
        shown, counts = [], []
        for axis in AXES:
            motor = self.motors[axis]
            native = self._shown[axis] if axis in self._planned else motor.count
            shown.append(f"{axis}:{native + self._shift[axis] + 1e-9:.2f}")
            counted = self._target(axis) if self.moving or self._moves else motor.count
            counts.append(f"{axis}:{round(counted / motor.step)}")
        self.say(f"{' '.join(shown)} E:0.00 Count {' '.join(counts)}\n")

    def _list_settings(self) -> None:
        motors = [(axis, self.motors[axis]) for axis in AXES]
        steps = " ".join(f"{axis}{1 / motor.step:.2f}" for axis, motor in motors)
        speeds = " ".join(f"{axis}{motor.speed:.2f}" for axis, motor in motors)
        self.say(f"echo:; Steps per unit:\necho:  M92 {steps} E500.00\n")
        self.say(f"echo:; Max feedrates (units/s):\necho:  M203 {speeds} E25.00\n")
        self.say("echo:  M201 X3000.00 Y3000.00 Z100.00 E10000.00\n")
