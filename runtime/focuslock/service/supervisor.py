"""The control loop: it watches, decides, and alone moves the lens."""

import math
import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from pathlib import Path
from typing import Self

from focuslock.devices import Camera
from focuslock.errors import InputError
from focuslock.rig import Rig, RigConfig, open_rig
from focuslock.service.client import HOLD_S
from focuslock.service.connection import RigConnection
from focuslock.service.interlock import CancelSignal, open_interlock
from focuslock.service.jobs import JobRunner
from focuslock.service.requests import Listener, Record, RequestQueue
from focuslock.service.state import StateStore
from focuslock.service.status import describe
from focuslock.service.temperature import TemperatureMonitor
from focuslock.service.validation import checked_target
from focuslock_bridge.clock import WALL_CLOCK, Clock


class Supervisor:
    """Keeps one rig in focus. Use it in a `with` block, and call `run`, or `step` now and then.

    Args:
        rig: a config, whose devices it opens and waits for; or a `Rig` that is open already.
        state_folder: where it keeps what it has learnt, and its history.
        camera, oblique_camera: the caller's own, in place of the config's.
        clock: has `monotonic()` and `sleep(seconds)`. Only the wall clock starts a thread for
            the temperature sensor.
        alive: called from the control loop at each pass, and at each step of a run.

    `step` and `run` belong to one thread. Any thread may call the other methods.
    """

    def __init__(
        self,
        rig: RigConfig | Rig,
        state_folder: str | Path,
        *,
        camera: Camera | None = None,
        oblique_camera: Camera | None = None,
        clock: Clock = WALL_CLOCK,
        alive: Callable[[], object] = lambda: None,
    ) -> None:
        self.config = config = rig.config if isinstance(rig, Rig) else rig

        def opened() -> AbstractContextManager[Rig]:
            if isinstance(rig, Rig):
                return nullcontext(rig)
            shared = config.service.share_camera
            return open_rig(rig, share_camera=shared, camera=camera, oblique_camera=oblique_camera)

        if isinstance(rig, Rig) and (camera or oblique_camera):
            raise InputError("an open rig has its cameras already: give them to open_rig")
        self._clock, self._alive = clock, alive
        self._wake: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._stopping, self._poll_s = False, -math.inf
        with ExitStack() as stack:
            self._store = StateStore(Path(state_folder), config.service.history)
            stack.callback(self._store.close)
            self._interlock = open_interlock(config, stack)
            self._requests = RequestQueue(clock, self._store)
            connection = RigConnection(config, opened, clock)
            stack.callback(connection.close)
            stack.callback(self._requests.close)
            self._runner = JobRunner(config, connection, self._store, self._requests, clock)
            self._stack = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def run(self) -> None:
        """Keep focus until `stop` is called."""
        while not self._stopping:
            pause_s = self.step()
            if self._clock is not WALL_CLOCK:
                self._clock.sleep(pause_s)
                continue
            with suppress(queue.Empty):
                self._wake.get(timeout=pause_s)

    def step(self) -> float:
        """Do whatever is due, a whole run included. Return the seconds until the next pass."""
        self._alive()
        runner, requests, held = self._runner, self._requests, bool(self._requests.holds())
        lent = held and self.config.service.share_camera
        rig = runner.connection.ready(urgent=requests.waiting > 0, try_cameras=not lent)
        if rig and rig.thermometer and runner.sensor is None:
            self._start_sensor(rig.thermometer.read)
        hurry = requests.waiting and rig and not held
        if (now_s := self._clock.monotonic()) >= self._poll_s and not hurry:
            self._poll_s = now_s + self.config.service.poll_s
            if runner.sensor and self._clock is not WALL_CLOCK:
                runner.sensor.sample()
            if rig:
                runner.watch(rig)
        runner.objection = self._objection()
        if cause := runner.connection.fault or runner.objection:
            # A move that was asked for must not come as a surprise, long afterwards.
            requests.refuse_requests(cause)
        elif rig and runner.act(rig, CancelSignal(self._objection, self._alive)):
            return 0.0
        return max(self._poll_s - self._clock.monotonic(), 0.0)

    def stop(self) -> None:
        """Stop the motor, and end `run`. A signal handler may call it."""
        self._stopping = True
        self._wake.put(None)

    def trigger(
        self,
        *,
        roi: Sequence[int] | None = None,
        radius_um: float | None = None,
        subject_distance_m: float | None = None,
    ) -> "Future[Record]":
        """Ask for a run. The future gives its record, or raises `OSError` or `InputError`."""
        options = {"roi": roi, "radius_um": radius_um, "subject_distance_m": subject_distance_m}
        answer = self._requests.request(checked_target(self.config, options))
        self._nudge()
        return answer

    def hold(self, duration_s: float = HOLD_S, name: str = "default") -> None:
        """Return once the lens is still. It stays so until `release`, or for `duration_s`."""
        self._requests.hold(duration_s, name)

    def release(self, name: str = "default") -> bool:
        """Return whether that hold was still in force."""
        held = self._requests.release(name)
        self._nudge()
        return held

    def following(self, listener: Listener) -> AbstractContextManager[None]:
        """Within the block, the loop calls `listener` before and after each move. Keep it quick."""
        return self._requests.following(listener)

    def status(self) -> Record:
        return describe(self._runner, self._requests, self._store, self._clock.monotonic())

    def history(self) -> list[Record]:
        """Return the kept runs, oldest first, without their `result`."""
        runs = map(self._store.run, self._store.numbers.copy())
        return [run.model_dump(mode="json", exclude={"result"}) for run in runs if run]

    def past_run(self, number: int | None = None) -> Record:
        """Return one kept run in full; by default the last."""
        numbers = self._store.numbers.copy()
        if not numbers:
            raise InputError("the service has made no run yet")
        number = numbers[-1] if number is None else number
        if number not in numbers or (run := self._store.run(number)) is None:
            raise InputError(
                f"run {number} is not kept; the history is {numbers[0]} to {numbers[-1]}"
            )
        return run.model_dump(mode="json")

    def _nudge(self) -> None:
        if self._wake.empty():
            self._wake.put(None)

    def _objection(self) -> str | None:
        return "the service is stopping" if self._stopping else self._interlock()

    def _start_sensor(self, read: Callable[[], float]) -> None:
        """Some sensors block for 0.75 s, which must not delay a request."""
        table, poll_s = self.config.temperature, self.config.service.poll_s
        on_the_axis_port = table is not None and table.driver == "controller"
        threaded, done = self._clock is WALL_CLOCK, threading.Event()
        sensor = TemperatureMonitor(
            read, self._clock, poll_s, pauses=on_the_axis_port or not threaded
        )
        sensor.sample()
        self._runner.sensor = sensor
        if not threaded:
            return

        def keep_sampling() -> None:
            while not done.wait(poll_s):
                if not (sensor.pauses and self._requests.move):
                    sensor.sample()

        reader = threading.Thread(target=keep_sampling, name="sensor", daemon=True)
        reader.start()
        self._stack.callback(reader.join, 2)
        self._stack.callback(done.set)
