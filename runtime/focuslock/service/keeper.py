"""One move at a time: choosing it, making it, and recording how it went."""

import logging
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass

from focuslock.errors import InputError
from focuslock.rig import Rig, RigConfig, RigResult
from focuslock.search import PairResult, Reason
from focuslock.search.stage import Cancelled
from focuslock.service.desk import Desk, Record
from focuslock.service.guard import Guard
from focuslock.service.hardware import Hardware, has_moved, put_lenses
from focuslock.service.memory import Memory
from focuslock.service.sensor import Sensor
from focuslock.service.state import Run, Store, Target, timestamp
from focuslock.service.thermal import Temperatures
from focuslock.service.tracking import Tracker
from focuslock.service.triggers import Triggers
from focuslock_bridge.clock import Clock

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """A search, or with a `correction`, a move from the thermal model alone."""

    trigger: str
    target: Target
    answer: "Future[Record] | None" = None
    correction: float | None = None


class Keeper:
    """`doubt` says why the last lock no longer stands, and is None while it does."""

    def __init__(
        self, config: RigConfig, hardware: Hardware, store: Store, desk: Desk, clock: Clock
    ) -> None:
        self.config, self.hardware, self.memory = config, hardware, Memory(config, store)
        self.triggers = Triggers(config, clock.monotonic())
        service = config.service
        self.tracker = Tracker(service.tracking_loss, service.tracking_s, service.poll_s)
        self.sensor: Sensor | None = None
        self.objection: str | None = None
        self.doubt: str | None = "there has been no lock since the service started"
        self.correction = 0.0
        self.readings: list[float] | None = None
        """Where the axes stand, if that is where the last lock wants them."""
        self._store, self._desk, self._clock = store, desk, clock
        self._target = self.memory.lock.target if self.memory.lock else Target()

    @property
    def temperatures_c(self) -> Temperatures | None:
        return self.sensor.temperatures_c if self.sensor else None

    def watch(self, rig: Rig) -> None:
        """Notice a lost axis, a move by hand, or a loss of sharpness."""
        try:
            if self.readings and has_moved(rig, self.readings):
                self.doubt, self.readings = "something else has moved the axis", None
                log.warning("%s", self.doubt)
            if self.config.service.tracking and self.memory.lock and not self._desk.holds():
                with rig.camera.opened():
                    self.tracker.see(rig.camera.capture(), self._roi())
        except Exception as error:  # a user's own driver may raise anything
            self.hardware.failed(error)
            if self.readings:
                self.doubt, self.readings = "a device failed after the last lock", None
                self.memory.failed("device_fault", str(error))
                self.triggers.position_lost()

    def act(self, rig: Rig, guard: Guard) -> bool:
        """Make the move that is due, if there is one and the lens is not held."""
        if not (job := self._desk.begin_move(self._choose, self._announce)):
            return False
        ended: Record = {}
        outcome: Record | Exception = OSError("the service is stopping")
        try:
            with guard.watching(rig):
                if job.correction is not None:
                    self._go_to_lock(rig, job.correction, guard)
                else:
                    run, error = self._search(rig, job, guard)
                    outcome = error or run.model_dump(mode="json")
                    ended = run.model_dump(include={"locked", "reason", "position", "frames"})
        finally:
            self._desk.end_move(ended)
            if job.answer and isinstance(outcome, Exception):
                job.answer.set_exception(outcome)
            elif job.answer and isinstance(outcome, dict):
                job.answer.set_result(outcome)
        return True

    def _roi(self) -> tuple[int, ...] | None:
        return (self.memory.lock and self.memory.lock.target.roi) or self.config.camera.roi

    def _choose(self) -> Job | None:
        if request := self._desk.take_request():
            return Job("request", *request)
        now_c = None if self.sensor and self.sensor.fault else self.temperatures_c
        drift = self.memory.drift(now_c) if now_c else None
        if trigger := self.triggers.due(self._clock.monotonic(), drift, self.tracker.lost):
            return Job(trigger, self._target)
        if self.readings and (offset := self.memory.correction(now_c, self.correction)) is not None:
            return Job("compensation", self._target, correction=offset)
        return None

    def _announce(self, job: Job) -> Record:
        number = self._store.next_number if job.correction is None else None
        return {"trigger": job.trigger, "run": number}

    def _search(self, rig: Rig, job: Job, guard: Guard) -> tuple[Run, Exception | None]:
        began, began_s = timestamp(), self._clock.monotonic()
        before = self.doubt, self.readings
        self.doubt, self.readings = "a run is in progress", None
        error: Exception | None = None
        try:
            result = self._focus(rig, job, guard)
            account = result.to_dict()
            facts = {key: account[key] for key in ("reason", "message", "position", "frames")}
            facts |= {"locked": result.locked, "result": account}
        except Exception as caught:
            error = caught
            facts = {
                "locked": False,
                "reason": self._classify(caught, guard),
                "message": str(error),
            }
        if facts["reason"] == Reason.CANCELLED:
            facts["message"] = f"The motor was stopped, as {guard.cause}."
        if self.sensor and self.sensor.pauses and self.temperatures_c is None:
            self.sensor.sample()  # a long run has outlasted the last reading
        now_c = self.temperatures_c
        run = Run(
            run=self._store.next_number,
            trigger=job.trigger,
            time=began,
            duration_s=self._clock.monotonic() - began_s,
            temperature_c=now_c[0] if now_c else None,
            target=job.target,
            **facts,
        )
        _log(run)
        if run.locked:
            self.memory.locked(result, job.target, now_c)
            self._target, self.doubt, self.correction = job.target, None, 0.0
            self.readings = run.positions
        elif job.answer and run.reason == "bad_input":  # the caller's fault, and not the rig's
            self.doubt, self.readings = before
            self._store.add_run(run)
            return run, error
        else:
            self._failed(rig, run, guard)
        self.triggers.ended(self._clock.monotonic(), run.locked)
        self.tracker.reset()
        self._store.add_run(run)
        return run, error

    def _focus(self, rig: Rig, job: Job, guard: Guard) -> RigResult | PairResult:
        target, doubtful = job.target, job.trigger == "tracking"
        # After a failure the prior itself is suspect.
        trusted = self.triggers.failures < 2
        prior = self.memory.prior(target, self.temperatures_c, doubtful) if trusted else None
        return rig.focus(
            prior=prior,
            roi=target.roi,
            radius_um=target.radius_um,
            subject_distance_m=target.subject_distance_m,
            cancel=guard,
        )

    def _classify(self, error: Exception, guard: Guard) -> str:
        if isinstance(error, InputError):
            return "bad_input"
        if guard.cause:  # a homing run that is stopped ends in a fault
            return str(Reason.CANCELLED)
        if not isinstance(error, OSError):
            log.error("a run ended in an unexpected error", exc_info=error)
        self.hardware.failed(error)
        return "device_fault"

    def _failed(self, rig: Rig, run: Run, guard: Guard) -> None:
        self.doubt = f"run {run.run} did not lock ({run.reason})"
        self.memory.failed(run.reason, run.message)
        # A subject that was asked for gets one retry. Then the last one that locked has its turn.
        lock = self.memory.lock
        if run.reason == "bad_input":
            self._target = Target()
        elif run.trigger == "request":
            self._target = run.target
        else:
            self._target = lock.target if lock else Target()
        if lock and run.result and not guard.is_set():
            self._go_to_lock(rig, self.correction, guard)

    def _go_to_lock(self, rig: Rig, correction: float, guard: Guard) -> None:
        assert self.memory.lock
        first, *others = self.memory.lock.positions
        self.readings = None
        try:
            with suppress(Cancelled):
                put_lenses(rig, [first + correction, *others], guard)
                self.readings, self.correction = [a.position() for a in rig.axes], correction
        except Exception as error:
            self.hardware.failed(error)
        if self.readings is None:
            self.doubt = self.doubt or "a correction for temperature was cut short"
            self.triggers.position_lost()


def _log(run: Run) -> None:
    warmth = "" if run.temperature_c is None else f" at {run.temperature_c:.1f} C"
    heading = f"run {run.run} ({run.trigger}){warmth}"
    if run.locked:
        place = " and ".join(f"{position:.6g}" for position in run.positions)
        log.info(
            "%s: locked at %s in %d frames, %.2f s", heading, place, run.frames, run.duration_s
        )
    else:
        log.warning("%s: not locked (%s): %s", heading, run.reason, run.message)
