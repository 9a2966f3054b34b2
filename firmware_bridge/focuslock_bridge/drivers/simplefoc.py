"""SimpleFOC's Commander with a brushless motor in angle mode, in radians.

The library has no done, stop, home or limits. The sketch in firmware_bridge/simplefoc adds limits
and homing; the rest is judged here from angle and velocity.
"""

import math
import re
import string

from focuslock_bridge.controller import ATTEMPTS, COMMAND_S, HOMING_S, Controller, Drive, Reading
from focuslock_bridge.errors import NoReply, Refused

NUMBER = r"(-?\d{1,5}\.\d{5})"
MAX_COMMAND_BYTES = 20
ENCODER_STEP_RAD = math.tau / 16384
STILL_SHARE = 0.05  # of the velocity limit: an encoder at rest still shows some velocity


class SimpleFoc(Controller):
    name = "simplefoc"
    baud = 115200
    unit = "rad"
    channels = tuple("M" + string.ascii_uppercase.replace("M", ""))
    # A reset also undoes "@3", so a wordy reply gives it away where the banner was missed.
    reset_line = re.compile(r"focuslock sketch|^MOT:|^Monitor \||^Target:")
    servo = True

    def prepare(self) -> None:
        self._still_rad_per_s: dict[str, float] = {}

    def synchronise(self) -> None:
        # Overflowing the buffer discards a half-received number, which a newline would execute.
        self.write(b" " * MAX_COMMAND_BYTES + b"\n")
        self.ask(b"@3\n", r"@machine")
        self.ask(b"#5\n", r"#5")

    def describe(self, channel: str) -> Drive:
        mode = self.agreed(lambda: self._get(channel, "C", r"(\w[\w ]*)"))
        if not mode.startswith("angle"):
            raise Refused(
                f"{self.label} is in {mode} mode, where a target is no position; "
                "set MotionControlType::angle in the sketch"
            )
        speed = float(self.agreed(lambda: self._get(channel, "LV"))) or 1.0
        self._still_rad_per_s[channel] = STILL_SHARE * speed
        return Drive(ENCODER_STEP_RAD, speed)

    def read_once(self, channel: str) -> Reading:
        # The sketch starts with the motor off, so this also shows a reset whose banner was lost.
        if all(self._get(channel, "E", "([01])") == "0" for _ in range(2)):
            self.lose_position("the motor is off, as after a reset, and only homing enables it")
        # The two replies look alike, so each is awaited before the next is asked for.
        velocity = float(self._get(channel, "MG", argument="5"))
        return Reading(self._angle(channel), abs(velocity) > self._still_rad_per_s[channel])

    def send_target(self, channel: str, start: float, target: float, speed: float) -> None:
        self._set_target(channel, target)

    def halt(self, channel: str, low: float, high: float) -> None:
        angle = self.retry(lambda: self._angle(channel))
        self.retry(lambda: self._set_target(channel, min(max(angle, low), high)))

    def send_command(self, text: str) -> None:
        if len(text) >= MAX_COMMAND_BYTES:
            raise Refused(f"{self.label} drops commands of {MAX_COMMAND_BYTES} bytes: {text!r}")
        self.ask(f"{text}\n#5\n".encode("ascii"), ".*#5", COMMAND_S / ATTEMPTS)

    def home(self, channel: str, command: str | None) -> None:
        request = f"{command or 'HOME'}\n".encode("ascii")
        try:
            self.attempt(lambda: self.ask(request, ".started"))
        except NoReply:
            raise Refused(f"{self.label} cannot home without the focuslock sketch") from None
        outcome = next(line for line in self.lines(HOMING_S) if line.startswith("home "))
        if outcome != "home done":
            raise Refused(f"{self.label}: {outcome}")

    def interrupt(self) -> None:
        if self.homing:
            self.write(b"\n")  # the sketch gives up homing at any byte

    def _angle(self, channel: str) -> float:
        return float(self._get(channel, "MG", argument="6"))

    def _get(self, channel: str, command: str, reply: str = NUMBER, argument: str = "") -> str:
        return self.ask(f"{channel}{command}{argument}\n".encode(), channel + command + reply)[1]

    def _set_target(self, channel: str, target: float) -> None:
        """The motor sets out for a misheard target at once, so correct it without delay."""
        for _ in range(ATTEMPTS):
            echo = self.ask(
                f"{channel}{target:.5f}\n".encode(), rf"{channel}(limit|.?err|{NUMBER})"
            )[1]
            if echo[-1].isdigit() and math.isclose(float(echo), target, rel_tol=1e-6, abs_tol=2e-5):
                return
        raise Refused(f"{self.label} refused the target {target:g} rad; check the sketch's limits")
