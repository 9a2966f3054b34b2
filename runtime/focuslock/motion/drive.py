"""The Drive: the only code that moves an axis."""

import math
import threading
from collections.abc import Callable, Sequence

from focuslock.devices import Axis, BackgroundAxis
from focuslock.errors import check_number
from focuslock.motion.backlash import DeadBand
from focuslock.motion.cancelling import check_cancel, stopping
from focuslock.motion.travel import Travel
from focuslock_bridge.clock import WALL_CLOCK, Clock

type Cancel = threading.Event | None
type Approach = tuple[float, ...]
"""The readings through which the axis goes to place the lens, less the lens's position."""


class Drive:
    """Moves one axis inside its window, takes up backlash, waits for the lens and counts moves.

    A reading is what the axis reports. A position is the lens's, which lags the reading by up to
    half of `backlash`. Every move takes a `cancel` event. Once that is set, the motor stops and
    the move raises `Cancelled`.

    Args:
        window: a range inside the limits that no move leaves.
        backlash: the width of the dead band between motor and lens.
        margin: how much wider than `backlash` the dead band may have grown. Above 0, it makes
            `approach` call for a run-up.
        settle_s: the wait after a move, for the lens to stop ringing.
    """

    def __init__(
        self,
        axis: Axis,
        window: Sequence[float] | None = None,
        *,
        backlash: float = 0.0,
        margin: float = 0.0,
        settle_s: float = 0.0,
        clock: Clock = WALL_CLOCK,
    ) -> None:
        if backlash != 0:
            check_number("backlash", backlash)
        self.axis, self.travel = axis, Travel.of(axis, window)
        self.backlash, self.margin = backlash, margin
        self.settle_s, self.clock = settle_s, clock
        self.moves = 0
        self.faulted = False
        """Whether the last move ended in an error, so that the axis may not know where it is."""
        self._band = DeadBand(backlash)
        self._stopped = threading.Event()

    @property
    def reading(self) -> float:
        """What the axis reported after the last move or `read`."""
        return self._band.reading

    @property
    def position(self) -> float:
        """Where the lens was after the last move or `read`."""
        return self._band.lens

    @property
    def heading(self) -> int:
        """The direction of the last move: 1 for up, -1 for down, and 0 where it is unknown."""
        return self._band.heading

    @property
    def run_up(self) -> float:
        """The length of move that closes the dead band, however far it may have grown."""
        return self.backlash + self.margin

    def read(self) -> float:
        """Return a fresh reading, and take note if something else has moved the axis."""
        self._band.found_at(self._read_axis(), self.travel.step)
        return self.reading

    def move_lens(
        self,
        position: float,
        cancel: Cancel = None,
        *,
        settle: bool = True,
        meanwhile: Callable[[], object] | None = None,
    ) -> None:
        """Put the lens at `position` in one move, by running half the dead band ahead of it.

        It starts from the last reading. An axis that moves in the background leaves time to call
        `meanwhile`.
        """
        check_cancel(cancel)
        if self._differs(position, self.position, self.travel.step):
            self._move(self.reading_for(position), cancel, settle, meanwhile)

    def move_axis(
        self, reading: float, cancel: Cancel = None, *, run_up: float = 0.0, settle: bool = True
    ) -> None:
        """Move until the axis reports `reading`.

        With a `run_up`, the axis arrives in the direction of its sign, after going at least that
        far in that direction, as far as the window allows. The lens then ends in the same place
        for any dead band up to that width.
        """
        check_cancel(cancel)
        self._stopped.clear()
        self.read()
        target = self.travel.clamp(reading)
        start = self.travel.clamp(target - run_up)
        if run_up and not self._band.runs_through(start, target, run_up, self.travel.step):
            self._move(start, cancel, settle=False)
        if not self._stopped.is_set():
            self._move(target, cancel, settle)

    def approach(self, shown: float = 0.0) -> Approach:
        """Return how the lens came to where it is, or () where half the backlash is enough.

        `shown` is the run-up that a search found it needed, on top of this Drive's backlash. The
        same approach from another place shifts the lens by just that distance, whatever the
        width of the dead band, up to that of the run-up.
        """
        if not (margin := max(abs(shown), self.margin)):
            return ()
        path = self._band.path(self.backlash + margin, self.travel.step)
        return tuple(reading - self.position for reading in path)

    def place_lens(self, position: float, approach: Approach, cancel: Cancel = None) -> None:
        """Put the lens at `position` where no frame will check it."""
        if not approach:
            self.read()
            return self.move_lens(position, cancel)
        start, first, *rest = (position + offset for offset in approach)
        self.move_axis(first, cancel, run_up=first - start, settle=not rest)
        while rest and not self._stopped.is_set():
            self._move(rest.pop(0), cancel, settle=not rest)

    def reading_for(self, position: float, approach: Approach = ()) -> float:
        """Return the reading at which `place_lens` would end, if the window had room."""
        if approach:
            return position + approach[-1]
        return position + math.copysign(self.backlash / 2, position - self.position)

    def stop(self) -> None:
        """Halt the motor, and drop the rest of a run-up or an approach. Any thread may call it."""
        self._stopped.set()
        getattr(self.axis, "stop", lambda: None)()

    def _move(
        self,
        target: float,
        cancel: Cancel,
        settle: bool = True,
        meanwhile: Callable[[], object] | None = None,
    ) -> None:
        """Every move of the motor passes through here."""
        axis, target = self.axis, self.travel.clamp(target)
        if not self._differs(target, self.reading, self.travel.resolution):
            return
        self.moves, self.faulted = self.moves + 1, True
        with stopping(axis, cancel):
            if meanwhile and isinstance(axis, BackgroundAxis):
                axis.start_move(target)
                meanwhile()
                axis.wait()
            else:
                axis.move_to(target)
        if settle and self.settle_s:
            self.clock.sleep(self.settle_s)
        self._band.moved_to(self._read_axis())
        self.faulted = False
        check_cancel(cancel)

    def _differs(self, one: float, other: float, step: float) -> bool:
        """A replay's stops may lie closer together than its resolution."""
        return one != other and (abs(one - other) >= step / 2 or bool(self.travel.stops))

    def _read_axis(self) -> float:
        reading = float(self.axis.position())
        if not math.isfinite(reading):
            raise OSError(f"the axis reports its position as {reading}")
        return reading
