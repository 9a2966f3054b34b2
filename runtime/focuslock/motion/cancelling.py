"""Stopping a motor in mid-move."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from focuslock.devices import Axis

CANCEL_POLL_S = 0.005


class Cancelled(Exception):
    """The `cancel` event was set."""


def check_cancel(cancel: threading.Event | None) -> None:
    if cancel is not None and cancel.is_set():
        raise Cancelled


@contextmanager
def stopping(axis: Axis, cancel: threading.Event | None) -> Iterator[None]:
    """Stop the motor if the move inside the block is cancelled or interrupted."""
    stop, done = getattr(axis, "stop", None), threading.Event()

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
