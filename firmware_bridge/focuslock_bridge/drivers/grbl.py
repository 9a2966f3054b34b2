"""Grbl 1.1, grblHAL and FluidNC. Moves are jogs in machine coordinates, in millimetres."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from focuslock_bridge.controller import (
    COMMAND_S,
    HOMING_S,
    REPLY_S,
    Controller,
    Drive,
    Reading,
)
from focuslock_bridge.errors import NoReply, PositionUnknown, Refused

AXES = "XYZABC"
JOG_CANCEL, SOFT_RESET = b"\x85", b"\x18"
STATES = "Idle|Run|Jog|Hold|Door|Home|Alarm|Check|Sleep|Tool"
VECTOR = r"-?\d{1,6}\.\d{3,4}(?:,-?\d{1,6}\.\d{3,4}){0,7}"
REPORTS_PER_OFFSET = 30
SILENCES_BEFORE_RESET = 8
OUTPUTS_OFF = re.compile(r"(?i)( *M0?[59] *)+")
ERRORS = {
    5: "homing is not enabled; set $22=1 if the axis has a switch",
    8: "it is not idle",
    9: "it is locked by an alarm",
    15: "the target is beyond its soft limits; check limits and scale against $130 to $132",
}


@dataclass(frozen=True)
class Status:
    """A status report. `offset` turns a work position into a machine position."""

    state: str
    in_work_frame: bool
    position: tuple[float, ...]
    offset: tuple[float, ...] | None


def parse_status(line: str) -> Status | None:
    report = re.fullmatch(rf"<({STATES})(?::\d+)?\|([MW])Pos:({VECTOR})(\|[^<>]*)?>", line)
    if report is None:
        return None
    state, frame, position, fields = report.groups("")
    offset = re.search(rf"\|WCO:({VECTOR})(?:\||$)", fields)
    return Status(state, frame == "W", _vector(position), _vector(offset[1]) if offset else None)


def _vector(text: str) -> tuple[float, ...]:
    return tuple(map(float, text.split(",")))


class Grbl(Controller):
    name = "grbl"
    baud = 115200
    unit = "mm"
    channels = tuple("ZXYABC")
    reset_line = re.compile(r"Grbl(HAL)? \d|for help\]|to unlock\]")

    def prepare(self) -> None:
        self._reported_unit_mm = 1.0
        self._offset: tuple[float, ...] | None = None
        self._silences = 0

    def notice(self, line: str) -> None:
        if alarm := re.search(r"ALARM:\d+|Reset to continue", line):
            self._silences = SILENCES_BEFORE_RESET - 2
            self.lose_position(f"the controller reported {alarm[0]}")
        super().notice(line)

    def synchronise(self) -> None:
        self._silences += 1
        if (
            self._silences % SILENCES_BEFORE_RESET == 0
        ):  # a limit alarm silences Grbl until it is reset
            self.write(SOFT_RESET)
        # "=" spoils a half-received line; the empty line clears grblHAL's repeating error.
        self.ask(b"=\n\n$G\n", r"\[GC:.*")
        self._until_ok(self.lines())
        self._silences, self._offset = 0, None

    def describe(self, channel: str) -> Drive:
        index = AXES.index(channel)
        wanted = (13, 100 + index, 110 + index, 120 + index)
        inches, steps_per_mm, mm_per_min, acceleration = self.agreed(lambda: self._settings(wanted))
        self._reported_unit_mm = 25.4 if inches else 1.0
        # A step finer than the report's last digit could not be read back.
        digit_mm = 0.00254 if inches else 0.001
        step_mm = max(1 / (steps_per_mm or 1000), digit_mm)
        return Drive(step_mm, (mm_per_min or 200) / 60, acceleration or 10)

    def read_once(self, channel: str) -> Reading:
        status = self._status()
        if status.state == "Alarm":
            self.lose_position("the controller is in its alarm state")
        if status.state not in ("Idle", "Run", "Jog"):
            raise Refused(f"{self.label} is in its {status.state} state; resume or reset it")
        position = status.position
        if status.in_work_frame:
            offset = self._work_offset(status)
            position = tuple(at + by for at, by in zip(position, offset, strict=False))
        if AXES.index(channel) >= len(position):
            raise Refused(f"{self.label} has no {channel} axis")
        position_mm = position[AXES.index(channel)] * self._reported_unit_mm
        return Reading(position_mm, status.state != "Idle")

    def send_target(self, channel: str, start: float, target: float, speed: float) -> None:
        # The feed comes last, so that a line cut short is refused rather than misread.
        self._line(f"$J=G53 G21 {channel}{target:.4f} F{speed * 60:.2f}")

    def halt(self, channel: str, low: float, high: float) -> None:
        self.write(JOG_CANCEL)

    def interrupt(self) -> None:
        if self.homing:
            self.write(SOFT_RESET)

    def send_command(self, text: str) -> None:
        try:
            self._line(text, COMMAND_S)
        except Refused:
            # An alarm refuses all G-code, but has itself turned the spindle and coolant pins off.
            if not (OUTPUTS_OFF.fullmatch(text) and self._status().state == "Alarm"):
                raise

    def home(self, channel: str, command: str | None) -> None:
        self._wake()
        try:  # a failed cycle says ALARM before its ok, which `notice` raises
            self.attempt(lambda: self._line(command or "$H", HOMING_S))
        except NoReply:
            self.write(SOFT_RESET)
            raise

    def unlock(self, channel: str) -> None:
        if self._wake() == "Alarm":
            self.retry(lambda: self._line("$X"))

    def cautions(self) -> list[tuple[str, str]]:
        if self.regardless(lambda: self.agreed(lambda: self._settings((20,)))) != [0]:
            return []
        risk = "soft limits are off, so Grbl would obey a target corrupted on the wire"
        return [(risk, "If it can home, set $22=1, $20=1 and the travel in $130 to $132")]

    def _wake(self) -> str:
        """Return "Idle" or "Alarm", resetting the controller out of any other state."""
        with suppress(NoReply, PositionUnknown):
            if (state := self.attempt(self._status).state) in ("Idle", "Alarm"):
                return state
        self.write(SOFT_RESET)
        for _ in range(4):  # the alarm, the banner and the hint to unlock each raise once
            with suppress(NoReply, PositionUnknown):
                return self.attempt(self._status).state
        return self.retry(self._status).state

    def _status(self) -> Status:
        return next(filter(None, map(parse_status, self.request(b"?"))))

    def _work_offset(self, status: Status) -> tuple[float, ...]:
        """The offset comes only now and then; a new one is believed when it comes again."""
        if self._offset is not None and status.offset in (None, self._offset):
            return self._offset
        seen = status.offset
        for _ in range(3 * REPORTS_PER_OFFSET):
            if (offset := self._status().offset) is not None:
                if offset == seen:
                    self._offset = offset
                    return offset
                seen = offset
        raise NoReply(f"{self.label} did not report its work offset")

    def _settings(self, numbers: tuple[int, ...]) -> list[float | None]:
        matches = (re.match(r"\$(\d+)=(\d+\.?\d*)", line) for line in self._line("$$", 2.0))
        found = {int(match[1]): float(match[2]) for match in matches if match}
        return [found.get(number) for number in numbers]

    def _line(self, text: str, timeout_s: float = REPLY_S) -> list[str]:
        return self._until_ok(self.request(text.encode("ascii") + b"\n", timeout_s), text)

    def _until_ok(self, lines: Iterator[str], sent: str = "") -> list[str]:
        body = []
        while (line := next(lines)) != "ok":
            if sent and (error := re.fullmatch(r"error:(\d+)", line)):
                meaning = ERRORS.get(int(error[1]), "see its list of error codes")
                raise Refused(f"{self.label} refused {sent!r} with {line}: {meaning}")
            body.append(line)
        return body
