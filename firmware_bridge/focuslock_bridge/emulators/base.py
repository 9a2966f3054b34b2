"""What the emulators share: motors that move in time, a reset, and bytes in and out."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

from focuslock_bridge.clock import WALL_CLOCK, Clock


class Motor:
    """A mechanism and the controller's count of it. A reset separates the two.

    `on_rest` is told the physical position whenever a move ends. `shortfall` makes moves stop
    that much early, and `jammed` keeps them from ending at all.
    """

    def __init__(self, clock: Clock, step: float, speed: float) -> None:
        self.step, self.speed = step, speed
        self.on_rest: Callable[[float], None] | None = None
        self.shortfall = 0.0
        self.jammed = False
        self.origin = 0.0
        self.targets: list[float] = []
        self.arrival_s = 0.0
        self._clock = clock
        self._start = self._end = self._departure_s = 0.0
        self._running = False

    @property
    def moving(self) -> bool:
        return self._running and self._clock.monotonic() < self.arrival_s

    @property
    def count(self) -> float:
        if not self.moving:
            return self._end
        elapsed_s = max(self._clock.monotonic() - self._departure_s, 0)
        share = elapsed_s / (self.arrival_s - self._departure_s)
        return self._whole(self._start + share * (self._end - self._start))

    @property
    def physical(self) -> float:
        return self.origin + self.count

    @property
    def velocity(self) -> float:
        if not self.moving:
            return 0.0
        return (self._end - self._start) / (self.arrival_s - self._departure_s)

    def place(self, position: float) -> None:
        """Put both the mechanism and the count at `position`, as homing or a hand would."""
        self.origin, self._end, self._running = 0.0, self._whole(position), False

    def go(self, target: float, speed: float = math.inf, delay_s: float = 0.0) -> None:
        self.targets = [*self.targets[-99:], target]
        self._start = self.count
        distance = self._whole(target) - self._start
        distance -= math.copysign(min(self.shortfall, abs(distance)), distance)
        self._end, self._running = self._start + distance, True
        self._departure_s = self._clock.monotonic() + delay_s
        duration_s = abs(distance) / min(speed, self.speed)
        self.arrival_s = math.inf if self.jammed else self._departure_s + duration_s + 1e-9

    def halt(self) -> None:
        self._end, self.arrival_s = self.count, min(self.arrival_s, self._clock.monotonic())

    def recount(self, count: float) -> None:
        """Change the count while the mechanism stays where it is."""
        self.halt()
        self.origin, self._end = self.physical - count, count

    def update(self) -> None:
        if self._running and not self.moving:
            self._running = False
            if self.on_rest:
                self.on_rest(self.physical)

    def _whole(self, position: float) -> float:
        return round(position / self.step) * self.step


class Emulator(ABC):
    """A controller's firmware as the bytes on its port show it. `exchange` is the port."""

    channels: ClassVar[tuple[str, ...]]
    step: ClassVar[float]
    speed: ClassVar[float]
    banner: bytes

    def __init__(self, clock: Clock = WALL_CLOCK) -> None:
        self.clock = clock
        self.motors = {name: Motor(clock, self.step, self.speed) for name in self.channels}
        self.commands: list[str] = []
        """The latest commands that switch an output, such as a lamp."""
        self._output = bytearray()
        self._boots_at_s: float | None = None
        self.power_on()

    @property
    def motor(self) -> Motor:
        return self.motors[self.channels[0]]

    @property
    def moving(self) -> bool:
        return any(motor.moving for motor in self.motors.values())

    @abstractmethod
    def power_on(self) -> None:
        """Set all that the firmware forgets at a reset."""

    @abstractmethod
    def receive(self, byte: int) -> None: ...

    def tick(self) -> None:  # noqa: B027
        """Do whatever was waiting for time to pass."""

    def reset(self, boot_s: float = 0.0) -> None:
        """A hardware reset: counts become zero, and input is lost until the banner."""
        for motor in self.motors.values():
            motor.recount(0.0)
        self.power_on()
        self._boots_at_s = self.clock.monotonic() + boot_s

    def exchange(self, data: bytes = b"") -> bytes:
        """Take bytes from the host, and return all that the firmware has said since last asked."""
        if self._boots_at_s is not None and self.clock.monotonic() >= self._boots_at_s:
            self._boots_at_s = None
            self._output += self.banner
        if self._boots_at_s is None:
            self.tick()
            for byte in data:
                self.receive(byte)
            self.tick()
        for motor in self.motors.values():
            motor.update()
        output, self._output = bytes(self._output), bytearray()
        return output

    def quiet_s(self) -> float:
        """How long until the next motor arrives, when the firmware may speak unasked."""
        now_s = self.clock.monotonic()
        waits_s = [motor.arrival_s - now_s for motor in self.motors.values() if motor.moving]
        return max(min(waits_s, default=math.inf), 1e-6)

    def say(self, text: str) -> None:
        self._output += text.encode("latin-1")

    def note_command(self, text: str) -> None:
        self.commands = [*self.commands[-99:], text]
