"""What all controllers share: the link, retries, and whether their counts can be believed."""

import math
import re
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import ClassVar, NoReturn

from focuslock_bridge.clock import WALL_CLOCK, Clock
from focuslock_bridge.errors import NoReply, PositionUnknown, Refused
from focuslock_bridge.link import LineSplitter, Port

REPLY_S = 0.5
BOOT_S = 6.0
HOMING_S = 120.0
COMMAND_S = 30.0
ATTEMPTS = 5


@dataclass(frozen=True)
class Drive:
    """One motor as its controller describes it, in the controller's units and seconds."""

    step: float
    speed: float
    acceleration: float = math.inf


@dataclass(frozen=True)
class Reading:
    position: float
    moving: bool


@dataclass(frozen=True)
class Doubt:
    """Why a count is not believed. A lost link alone leaves the controller's count intact."""

    cause: str
    count_intact: bool = False


class Controller(ABC):
    """One port and its protocol. Callers hold `lock`, but for `interrupt` and the public verbs.

    None of these protocols protects its replies with a checksum, so a number is believed only
    when it has been read twice.
    """

    name: ClassVar[str]
    baud: ClassVar[int]
    unit: ClassVar[str]
    channels: ClassVar[tuple[str, ...]]
    """The motors that it can address; the first is the usual focus axis."""
    reset_line: ClassVar[re.Pattern[str]]
    terminators: ClassVar[bytes] = b"\r\n"
    span: ClassVar[tuple[float, float]] = (-9999.0, 9999.0)
    least_move_steps: ClassVar[int] = 1
    servo: ClassVar[bool] = False
    """A servo reads an encoder: it jitters and overshoots, and a reset does not make it zero."""
    blind_while_moving: ClassVar[bool] = False
    can_home: ClassVar[bool] = True

    def __init__(
        self, open_port: Callable[[], Port], label: str, clock: Clock = WALL_CLOCK
    ) -> None:
        self.label = f"{self.name} on {label}"
        self.clock = clock
        self.lock = threading.RLock()
        self.doubts: dict[str, Doubt] = {}
        self.deadlines_s: dict[str, float] = {}
        self._open_port = open_port
        self._port: Port | None = None
        self._write_lock = threading.Lock()
        self._splitter = LineSplitter(self.terminators)
        self._unread: deque[str] = deque()
        self._in_step = False
        self.homing = False
        self.prepare()

    def prepare(self) -> None:  # noqa: B027
        """Set up the driver's own state. The port is not open yet."""

    @abstractmethod
    def synchronise(self) -> None:
        """Spoil any half-received command, and read past every reply that is still on its way."""

    @abstractmethod
    def describe(self, channel: str) -> Drive: ...

    @abstractmethod
    def read_once(self, channel: str) -> Reading: ...

    @abstractmethod
    def send_target(self, channel: str, start: float, target: float, speed: float) -> None:
        """Try once to start a move. Whether it began is judged from the readings that follow."""

    @abstractmethod
    def halt(self, channel: str, low: float, high: float) -> None:
        """Ask the motor to stop. One that needs a target to stop at gets it within the range."""

    @abstractmethod
    def send_command(self, text: str) -> None: ...

    def home(self, channel: str, command: str | None) -> None:
        raise Refused(f"{self.label} cannot home")

    def interrupt(self) -> None:  # noqa: B027
        """Cut short, without the lock, a request that is blocked on motion."""

    def unlock(self, channel: str) -> None:  # noqa: B027
        """Clear whatever state keeps the controller from moving, without moving."""

    def cautions(self) -> list[tuple[str, str]]:
        """Return each setting of the controller that works but is unwise, with its remedy."""
        return []

    def temperature_c(self) -> float:
        raise Refused(f"{self.label} has no temperature probe")

    def command(self, text: str) -> None:
        """Send one of the user's own commands, such as a lamp switch, and await its receipt."""
        self.regardless(lambda: self.retry(lambda: self.send_command(text)))

    def regardless[T](self, action: Callable[[], T]) -> T:
        """Do what needs no known position, so that news of a reset does not get in its way."""
        with self.lock:
            if self._port is not None:
                with suppress(PositionUnknown):
                    return action()
            self.connect()
            return action()

    def connect(self) -> None:
        """Open the port, unless it is open, and get in step with the controller. Nothing moves."""
        with self.lock:
            if self._port is None:
                self._port = self._open_port()
                self.forget_partial_line()
            deadline_s = self.clock.monotonic() + BOOT_S
            while self._port is not None and self.clock.monotonic() < deadline_s:
                with suppress(NoReply, PositionUnknown):
                    self.synchronise()
                    self._in_step = True
                    return
            self._drop("no answer; check its power, the baud rate and the kind of controller")

    def close(self) -> None:
        with self._write_lock:
            port, self._port = self._port, None
        if port is not None:
            port.close()

    def doubt(self, doubt: Doubt) -> None:
        """Distrust every motor's count, keeping a graver cause that is already known."""
        for channel in self.channels:
            if channel not in self.doubts or self.doubts[channel].count_intact:
                self.doubts[channel] = doubt

    def lose_position(self, cause: str) -> NoReturn:
        self.doubt(Doubt(cause))
        self._in_step = False
        raise PositionUnknown(f"{self.label}: the position is unknown: {cause}")

    def notice(self, line: str) -> None:
        """See every line, asked for or not."""
        if self.reset_line.search(line):
            self.lose_position("the controller was reset")

    def read(self, channel: str) -> Reading:
        return self.retry(lambda: self.read_once(channel))

    def attempt[T](self, exchange: Callable[[], T]) -> T:
        """Run one exchange, first getting back in step if the last one failed."""
        if not self._in_step:
            self.synchronise()
        self._in_step = False
        result = exchange()
        self._in_step = True
        return result

    def retry[T](self, exchange: Callable[[], T]) -> T:
        """Run an exchange that is safe to repeat. Lasting silence counts as a lost link."""
        for _ in range(ATTEMPTS - 1):
            with suppress(NoReply, Refused):
                return self.attempt(exchange)
        try:
            return self.attempt(exchange)
        except NoReply:
            self._drop("it stopped answering")

    def agreed[T](self, exchange: Callable[[], T]) -> T:
        """Return the first answer that comes twice running."""
        last = self.retry(exchange)
        for _ in range(2 * ATTEMPTS):
            last, before = self.retry(exchange), last
            if last == before:
                return last
        raise OSError(f"{self.label}: its answers disagree; check the cable and the baud rate")

    def write(self, data: bytes) -> None:
        try:
            with self._write_lock:
                self._live_port().write(data)
        except OSError as error:
            self._drop(f"the link was lost ({error})")

    def lines(self, timeout_s: float = REPLY_S) -> Iterator[str]:
        """Yield lines as they come, and raise `NoReply` at the deadline."""
        deadline_s = self.clock.monotonic() + timeout_s
        while True:
            while self._unread:
                line = self._unread.popleft()
                self.notice(line)
                yield line
            if self.clock.monotonic() > deadline_s:
                raise NoReply(f"{self.label} did not answer")
            self._receive(wait=True)

    def request(self, data: bytes, timeout_s: float = REPLY_S) -> Iterator[str]:
        """Send `data`, and return the lines that follow it. Earlier ones are only noticed."""
        deadline_s = self.clock.monotonic() + REPLY_S
        while self.clock.monotonic() < deadline_s:
            while self._unread:
                self.notice(self._unread.popleft())
            if not self._receive(wait=False):
                break
        self.write(data)
        return self.lines(timeout_s)

    def ask(self, data: bytes, reply: str, timeout_s: float = REPLY_S) -> re.Match[str]:
        """Send `data`, and return the first line that matches the pattern `reply`."""
        matches = (re.fullmatch(reply, line) for line in self.request(data, timeout_s))
        return next(match for match in matches if match)

    def forget_partial_line(self) -> None:
        self._splitter.pending = b""

    def _receive(self, wait: bool) -> bool:
        try:
            data = self._live_port().read(wait)
        except OSError as error:
            self._drop(f"the link was lost ({error})")
        self._unread.extend(self._splitter.feed(data))
        return bool(data)

    def _live_port(self) -> Port:
        if self._port is None:
            raise OSError("the port is closed")
        return self._port

    def _drop(self, cause: str) -> NoReturn:
        self.close()
        self.doubt(Doubt(cause, count_intact=True))
        raise OSError(f"{self.label}: {cause}")
