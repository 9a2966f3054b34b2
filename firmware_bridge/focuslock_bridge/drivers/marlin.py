"""Marlin 2, in millimetres.

An `ok` proves little here: unknown commands earn one too, and `M114` reports the target of a move
still under way. So lines go in batches, numbered and checksummed, and each batch ends by echoing a
token. Marlin takes no line after a missing one, so the token proves that all before it ran,
and a controller that has been reset meanwhile makes no move.
"""

import re
from functools import reduce
from operator import xor
from statistics import median

from focuslock_bridge.controller import COMMAND_S, HOMING_S, REPLY_S, Controller, Drive, Reading
from focuslock_bridge.errors import NoReply, Refused

BUSY_S = 3.0  # Marlin says "busy" every 2 s while a command blocks
NUMBER = r"-?\d{1,9}(?:\.\d{1,6})?"
LINE_NUMBERS = 1_000_000
LINE_BYTES = 96


def numbered(number: int, command: str) -> bytes:
    line = f"N{number} {command}".encode("ascii")
    return b"%s*%d\n" % (line, reduce(xor, line))


def parse_position(line: str, axis: str) -> tuple[float, int] | None:
    """Return one axis of an `M114` reply: millimetres as printed, and the step count."""
    shown, _, counted = line.partition(" Count ")
    millimetres = re.search(rf"(?:^| ){axis}:({NUMBER})(?: |$)", shown)
    steps = re.search(rf"(?:^| ){axis}: ?(-?\d{{1,10}})(?: |$)", counted)
    return (float(millimetres[1]), int(steps[1])) if millimetres and steps else None


class Marlin(Controller):
    name = "marlin"
    baud = 250000
    unit = "mm"
    channels = ("Z", "X", "Y")
    reset_line = re.compile(r"^start$|^Marlin |^PowerUp|^ ?(External|Brown out|Watchdog) Reset")
    least_move_steps = 6
    blind_while_moving = True

    def prepare(self) -> None:
        self._next_number = 1
        self._step_mm: dict[str, float] = {}
        self._offset_mm: dict[str, float] = {}
        self._blocked = False

    def notice(self, line: str) -> None:
        if re.search(r"Printer (halted|stopped)|endstops hit", line):
            self.lose_position(f"the controller reported {line!r}")
        super().notice(line)

    def synchronise(self) -> None:
        self.write(b"\b" * LINE_BYTES + b"*\n")  # rub out a half-received line
        # Without M84 the motors are released, and can slip, after 120 s idle.
        self._batch("M84 S0", renumber=True)

    def describe(self, channel: str) -> Drive:
        steps_per_mm, speed, acceleration = self.agreed(lambda: self._settings(channel))
        self._step_mm[channel] = 1 / steps_per_mm
        self._measure_offset(channel)
        return Drive(1 / steps_per_mm, speed, acceleration)

    def read_once(self, channel: str) -> Reading:
        millimetres, steps = self._position(channel)
        if millimetres == 0 and steps == 0:  # as after a reset, which clears any offset
            self._offset_mm[channel] = 0.0
        return Reading(steps * self._step_mm[channel] + self._offset_mm[channel], moving=False)

    def send_target(self, channel: str, start: float, target: float, speed: float) -> None:
        self._batch("G90", f"G1 {channel}{target:.4f} F{speed * 60:.2f}")

    def halt(self, channel: str, low: float, high: float) -> None:
        self.retry(lambda: self._batch("M410", timeout_s=BUSY_S))

    def interrupt(self) -> None:
        if self._blocked:  # heard at once only by firmware built with EMERGENCY_PARSER
            self.write(b"M410\n")

    def send_command(self, text: str) -> None:
        for line in self._batch(text, timeout_s=BUSY_S):
            if "Unknown command" in line:
                raise Refused(f"{self.label} does not know the command {text!r}")

    def home(self, channel: str, command: str | None) -> None:
        self.attempt(lambda: self._blocking(command or f"G28 {channel}", limit_s=HOMING_S))
        self._measure_offset(channel)

    def unlock(self, channel: str) -> None:
        self._measure_offset(channel)

    def temperature_c(self) -> float:
        """Read the first hot end's thermistor input."""
        return self.regardless(lambda: median(self.retry(self._temperature_c) for _ in range(3)))

    def _temperature_c(self) -> float:
        for line in self._batch("M105"):
            if reading := re.match(rf"ok T:({NUMBER}) /", line):
                return float(reading[1])
        raise Refused(f"{self.label} reports no thermistor")

    def _measure_offset(self, channel: str) -> None:
        """`G92` and home offsets shift the coordinates of `G1`, but not the step count."""
        millimetres, steps = self.agreed(lambda: self._position(channel))
        step_mm = self._step_mm[channel]
        offset_steps = round(millimetres / step_mm) - steps
        shifted = abs(offset_steps) > self.least_move_steps + 0.005 / step_mm
        self._offset_mm[channel] = offset_steps * step_mm if shifted else 0.0

    def _position(self, channel: str) -> tuple[float, int]:
        due_s = max(self.deadlines_s.values(), default=0.0) - self.clock.monotonic()
        lines = self._blocking("M400", "M114", limit_s=due_s if self.deadlines_s else COMMAND_S)
        for line in reversed(lines):
            if position := parse_position(line, channel):
                return position
        raise NoReply(f"{self.label} did not report its position")

    def _settings(self, channel: str) -> list[float]:
        report = "\n".join(self._batch("M503", timeout_s=BUSY_S))
        found = [re.search(rf"M{code} .*?{channel}(\d+\.\d+)", report) for code in (92, 203, 201)]
        values = [float(match[1]) for match in found if match]
        if len(values) < len(found) or 0 in values:
            raise Refused(f"{self.label} did not list M92, M203 and M201 for {channel} in M503")
        return values

    def _blocking(self, *commands: str, limit_s: float) -> list[str]:
        self._blocked = True
        try:
            return self._batch(*commands, timeout_s=BUSY_S, limit_s=limit_s)
        finally:
            self._blocked = False

    def _batch(
        self,
        *commands: str,
        timeout_s: float = REPLY_S,
        limit_s: float = COMMAND_S,
        renumber: bool = False,
    ) -> list[str]:
        """Run commands, and return their output. "Busy" lines extend the wait, up to `limit_s`."""
        first, batch = self._next_number, list(commands)
        if renumber or first > LINE_NUMBERS:
            first = first % LINE_NUMBERS + 1
            batch.insert(0, f"M110 N{first}")
        token = f"done{first}."
        batch.append(f"M118 {token}")
        self._next_number = first + len(batch)
        deadline_s = self.clock.monotonic() + limit_s
        data = b"".join(numbered(first + index, line) for index, line in enumerate(batch))
        lines, output = self.request(data, timeout_s), []
        while (line := next(lines)) != token:
            if line.startswith("echo:busy"):
                if self.clock.monotonic() > deadline_s:
                    self.write(b"M410\n")
                    self.lose_position("a move missed its deadline; is the motor stalled?")
                lines = self.lines(BUSY_S)
            elif line.startswith("Resend:"):  # the token is unlikely to come now
                lines = self.lines(REPLY_S / 5)
            output.append(line)
        return output
