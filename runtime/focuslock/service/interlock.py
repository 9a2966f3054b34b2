"""What can stop a move: the interlock, and the end of the service."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from focuslock.devices.plugins import open_plugin
from focuslock.rig import Rig, RigConfig
from focuslock_bridge import SerialAxis

WATCH_S = 0.02

type Objection = Callable[[], str | None]


def open_interlock(config: RigConfig, stack: ExitStack) -> Objection:
    """Return a function that says why no move is allowed now. One that fails allows none."""
    if (table := config.service.interlock) is None:
        return lambda: None
    if table.is_plugin:
        folder, members = config.path.parent, ["allows_move"]
        allows = open_plugin(table.driver, table.options, folder, members, stack).allows_move
    else:

        def allows() -> bool:
            return table.path is not None and table.path.read_text().strip() == table.allow

    one_at_a_time = threading.Lock()

    def objection() -> str | None:
        try:
            with one_at_a_time:
                return None if allows() else "the interlock forbids a move"
        except Exception as error:
            return f"the interlock cannot be read: {error}"

    return objection


class CancelSignal(threading.Event):
    """A run's `cancel`. The Drive asks it before each move, so it is never out of date."""

    def __init__(self, objection: Objection, alive: Callable[[], object]) -> None:
        super().__init__()
        self._objection, self._alive, self._loop = objection, alive, threading.current_thread()
        self.cause: str | None = None

    def is_set(self) -> bool:
        if threading.current_thread() is self._loop:
            self._alive()
        if self.cause is None and (cause := self._objection()):
            self.cause = cause
            self.set()
        return super().is_set()

    def wait(self, timeout: float | None = None) -> bool:
        self.is_set()
        return super().wait(timeout)

    @contextmanager
    def watching(self, rig: Rig) -> Iterator[None]:
        """Stop the motors once set, homing included, and vouch for a long move that is on time."""
        done = threading.Event()

        def watch() -> None:
            while not done.wait(WATCH_S):
                if self.is_set():
                    with suppress(OSError):  # a faulty axis reports itself to the moving thread
                        rig.stop()
                elif any(isinstance(axis, SerialAxis) and _on_time(axis) for axis in rig.axes):
                    self._alive()

        watcher = threading.Thread(target=watch, name="cancel", daemon=True)
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()


def _on_time(axis: SerialAxis) -> bool:
    controller = axis.controller
    return controller.clock.monotonic() < controller.deadlines_s.get(axis.channel, 0)
