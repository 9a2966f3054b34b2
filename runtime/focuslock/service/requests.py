"""Where other threads meet the control loop: requests, holds and events."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from focuslock.config.tables import Number, Positive
from focuslock.errors import InputError, check_number
from focuslock.service.state import StateStore, Stored, Target, timestamp
from focuslock_bridge.clock import Clock

BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
LONGEST_HOLD_S = 86_400
MOST_HOLDS, MOST_REQUESTS = 64, 16

type Record = dict[str, Any]
type Listener = Callable[[Record], object]

log = logging.getLogger(__name__)


class SavedHolds(Stored):
    """A restart must not move the lens under a capture, but a reboot ends every capture."""

    boot: str
    saved_s: Number
    remaining_s: dict[str, Positive]


class RequestQueue:
    def __init__(self, clock: Clock, store: StateStore) -> None:
        self._clock, self._store = clock, store
        self._changed = threading.Condition()
        self._requests: dict[Target, Future[Record]] = {}
        self._listeners: list[Listener] = []
        self._expiries_s: dict[str, float] = {}
        self._arriving = 0
        self._closed = False
        self.move: Record | None = None
        """The start event of the move in progress."""
        self._boot = BOOT_ID.read_text().strip()
        if (saved := store.load("holds.json", SavedHolds)) and saved.boot == self._boot:
            then_s = clock.monotonic() - max(time.time() - saved.saved_s, 0)
            self._expiries_s = {name: then_s + left for name, left in saved.remaining_s.items()}

    def request(self, target: Target) -> "Future[Record]":
        """Requests for one target that are waiting together share one run."""
        with self._changed:
            if self._closed:
                raise OSError("the service is stopping")
            if target not in self._requests and len(self._requests) >= MOST_REQUESTS:
                raise InputError(f"{MOST_REQUESTS} different requests are waiting already")
            return self._requests.setdefault(target, Future())

    @property
    def waiting(self) -> int:
        return len(self._requests)

    def take_request(self) -> "tuple[Target, Future[Record]] | None":
        with self._changed:
            while (target := next(iter(self._requests), None)) is not None:
                if (answer := self._requests.pop(target)).set_running_or_notify_cancel():
                    return target, answer
            return None

    def refuse_requests(self, cause: str) -> None:
        while request := self.take_request():
            request[1].set_exception(OSError(cause))

    def close(self) -> None:
        self._closed = True
        self.refuse_requests("the service is stopping")

    def hold(self, duration_s: float, name: str) -> None:
        """Let a move in progress end, so that the lens is left in focus, and then forbid others."""
        check_number("a hold's duration", duration_s)
        if duration_s > LONGEST_HOLD_S:
            raise InputError(f"a hold lasts {LONGEST_HOLD_S} s at most; renew it to go on")
        with self._changed:
            self._arriving += 1
            self._changed.wait_for(lambda: self.move is None)
            self._arriving -= 1
            if len(self.holds().keys() | {name}) > MOST_HOLDS:
                raise InputError(f"there are {MOST_HOLDS} holds already")
            self._expiries_s[name] = self._clock.monotonic() + duration_s
            self._save_holds()

    def release(self, name: str) -> bool:
        with self._changed:
            if held := name in self.holds():
                del self._expiries_s[name]
                self._save_holds()
            return held

    def holds(self) -> dict[str, float]:
        """Return the seconds that are left of each."""
        with self._changed:
            now_s = self._clock.monotonic()
            self._expiries_s = {name: end for name, end in self._expiries_s.items() if end > now_s}
            return {name: end_s - now_s for name, end_s in self._expiries_s.items()}

    def begin_move[Job](
        self, choose: Callable[[], Job | None], describe: Callable[[Job], Record]
    ) -> Job | None:
        """Unless the lens is held, choose a move and announce it. No hold can come in between."""
        with self._changed:
            if self._arriving or self.holds() or (job := choose()) is None:
                return None
            self.move = self._publish("start", describe(job))
            return job

    def end_move(self, details: Record) -> None:
        with self._changed:
            started, self.move = self.move or {}, None
            self._publish("end", started | details)
            self._changed.notify_all()

    @contextmanager
    def following(self, listener: Listener) -> Iterator[None]:
        with self._changed:
            self._listeners.append(listener)
            if self.move:
                listener(self.move)
        try:
            yield
        finally:
            with self._changed:
                self._listeners.remove(listener)

    def _publish(self, kind: str, details: Record) -> Record:
        times = {"time": timestamp(), "monotonic_s": self._clock.monotonic()}
        event = details | {"event": kind} | times
        for listener in list(self._listeners):
            try:
                listener(event)
            except Exception:
                log.exception("a listener failed")
        return event

    def _save_holds(self) -> None:
        saved = SavedHolds(boot=self._boot, saved_s=time.time(), remaining_s=self.holds())
        self._store.save("holds.json", saved)
