"""One move at a time: choosing it, making it, and recording how it went."""

import logging
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass

from focuslock.errors import InputError
from focuslock.focusing import PairResult
from focuslock.motion.cancelling import Cancelled
from focuslock.rig import Rig, RigConfig, RigResult
from focuslock.search import Reason
from focuslock.service.connection import RigConnection, has_moved
from focuslock.service.interlock import CancelSignal
from focuslock.service.prediction import FocusPredictor
from focuslock.service.requests import Record, RequestQueue
from focuslock.service.state import Lock, Run, StateStore, Target, timestamp
from focuslock.service.temperature import TemperatureMonitor
from focuslock.service.thermal import Temperatures
from focuslock.service.tracking import SharpnessTracker
from focuslock.service.triggers import Triggers
from focuslock_bridge.clock import Clock

RESULT_KEYS = ("reason", "failed_check", "message", "position", "frames")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """A search, or with a `correction`, a move from the thermal model alone."""

    trigger: str
    target: Target
    answer: "Future[Record] | None" = None
    correction: float | None = None


class JobRunner:
    """`doubt` says why the last lock no longer stands, and is None while it does."""

    def __init__(
        self,
        config: RigConfig,
        connection: RigConnection,
        store: StateStore,
        requests: RequestQueue,
        clock: Clock,
    ) -> None:
        self.config, self.connection = config, connection
        self.predictor = FocusPredictor(config, store)
        self.triggers = Triggers(config, clock.monotonic())
        service = config.service
        self.tracker = SharpnessTracker(service.tracking_loss, service.tracking_s, service.poll_s)
        self.sensor: TemperatureMonitor | None = None
        self.objection: str | None = None
        self.doubt: str | None = "there has been no lock since the service started"
        self.correction = 0.0
        self.readings: list[float] | None = None
        """Where the axes stand, if that is where the last lock wants them."""
        self._store, self._requests, self._clock = store, requests, clock
        self._target = self.predictor.lock.target if self.predictor.lock else Target()

    @property
    def temperatures_c(self) -> Temperatures | None:
        return self.sensor.temperatures_c if self.sensor else None

    def watch(self, rig: Rig) -> None:
        """Notice a lost axis, a move by hand, or a loss of sharpness."""
        try:
            if self.readings and has_moved(rig, self.readings):
                self.doubt, self.readings = "something else has moved the axis", None
                log.warning("%s", self.doubt)
            if self.config.service.tracking and self.predictor.lock and not self._requests.holds():
                with rig.camera.opened():
                    self.tracker.see(rig.camera.capture_fresh(), self._roi())
        except Exception as error:  # a user's own driver may raise anything
            self.connection.failed(error)
            if self.readings:
                self.doubt, self.readings = "a device failed after the last lock", None
                self.predictor.failed("device_fault", str(error))
                self.triggers.position_lost()

    def act(self, rig: Rig, cancel: CancelSignal) -> bool:
        """Make the move that is due, if there is one and the lens is not held."""
        if not (job := self._requests.begin_move(self._choose, self._announce)):
            return False
        ended: Record = {}
        outcome: Record | Exception = OSError("the service is stopping")
        try:
            with cancel.watching(rig):
                if job.correction is not None:
                    self._go_to_lock(rig, job.correction, cancel)
                else:
                    run, error = self._search(rig, job, cancel)
                    outcome = error or run.model_dump(mode="json")
                    ended = run.model_dump(include={"locked", "reason", "position", "frames"})
        finally:
            self._requests.end_move(ended)
            if job.answer and isinstance(outcome, Exception):
                job.answer.set_exception(outcome)
            elif job.answer and isinstance(outcome, dict):
                job.answer.set_result(outcome)
        return True

    def _roi(self) -> tuple[int, ...] | None:
        return (self.predictor.lock and self.predictor.lock.target.roi) or self.config.camera.roi

    def _choose(self) -> Job | None:
        if request := self._requests.take_request():
            return Job("request", *request)
        now_c = None if self.sensor and self.sensor.fault else self.temperatures_c
        drift = self.predictor.drift(now_c) if now_c else None
        if trigger := self.triggers.due(self._clock.monotonic(), drift, self.tracker.lost):
            return Job(trigger, self._target)
        offset = self.predictor.correction(now_c, self.correction) if self.readings else None
        if offset is not None:
            return Job("compensation", self._target, correction=offset)
        return None

    def _announce(self, job: Job) -> Record:
        number = self._store.next_number if job.correction is None else None
        return {"trigger": job.trigger, "run": number}

    def _search(self, rig: Rig, job: Job, cancel: CancelSignal) -> tuple[Run, Exception | None]:
        began, began_s = timestamp(), self._clock.monotonic()
        before = self.doubt, self.readings
        self.doubt, self.readings = "a run is in progress", None
        error: Exception | None = None
        try:
            result = self._focus(rig, job, cancel)
            account = result.to_dict()
            facts = {key: account[key] for key in RESULT_KEYS}
            facts |= {"locked": result.locked, "result": account}
        except Exception as caught:
            error = caught
            facts = {
                "locked": False,
                "reason": self._classify(caught, cancel),
                "message": str(error),
            }
        if facts["reason"] == Reason.CANCELLED:
            facts["message"] = f"The motor was stopped, as {cancel.cause}."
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
            self.predictor.locked(rig, result, job.target, now_c)
            self._target, self.doubt, self.correction = job.target, None, 0.0
            self.readings = run.positions
        elif job.answer and run.reason == "bad_input":  # the caller's fault, and not the rig's
            self.doubt, self.readings = before
            self._store.add_run(run)
            return run, error
        else:
            self._failed(rig, run, cancel)
        self.triggers.ended(self._clock.monotonic(), run.locked)
        self.tracker.reset()
        self._store.add_run(run)
        return run, error

    def _focus(self, rig: Rig, job: Job, cancel: CancelSignal) -> RigResult | PairResult:
        target, doubtful = job.target, job.trigger == "tracking"
        # After a failure the prior and the traits are themselves suspect.
        trusted = self.triggers.failures < 2
        prior = self.predictor.prior(target, self.temperatures_c, doubtful) if trusted else None
        return rig.focus(
            prior=prior,
            traits=self.predictor.traits(rig) if trusted else None,
            roi=target.roi,
            radius_um=target.radius_um,
            subject_distance_m=target.subject_distance_m,
            cancel=cancel,
        )

    def _classify(self, error: Exception, cancel: CancelSignal) -> str:
        if isinstance(error, InputError):
            return "bad_input"
        if cancel.cause:  # a homing run that is stopped ends in a fault
            return str(Reason.CANCELLED)
        if not isinstance(error, OSError):
            log.error("a run ended in an unexpected error", exc_info=error)
        self.connection.failed(error)
        return "device_fault"

    def _failed(self, rig: Rig, run: Run, cancel: CancelSignal) -> None:
        self.doubt = f"run {run.run} did not lock ({run.reason})"
        self.predictor.failed(run.reason, run.message, run.failed_check)
        # A subject that was asked for gets one retry. Then the last one that locked has its turn.
        lock = self.predictor.lock
        if run.reason == "bad_input":
            self._target = Target()
        elif run.trigger == "request":
            self._target = run.target
        else:
            self._target = lock.target if lock else Target()
        if lock and run.result and not cancel.is_set():
            self._go_to_lock(rig, self.correction, cancel)

    def _go_to_lock(self, rig: Rig, correction: float, cancel: CancelSignal) -> None:
        assert self.predictor.lock
        self.readings = None
        try:
            with suppress(Cancelled):
                _place_lenses(rig, self.predictor.lock, correction, cancel)
                self.readings, self.correction = [d.reading for d in rig.drives], correction
        except Exception as error:
            self.connection.failed(error)
        if self.readings is None:
            self.doubt = self.doubt or "a correction for temperature was cut short"
            self.triggers.position_lost()


def _place_lenses(rig: Rig, lock: Lock, correction: float, cancel: CancelSignal) -> None:
    """Move without a search. The `correction` is for the first axis."""
    for index, drive in enumerate(rig.drives):
        position = lock.positions[index] + (0 if index else correction)
        if lock.approaches:
            drive.place_lens(position, lock.approaches[index], cancel)
        elif drive.margin:
            # For a calibrated axis, a file of version 1 holds the reading as reached from below.
            drive.move_axis(position, cancel, run_up=drive.run_up)
        else:
            drive.place_lens(position, (), cancel)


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
