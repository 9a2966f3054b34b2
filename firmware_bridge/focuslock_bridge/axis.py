"""A focus axis on any controller: limits, deadlines, read-back, settling and trust, once."""

from contextlib import suppress
from dataclasses import replace
from typing import NoReturn

from focuslock_bridge.controller import Controller, Doubt
from focuslock_bridge.errors import NoReply, PositionUnknown, Refused
from focuslock_bridge.travel import GRACE_S, Move, Travel, check_travel

SHORTFALL_S = 0.03
STALL_S = 0.25
POLL_S = (0.0005, 0.05)
SENDS = 4


class SerialAxis:
    """One motor of a controller. Creating it connects and reads; it never moves or homes.

    `scale` is the controller's units per axis unit, and is negative to turn the axis round.
    `limits`, `speed` (per second) and `step` are in axis units; the last two default to what
    the controller reports. `stop()` may be called from any thread.
    """

    def __init__(
        self,
        controller: Controller,
        limits: tuple[float, float],
        *,
        channel: str | None = None,
        scale: float = 1.0,
        speed: float | None = None,
        step: float | None = None,
        settle_s: float = 0.0,
        home_command: str | None = None,
    ) -> None:
        self.controller, self.limits, self.scale = controller, limits, scale
        self.channel = channel or controller.channels[0]
        self._settle_s, self._home_command = settle_s, home_command
        self._clock = controller.clock
        self._move: Move | None = None
        self._settled_at_s = 0.0
        self._stopped = False
        self._rest: float | None = None
        ends = check_travel(type(controller), self.channel, limits, scale)
        with controller.lock:
            controller.connect()
            drive = controller.describe(self.channel)
            self._speed = speed * abs(scale) if speed else drive.speed
            drive = replace(
                drive,
                step=step * abs(scale) if step else drive.step,
                speed=min(self._speed, drive.speed),
            )
            self._travel = Travel(*ends, drive, controller.least_move_steps, controller.servo)
            self.resolution = self._travel.least / abs(scale)
            with suppress(PositionUnknown):
                self._read_rest()

    @property
    def unknown(self) -> str | None:
        """Why the position is unknown, or None while it is known."""
        doubt = self.controller.doubts.get(self.channel)
        return doubt.cause if doubt else None

    def position(self) -> float:
        """Read the position from the controller, after any move in progress."""
        self.wait()
        with self.controller.lock:
            read = self._read_rest()
        # The last printed digit, or an encoder's jitter, must not put a limit out of limits.
        position = round(read / self.scale, 9) + 0.0
        inside = min(max(position, self.limits[0]), self.limits[1])
        return inside if self._travel.agree(inside * self.scale, read) else position

    def move_to(self, position: float) -> None:
        self.start_move(position)
        self.wait()

    def start_move(self, position: float) -> None:
        if not self.limits[0] <= position <= self.limits[1]:
            raise ValueError(f"position {position:g} is outside the limits {self.limits}")
        self.wait()
        with self.controller.lock:
            start, target = self._read_rest(), self._travel.on_grid(position * self.scale)
            if abs(target - start) < self._travel.least - self._travel.drive.step / 2:
                return
            self._move, self._rest = Move(start, self._travel.legs(start, target)), None
            try:
                self._send(self._move)
            except BaseException:
                self._abandon()
                raise

    def wait(self) -> None:
        """Return once the axis has settled at its target, or `stop()` has halted it."""
        try:
            while (move := self._move) is not None:
                with self.controller.lock:
                    pause_s = self._follow(move) if self._move is move else 0.0
                self._clock.sleep(pause_s)
                if self._move is not move:
                    self._require_known()
        except BaseException:
            self._abandon()
            raise
        if (remaining_s := self._settled_at_s - self._clock.monotonic()) > 0:
            self._clock.sleep(remaining_s)

    def stop(self) -> None:
        """Halt a move or a homing run, and return once the motor is at rest."""
        self._stopped = True
        if self._move is not None or self.controller.homing:
            self.controller.interrupt()
        with self.controller.lock:
            if (move := self._move) is None:
                return
            try:
                self.controller.halt(self.channel, *self._travel.clamped(move.corridor))
                self._note_rest(self._await_rest(halting=move))
            except OSError as error:
                self.controller.doubt(Doubt(f"a stop was not confirmed ({error})", True))
                raise
            finally:
                self._end_move()

    def home(self) -> None:
        """Run the controller's homing cycle, which makes the position known."""
        self.stop()
        with self.controller.lock:
            self.controller.connect()
            if self.controller.can_home:
                self.controller.doubts[self.channel] = Doubt("homing did not finish")
                self._rest = None
            self.controller.homing, self._stopped = True, False
            try:
                self.controller.home(self.channel, self._home_command)
            except KeyboardInterrupt:
                self.controller.interrupt()
                raise
            finally:
                self.controller.homing = False
            if self._stopped:  # Marlin takes wherever it was stopped for home
                self._require_known()
            self._believe(self._await_rest())

    def verify(self) -> None:
        """Reconnect if need be, and make the position known if the count provably survived.

        It did if it reads what it last read at rest, or if only the link was lost and it does
        not read zero. Nothing moves.
        """
        with self.controller.lock:
            self.controller.connect()
            if self.unknown:
                position = self._await_rest()
                same = (
                    self._rest is not None
                    and abs(position - self._rest) <= self._travel.least * 1.25
                )
                intact = self.controller.doubts[self.channel].count_intact
                if same or (intact and not self._travel.is_zero(position)):
                    self._believe(position)
            self._read_rest()

    def trust(self) -> None:
        """Take the controller's count as true, on the caller's word. Nothing moves."""
        with self.controller.lock:
            self.controller.connect()
            self.controller.unlock(self.channel)
            self._believe(self._await_rest())

    def _believe(self, position: float) -> None:
        self.controller.doubts.pop(self.channel, None)
        self._rest = position

    def _require_known(self) -> None:
        if self.unknown:
            label = self.controller.label
            raise PositionUnknown(f"{label}: the position is unknown: {self.unknown}")

    def _read_rest(self) -> float:
        self._require_known()
        reading = self.controller.read(self.channel)
        if self._rest is not None and self._travel.agree(reading.position, self._rest):
            return reading.position
        return self._note_rest(self._await_rest())

    def _note_rest(self, position: float) -> float:
        """Accept a new count, such as a hand control makes, unless it is a bannerless reset's."""
        if self._travel.is_zero(position) and not (
            self._rest is not None and self._travel.is_zero(self._rest)
        ):
            self.controller.doubts[self.channel] = Doubt("it reads zero, as it does after a reset")
        self._require_known()
        self._rest = position
        return position

    def _await_rest(self, halting: Move | None = None) -> float:
        halted_s = self._clock.monotonic()
        deadline_s = halted_s + self._travel.allowance_s(self._travel.high - self._travel.low)
        last = self.controller.read(self.channel)
        while True:
            reading, now_s = self.controller.read(self.channel), self._clock.monotonic()
            if not (reading.moving or last.moving) and self._travel.agree(
                reading.position, last.position
            ):
                return reading.position
            if now_s > deadline_s:
                self.controller.lose_position("the motor does not come to rest")
            if halting and reading.moving and now_s - halted_s > STALL_S:
                self.controller.halt(self.channel, *self._travel.clamped(halting.corridor))
                halted_s = now_s
            last = reading
            self._clock.sleep(10 * POLL_S[0])

    def _send(self, move: Move) -> None:
        controller, target = self.controller, move.legs[0]
        move.sent_s = self._clock.monotonic()
        move.sends, move.last, move.refusal = move.sends + 1, None, None
        try:
            controller.attempt(
                lambda: controller.send_target(self.channel, move.start, target, self._speed)
            )
        except Refused as refusal:
            move.refusal = refusal
        except NoReply:
            pass  # never resent blind: the controller may have been reset meanwhile
        # A controller with one queue makes this move after those of its other motors.
        others_s = [end for name, end in controller.deadlines_s.items() if name != self.channel]
        begins_s = max([self._clock.monotonic(), *others_s])
        controller.deadlines_s[self.channel] = begins_s + self._travel.allowance_s(
            abs(target - move.start)
        )

    def _follow(self, move: Move) -> float:
        """Take one reading and act on it. Return how long to pause before the next."""
        self._require_known()
        target = move.legs[0]
        if self.controller.blind_while_moving:
            due_s = move.sent_s + abs(target - move.start) / self._speed
            if (early_s := due_s - self._clock.monotonic()) > 1e-6:
                return min(early_s, POLL_S[1])
        asked_s = self._clock.monotonic()
        last, reading = move.last, self.controller.read(self.channel)
        move.last, now_s = reading, self._clock.monotonic()
        if last and self._travel.strays(move, last) and self._travel.strays(move, reading):
            self._fail(f"the motor left its path to {target / self.scale:g}, and was stopped")
        if reading.moving:
            if asked_s > max(self.controller.deadlines_s.values()):
                self.controller.lose_position("a move missed its deadline; is the motor stalled?")
            remaining_s = abs(target - reading.position) / self._speed
            return min(max(0.8 * remaining_s, POLL_S[0]), POLL_S[1])
        if last is None or last.moving or not self._travel.agree(move.still_at, reading.position):
            move.still_at, move.still_since_s = reading.position, now_s
            if asked_s > max(self.controller.deadlines_s.values()) + GRACE_S:
                self.controller.lose_position("the motor does not come to rest")
            return 0.0
        return self._judge_rest(move, reading.position, now_s - move.still_since_s)

    def _judge_rest(self, move: Move, position: float, still_s: float) -> float:
        target = move.legs[0]
        exact = abs(position - target) <= self._travel.drive.step * (
            1 if self.controller.servo else 0.6
        )
        unmoved = self._travel.agree(position, move.start)
        near = abs(position - target) <= self._travel.slack and not move.refusal
        if self._travel.is_zero(position) and not unmoved:
            near = False
        if exact or (near and still_s >= (STALL_S if unmoved else SHORTFALL_S)):
            move.start, move.sends = position, 0
            if len(move.legs) > 1:
                del move.legs[0]
                self._send(move)
            else:
                self._rest, self._settled_at_s = position, move.still_since_s + self._settle_s
                self._end_move()
            return 0.0
        if still_s < STALL_S:
            return 10 * POLL_S[0]
        if unmoved and move.refusal:
            self._rest = position
        self._note_rest(position)
        if unmoved and move.sends < SENDS:
            self._rest = None
            self._send(move)
            return 0.0
        self._end_move()
        raise move.refusal or self._fault(
            f"the motor stopped at {position / self.scale:g}, not at {target / self.scale:g}"
        )

    def _fault(self, cause: str) -> OSError:
        return OSError(f"{self.controller.label}: {cause}")

    def _fail(self, cause: str) -> NoReturn:
        self.controller.doubt(Doubt(cause))
        raise self._fault(cause)

    def _abandon(self) -> None:
        """Leave no motor running behind an error or a Ctrl-C."""
        with suppress(OSError):
            self.stop()
        with self.controller.lock:
            self._end_move()

    def _end_move(self) -> None:
        self._move = None
        self.controller.deadlines_s.pop(self.channel, None)
