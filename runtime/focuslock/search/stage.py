"""An axis as the loop drives it: inside its travel, with backlash taken up, and cancellable."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from focuslock.devices import Axis, BackgroundAxis
from focuslock.search.settings import Travel

CANCEL_POLL_S = 0.005


class Cancelled(Exception):
    """The run's `cancel` event was set."""


class Stage:
    """Positions here are the lens's: the axis runs half the stated backlash ahead of it."""

    def __init__(self, axis: Axis, travel: Travel, backlash: float, cancel: threading.Event | None):
        self._axis, self._travel, self._slack, self._cancel = axis, travel, backlash / 2, cancel
        self.start = self.reading = self.position = self._read()
        self.moves, self.faulted = 0, False

    def go(self, position: float, meanwhile: Callable[[], object] = lambda: None) -> None:
        """Put the lens at `position`, and call `meanwhile` on the way if the axis allows it."""
        self.check_cancel()
        if abs(position - self.position) >= self._travel.step / 2:
            self._move(position + math.copysign(self._slack, position - self.position), meanwhile)
            self.check_cancel()

    def go_back(self) -> None:
        if self._travel.clamp(self.start) != self.reading:
            self._move(self.start)

    def check_cancel(self) -> None:
        if self._cancel is not None and self._cancel.is_set():
            raise Cancelled

    def _move(self, target: float, meanwhile: Callable[[], object] = lambda: None) -> None:
        axis, target = self._axis, self._travel.clamp(target)
        self.moves, self.faulted = self.moves + 1, True
        with self._stopping():
            if isinstance(axis, BackgroundAxis):
                axis.start_move(target)
                meanwhile()
                axis.wait()
            else:
                axis.move_to(target)
        self.reading, self.faulted = self._read(), False
        self.position = min(
            max(self.position, self.reading - self._slack), self.reading + self._slack
        )

    def _read(self) -> float:
        position = float(self._axis.position())
        if not math.isfinite(position):
            raise OSError(f"the axis reports its position as {position}")
        return position

    @contextmanager
    def _stopping(self) -> Iterator[None]:
        """Stop the motor if the move is cancelled or interrupted."""
        stop, cancel, done = getattr(self._axis, "stop", None), self._cancel, threading.Event()

        def halt() -> None:
            if stop is not None:
                with suppress(OSError):  # a faulty axis reports itself to the moving thread
                    stop()

        def watch(cancel: threading.Event) -> None:
            while not done.wait(CANCEL_POLL_S):
                if cancel.is_set():
                    return halt()

        watcher = threading.Thread(target=watch, args=(cancel,)) if stop and cancel else None
        if watcher:
            watcher.start()
        try:
            yield
        except BaseException as error:
            halt()
            if not (isinstance(error, OSError) and cancel and cancel.is_set()):
                raise
        finally:
            done.set()
            if watcher:
                watcher.join()
        if cancel and cancel.is_set():
            halt()
