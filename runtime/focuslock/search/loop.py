"""The one loop that owns the hardware: budgets, the trace, the final check, and the way back."""

import math
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress

import cv2
import numpy as np

from focuslock.devices import Axis, Camera
from focuslock.errors import FrameError, InputError
from focuslock.frames import check_layout, full_scale
from focuslock.inference import ScoreModel
from focuslock.search.diagnosis import diagnose
from focuslock.search.evidence import Evidence
from focuslock.search.judge import arrived, judge_answer
from focuslock.search.predictive import close_in
from focuslock.search.result import FocusResult, Reason, Step
from focuslock.search.sample import Sample
from focuslock.search.settings import Settings, Travel
from focuslock.search.stage import Cancelled, Stage
from focuslock.search.strategy import Brief, Look, Strategy, Verdict
from focuslock.search.subject import Ball, Region

MOST_FRAMES = 120
REAL_MOVE = 0.15  # of the travel: identical frames this far apart mean a frozen camera
THUMBNAIL_PX = 128
STAGES = ("move", "capture", "inference", "compute")


class Run:
    """One search on one camera and axis. Making it checks the settings and moves nothing."""

    def __init__(
        self,
        camera: Camera,
        axis: Axis,
        settings: Settings,
        subject: Ball | None = None,
        learned: ScoreModel | None = None,
    ) -> None:
        self._camera, self._settings, self._learned = camera, settings, learned
        self._subject = subject or Region(settings.roi)
        self.travel = Travel.of(axis, settings.window)
        if settings.backlash >= self.travel.span / 2:
            raise InputError(f"backlash {settings.backlash:g} is half of the travel or more")
        self._stage = Stage(axis, self.travel, settings.backlash, settings.cancel)
        self._model = settings.model
        hints = settings.prior, settings.model and settings.model.manifest
        slope = next((hint.blur_per_unit for hint in hints if hint and hint.blur_per_unit), None)
        self.evidence = Evidence(self.travel, self._stage.position, slope, settings.backlash)
        self._shape: tuple[int, ...] | None = None
        self._answer: float | None = None
        self._inferences = 0
        self._trace: list[Step] = []
        self._unrecorded: tuple[Sample, str, dict[str, float]] | None = None
        self._spent_s = dict.fromkeys(STAGES, 0.0)
        self._recorded_s = dict.fromkeys(STAGES, 0.0)

    def execute(self, name: str, strategy: Strategy) -> FocusResult:
        self._began = time.perf_counter()
        stage = self._stage
        try:
            verdict = self._follow(self._checked(strategy))
            if verdict.position is not None:
                self._go(verdict.position, verdict.via)
                if not arrived(self.evidence, verdict):
                    verdict = Verdict(Reason.STOPPED_SHORT)
            if verdict.position is None:
                verdict = Verdict(diagnose(self.evidence, verdict.reason))
                stage.go_back()
        except Cancelled:
            verdict = Verdict(Reason.CANCELLED)
        except Exception:
            # After a fault of its own the axis may not know where it is: leave it alone.
            if not stage.faulted:
                with suppress(OSError, Cancelled):
                    stage.go_back()
            raise
        self._record()
        fit = self.evidence.fit() if verdict.reason is Reason.LOCKED else None
        model = (self._learned or self._model) if self._inferences else None
        return FocusResult(
            locked=verdict.reason is Reason.LOCKED,
            reason=verdict.reason,
            position=stage.reading,
            uncertainty=verdict.uncertainty,
            frames=len(self._trace),
            trace=tuple(self._trace),
            strategy=name,
            start=stage.start,
            moves=stage.moves,
            inferences=self._inferences,
            stage_s=self._times(),
            answer=self._answer,
            tolerance=verdict.tolerance,
            depth_of_field=fit and fit.depth_of_field,
            blur_per_unit=fit and fit.blur.blur_per_unit,
            backend=model and model.backend,
            backend_reason=model and model.backend_reason,
        )

    def _checked(self, strategy: Strategy) -> Generator[Look, Sample, Verdict]:
        """Run the strategy. A bare answer is no lock until the frames bear it out."""
        settings = self._settings
        brief = Brief(
            self.evidence,
            settings.tolerance,
            settings.prior,
            self._defocus if self._model else None,
            _score,
        )
        outcome = yield from strategy(brief)
        if isinstance(outcome, Verdict):
            return outcome
        self._answer = answer = self.evidence.course.reachable(outcome)
        if self.evidence.distance_seen(answer) > self.travel.step:
            yield Look(answer, "check")
        found = yield from close_in(self.evidence, settings.tolerance)
        return judge_answer(self.evidence, answer, found, settings.tolerance)

    def _follow(self, search: Generator[Look, Sample, Verdict]) -> Verdict:
        settings, look = self._settings, next(search)
        for _ in range(int(settings.max_frames or MOST_FRAMES)):
            if time.perf_counter() - self._began > (settings.timeout_s or math.inf):
                return Verdict(Reason.TIMED_OUT)
            self._go(look.position, look.via)
            sample = self._capture(look.purpose if self._answer is None else "check")
            if self._is_frozen():
                return Verdict(Reason.FROZEN_CAMERA)
            try:
                look = search.send(sample)
            except StopIteration as end:
                return end.value
            finally:
                self._unrecorded = self._unrecorded and (*self._unrecorded[:2], self._times())
        return Verdict(Reason.UNCONFIRMED)

    def _go(self, position: float, via: float | None) -> None:
        for target in (position,) if via is None else (via, position):
            self._stage.go(self.travel.clamp(target), meanwhile=self._record)
            self.evidence.moved(self._stage.position)
        self._record()

    def _capture(self, purpose: str) -> Sample:
        with self._timing("capture"):
            frame = self._camera.capture()
        self._stage.check_cancel()
        check_layout(frame)
        if frame.shape != (self._shape or frame.shape):
            raise FrameError(f"the frame's size changed from {self._shape} to {frame.shape}")
        self._shape = frame.shape
        grey, blur_px = self._subject.cut(frame), None
        self.evidence.hide(self._subject.cover)
        if self._learned is not None:
            self._inferences += 1
            with self._timing("inference"):
                blur_px = self._learned.blur_px(grey)
        white = getattr(self._camera, "full_scale", None) or full_scale(grey)
        sample = self.evidence.add(grey, white, blur_px)
        self._unrecorded = sample, purpose, self._times()
        return sample

    def _is_frozen(self) -> bool:
        moved = abs(self.evidence.course.position - self.evidence.samples[-1].position)
        return moved > max(2.5 * self.travel.step, REAL_MOVE * self.travel.span)

    def _defocus(self, sample: Sample) -> tuple[float, float] | None:
        if self._model is None or not self._model.accepts(sample.grey.shape):
            return None
        self._inferences += 1
        with self._timing("inference"):
            defocus = self._model.defocus(sample.grey)
        # Its error grows with the distance; the mean is that at about a third of the travel.
        mean_error = self._model.manifest.mean_error or self.travel.span
        return defocus, mean_error * (0.6 + 2 * abs(defocus) / self.travel.span)

    def _record(self) -> None:
        """Score the last frame and put it in the trace: during the next move, where possible."""
        if self._unrecorded is None:
            return
        (sample, purpose, times), self._unrecorded = self._unrecorded, None
        spent = [times[stage] - self._recorded_s[stage] for stage in STAGES]
        self._recorded_s = times
        step = Step(sample.position, sample.smsg, purpose, *spent, _thumbnail(sample))
        self._trace.append(step)
        if self._settings.on_step is not None:
            self._settings.on_step(step)

    def _times(self) -> dict[str, float]:
        times = self._spent_s | {"move": self._stage.moving_s}
        return times | {"compute": time.perf_counter() - self._began - sum(times.values())}

    @contextmanager
    def _timing(self, stage: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self._spent_s[stage] += time.perf_counter() - began


def _score(sample: Sample) -> float:
    """What the papers' strategies climb: the learned score where a run has one, or else SMSG."""
    return sample.smsg if sample.learned_blur_px is None else -sample.learned_blur_px


def _thumbnail(sample: Sample) -> np.ndarray:
    shrink = min(THUMBNAIL_PX / max(sample.grey.shape), 1)
    size = [max(round(side * shrink), 1) for side in sample.grey.shape[::-1]]
    small = cv2.resize(sample.grey, size, interpolation=cv2.INTER_LINEAR)
    return cv2.convertScaleAbs(small, alpha=255 / sample.white)
