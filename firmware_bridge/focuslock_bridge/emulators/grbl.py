"""Grbl 1.1h, and grblHAL where it differs."""

import re
from collections import deque

from focuslock_bridge.clock import WALL_CLOCK, Clock
from focuslock_bridge.emulators.base import Emulator

AXES = "XYZ"
WORDS = re.compile(r"([A-Z])([-+]?(?:\d+\.?\d*|\.\d+))")
G_CODES = {0, 1, 4, 20, 21, 53, 54, 90, 91, 92, 92.1}
PULL_OFF_MM = -1.0
LINE_BYTES = 80


class GrblEmulator(Emulator):
    """`switches` names the axes that have a homing switch; `hal` makes it grblHAL."""

    channels = ("Z", "X", "Y")
    step = 0.004
    speed = 500 / 60

    def __init__(self, clock: Clock = WALL_CLOCK, *, hal: bool = False, switches: str = AXES):
        self.hal, self.switches = hal, switches
        self.settings = {10: 1.0, 13: 0.0, 20: 0.0, 22: 0.0, 130: 200.0, 131: 200.0, 132: 200.0}
        self.settings |= {120: 10.0, 121: 10.0, 122: 10.0}
        self.work_offset = dict.fromkeys(AXES, 0.0)
        name = "GrblHAL 1.1f ['$' or '$HELP'" if hal else "Grbl 1.1h ['$'"
        self.banner = f"\r\n{name} for help]\r\n".encode()
        super().__init__(clock)

    def power_on(self) -> None:
        self.state = "Alarm" if self.settings[22] else "Idle"
        self._line = b""
        self._lines: deque[str] = deque()
        self._moves: deque[tuple[dict[str, float], float]] = deque()
        self._silenced = self._dwelling = self._status_wanted = self._cycling = False
        self._reports = self._repeating_error = 0
        self._feed = 0.0

    def alarm(self, code: int) -> None:
        """A hard (1) or soft (2) limit: motion ends, and only a reset gets an answer."""
        self._cancel()
        self.state, self._silenced = "Alarm", True
        self.say(f"ALARM:{code}\r\n[MSG:Reset to continue]\r\n")

    def receive(self, byte: int) -> None:
        if byte == 0x18:
            self._soft_reset()
        elif self._silenced:
            return
        elif byte == ord("?"):
            self._status_wanted = True
            if not self._cycling:  # ahead of any line still waiting to be parsed
                self._report()
        elif byte in (0x85, ord("!")) and self.state == "Jog":
            self._cancel()
        elif byte == ord("!") and self.state in ("Idle", "Run"):
            self._cancel()
            self.state = "Hold:0"
        elif byte == ord("~") and self.state == "Hold:0":
            self.state = "Idle"
        elif byte in b"\r\n":
            if not (self.hal and byte == ord("\r")):
                self._lines.append(self._line.decode().upper())
                self._line = b""
        elif ord(" ") < byte < ord("~") and byte != ord("!"):
            self._line = (self._line + bytes([byte]))[: LINE_BYTES + 1]

    def tick(self) -> None:
        self._advance()
        while self._lines and not (self._silenced or self._dwelling or self._cycling):
            error = self._execute(self._lines.popleft())
            if error is not None:
                self.say(f"error:{error}\r\n" if error else "ok\r\n")
            self._advance()

    def _advance(self) -> None:
        while self._moves and not self.moving:
            targets, speed = self._moves.popleft()
            for axis, target in targets.items():
                self.motors[axis].go(target, speed)
        if self.moving:
            return
        if self._cycling:
            self._finish_homing()
        elif self.state in ("Run", "Jog"):
            self.state = "Idle"
        if self._dwelling and self.state == "Idle":
            self._dwelling = False
            self.say("ok\r\n")

    def _cancel(self) -> None:
        self._moves.clear()
        for motor in self.motors.values():
            motor.halt()

    def _soft_reset(self) -> None:
        alarmed = self.state == "Alarm" or self.moving
        self.say("ok\r\n" if self._silenced else "ALARM:3\r\n" if self.moving else "")
        self._cancel()
        self.power_on()
        self.state = "Alarm" if alarmed else "Idle"
        self.say(self.banner.decode() + ("[MSG:'$H'|'$X' to unlock]\r\n" if alarmed else ""))

    def _report(self) -> None:
        unit_mm, digits = (25.4, 4) if self.settings[13] else (1.0, 3)
        in_machine_frame = int(self.settings[10]) & 1

        def vector(values: list[float]) -> str:
            return ",".join(f"{value / unit_mm + 0.0:.{digits}f}" for value in values)

        offset = [self.work_offset[axis] for axis in AXES]
        shown = [self.motors[axis].count for axis in AXES]
        if not in_machine_frame:
            shown = [at - by for at, by in zip(shown, offset, strict=True)]
        fields = [self.state, f"{'M' if in_machine_frame else 'W'}Pos:{vector(shown)}"]
        fields += ["Bf:100,1023"] * self.hal + ["FS:0,0"]
        fields += {0: [f"WCO:{vector(offset)}"], 1: ["Ov:100,100,100"]}.get(self._reports % 10, [])
        self._reports, self._status_wanted = self._reports + 1, False
        self.say(f"<{'|'.join(fields)}>\r\n")

    def _execute(self, line: str) -> int | None:
        """Return an error code, 0 for ok, or None where the answer comes later."""
        if not line:
            self._repeating_error = 0
            return 0
        if len(line) > LINE_BYTES:
            return 11
        if line.startswith("$"):
            return self._system(line[1:])
        if self.state in ("Alarm", "Jog"):
            return 9
        error = self._repeating_error or self._gcode(line, jog=False)
        self._repeating_error = (error or 0) * self.hal
        return error

    def _system(self, line: str) -> int | None:
        if line.startswith("J="):
            return self._gcode(line[2:], jog=True) if self.state in ("Idle", "Jog") else 8
        if line == "G":
            self.say("[GC:G0 G54 G17 G21 G90 G94 M5 M9 T0 F0 S0]\r\n")
        elif line == "X":
            if self.state == "Alarm":
                self.state = "Idle"
                self.say("[MSG:Caution: Unlocked]\r\n")
        elif self.state not in ("Idle", "Alarm"):
            return 8
        elif line == "I":
            self.say("[VER:1.1h.20190830:]\r\n[OPT:V,15,128]\r\n")
        elif line == "$":
            listed = dict(self.settings)
            for index, axis in enumerate(AXES):
                motor = self.motors[axis]
                listed |= {100 + index: 1 / motor.step, 110 + index: motor.speed * 60}
            for number, value in sorted(listed.items()):
                self.say(f"${number}={value:.{3 * (number >= 100)}f}\r\n")
        elif line.startswith("H"):
            return self._start_homing(line[1:])
        elif setting := re.fullmatch(r"(\d+)=(\d+\.?\d*)", line):
            if setting[1] == "20" and float(setting[2]) and not self.settings[22]:
                return 10
            self.settings[int(setting[1])] = float(setting[2])
        else:
            return 3
        return 0

    def _start_homing(self, axes: str) -> int | None:
        if not self.settings[22]:
            return 5
        self.state = "Home"
        if axes and not (self.hal and set(axes) <= set(AXES)):
            return 3  # and stock firmware stays in Home
        self._cycling, self._homed = True, axes or AXES
        for axis in self._homed:
            motor = self.motors[axis]
            motor.go(PULL_OFF_MM - motor.origin, delay_s=0.05)
        return None

    def _finish_homing(self) -> None:
        self._cycling = False
        for axis in self._homed:
            self.motors[axis].recount(PULL_OFF_MM)
        if not set(self._homed) <= set(self.switches):
            self.state = "Alarm"
            self.say("ALARM:9\r\nok\r\n")
            self._soft_reset()
            return
        if self._status_wanted:
            self._report()
        self.state = "Idle"
        self.say("ok\r\n")

    def _gcode(self, line: str, jog: bool) -> int | None:
        if WORDS.sub("", line):
            return 1
        pairs = [(letter, float(value)) for letter, value in WORDS.findall(line)]
        codes = {value for letter, value in pairs if letter == "G"}
        words = {letter: value for letter, value in pairs if letter != "G"}
        if not (codes <= G_CODES and set(words) <= set("XYZFMPS")):
            return 36 if self.hal else 20
        if len(words) + len(codes) < len(pairs):
            return 25
        if jog and (not codes <= {20, 21, 53, 90, 91} or "M" in words):
            return 16
        targets = {axis: words[axis] * (25.4 if 20 in codes else 1) for axis in words.keys() & AXES}
        if "M" in words:
            self.note_command(line)
        if 4 in codes:
            self._dwelling = True
            return None
        if codes & {92, 92.1}:
            self.work_offset = dict.fromkeys(AXES, 0.0)
            self.work_offset |= {axis: self.motors[axis].count - at for axis, at in targets.items()}
            self._reports = 0
            return 0
        feed = words.get("F", 0.0 if jog else self._feed)
        self._feed = self._feed if jog else feed
        return self._queue_move(targets, codes, feed, jog) if targets else 0

    def _queue_move(
        self, targets: dict[str, float], codes: set[float], feed: float, jog: bool
    ) -> int | None:
        if feed <= 0:
            return 22
        for axis in targets:
            if 53 not in codes:
                targets[axis] += self.motors[axis].count if 91 in codes else self.work_offset[axis]
            travel = self.settings[130 + AXES.index(axis)]
            if self.settings[20] and not -travel <= targets[axis] <= 0:
                if jog:
                    return 15
                self.alarm(2)
                return None
        self._moves.append((targets, feed / 60))
        self.state = "Jog" if jog else "Run"
        return 0
