"""SimpleFOC's Commander 2.4, running the sketch in firmware_bridge/simplefoc."""

import math
import re

from focuslock_bridge.clock import WALL_CLOCK, Clock
from focuslock_bridge.emulators.base import Emulator

BUFFER_BYTES = 20
MACHINE = 3
RINGING_HZ = 40.0
SKETCH_ALLOWS = re.compile(r"-?[0-9]+\.[0-9]{5}|MG[056]|LV|C|E")


class SimpleFocEmulator(Emulator):
    """`ringing_rad` makes the shaft oscillate for `ringing_s` after it reaches a target.

    `limits` are the sketch's own. A reset leaves the motor off until it is homed. With
    `stock`, every command reaches the library, without the sketch's checks.
    """

    channels = ("M", "N")
    step = math.tau / 16384
    speed = 5.0
    banner = b"focuslock sketch 1\r\n"

    def __init__(self, clock: Clock = WALL_CLOCK, *, stock: bool = False) -> None:
        self.stock = stock
        self.mode = "angle"
        self.limits = (-math.inf, math.inf)
        self.ringing_rad, self.ringing_s = 0.0, 0.05
        super().__init__(clock)
        self.enabled = True

    def power_on(self) -> None:
        self.enabled = self._homing = False
        self._verbosity, self._decimals = 2, 3
        self._buffer = b""
        self._targets = dict.fromkeys(self.channels, 0.0)

    def receive(self, byte: int) -> None:
        if self._homing:
            self._homing = False
            for motor in self.motors.values():
                motor.halt()
            self.say("home cancelled\r\n")
        self._buffer += bytes([byte])
        if byte == ord("\n"):
            command, self._buffer = self._buffer.decode("latin-1").rstrip("\r\n"), b""
            self._execute(command)
        elif len(self._buffer) >= BUFFER_BYTES:
            self._buffer = b""

    def tick(self) -> None:
        if self._homing and not self.moving:
            for motor in self.motors.values():
                motor.recount(0.0)
            self._homing, self.enabled = False, True
            self.say("home done\r\n")

    def _execute(self, command: str) -> None:
        name, rest = command[:1], command[1:]
        setting = int(rest[0]) if re.match(r"[0-9]", rest) else None
        if name == "@":
            self._verbosity = self._verbosity if setting is None else setting
            self._reply("@", "Verb:", "machine" if self._verbosity == MACHINE else "on!")
        elif name == "#":
            self._decimals = self._decimals if setting is None else setting
            self._reply("#", "Decimal:", str(self._decimals))
        elif name == "?":
            self.say("M:focus\r\n")
        elif command == "HOME":
            self._homing = True
            for motor in self.motors.values():
                motor.go(-motor.origin, delay_s=0.05)
            self.say("Hstarted\r\n")
        elif name in ("L", "C"):
            self.note_command(command)
            self._reply(name, "", str(int(setting == 1)))
        elif name in self.channels and not (self.stock or SKETCH_ALLOWS.fullmatch(rest)):
            self._reply(name, "", "err")
        elif name in self.channels:
            self._motor_command(name, rest)

    def _motor_command(self, name: str, command: str) -> None:
        if re.match(r"[-+0-9]", command):
            number = re.match(r"[-+]?[0-9]+\.?[0-9]*", command)
            self._set_target(name, float(number[0]) if number else 0.0)
        elif command in ("MG0", "MG5", "MG6"):
            angle, velocity = self._shaft(name)
            label, value = {
                "0": ("target", self._targets[name]),
                "5": ("vel", velocity),
                "6": ("angle", angle),
            }[command[-1]]
            self._reply(f"{name}MG", f"Monitor | {label}: ", value)
        elif command == "C":
            self._reply(f"{name}C", "Motion:", self.mode)
        elif command == "LV":
            self._reply(f"{name}LV", "Limits| vel: ", self.motors[name].speed)
        elif command in ("E", "E0", "E1"):
            self.enabled = self.enabled if command == "E" else command == "E1"
            self._reply(f"{name}E", "Status: ", str(int(self.enabled)))
        else:
            self._reply(name + command[:1], "", "err")

    def _set_target(self, name: str, target: float) -> None:
        if not self.limits[0] <= target <= self.limits[1]:
            self.say(f"{name}limit\r\n")
            return
        self._targets[name] = target
        if self.enabled:
            self.motors[name].go(target)
        self._reply(name, "Target: ", target)

    def _shaft(self, name: str) -> tuple[float, float]:
        motor = self.motors[name]
        age_s = self.clock.monotonic() - motor.arrival_s
        if not (motor.targets and 0 <= age_s < self.ringing_s):
            return motor.count, motor.velocity
        swing, rate = self.ringing_rad * (1 - age_s / self.ringing_s), math.tau * RINGING_HZ
        velocity = swing * rate * math.cos(rate * age_s)
        return motor.count + swing * math.sin(rate * age_s), velocity

    def _reply(self, for_machines: str, for_people: str, value: float | str) -> None:
        text = value if isinstance(value, str) else f"{value:.{self._decimals}f}"
        prefix = {MACHINE: for_machines, 2: for_people}.get(self._verbosity, "")
        if self._verbosity:
            self.say(f"{prefix}{text}\r\n")
