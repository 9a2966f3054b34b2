"""The one loop that owns the hardware: budgets, the final check, and the way back."""

import math
from collections.abc import Generator
from contextlib import suppress

from focuslock.devices import Axis, Camera
from focuslock.errors import FrameError, InputError
from focuslock.frames import check_layout, full_scale
from focuslock.inference import ScoreModel
from focuslock.search.diagnosis import diagnose
from focuslock.search.evidence import Evidence
from focuslock.search.judge import arrived, judge_answer
from focuslock.search.predictive import close_in
from focuslock.search.result import FocusResult, Reason
from focuslock.search.sample import Sample
from focuslock.search.settings import Settings, Travel
from focuslock.search.stage import Cancelled, Stage
from focuslock.search.strategy import Brief, Look, Strategy, Verdict
from focuslock.search.subject import Ball, Region
from focuslock.search.trace import Trace

MOST_FRAMES = 120
REAL_MOVE = 0.15  # of the travel: identical frames this far apart mean a frozen camera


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
        hints = settings.prior, settings.model and settings.model.manifest
        slope = next((hint.blur_per_unit for hint in hints if hint and hint.blur_per_unit), None)
        self.evidence = Evidence(self.travel, self._stage.position, slope, settings.backlash)
        self._trace = Trace(settings.on_step)
        self._shape: tuple[int, ...] | None = None
        self._answer: float | None = None
        self._inferences = 0

    def execute(self, name: str, strategy: Strategy) -> FocusResult:
        try:
            verdict = self._finish(self._follow(self._checked(strategy)))
        except Cancelled:
            verdict = Verdict(Reason.CANCELLED)
        except Exception:
            # After a fault of its own the axis may not know where it is: leave it alone.
            if not self._stage.faulted:
                with suppress(OSError, Cancelled):
                    self._stage.go_back()
            raise
        self._trace.score()
        fit = self.evidence.fit() if verdict.reason is Reason.LOCKED else None
        model = (self._learned or self._settings.model) if self._inferences else None
        return FocusResult(
            locked=verdict.reason is Reason.LOCKED,
            reason=verdict.reason,
            position=self._stage.reading,
            uncertainty=verdict.uncertainty,
            frames=len(self._trace.steps),
            trace=tuple(self._trace.steps),
            strategy=name,
            start=self._stage.start,
            moves=self._stage.moves,
            inferences=self._inferences,
            stage_s=self._trace.spent_s(),
            answer=self._answer,
            tolerance=verdict.tolerance,
            depth_of_field=fit.depth_of_field if fit else None,
            blur_per_unit=fit.blur.blur_per_unit if fit else None,
            backend=model.backend if model else None,
            backend_reason=model.backend_reason if model else None,
        )

    def _checked(self, strategy: Strategy) -> Generator[Look, Sample, Verdict]:
        """Run the strategy. A bare answer is no lock until the frames bear it out."""
        evidence, settings = self.evidence, self._settings
        defocus = self._defocus if settings.model else None
        outcome = yield from strategy(
            Brief(evidence, settings.tolerance, settings.prior, defocus, _score)
        )
        if isinstance(outcome, Verdict):
            return outcome
        self._answer = answer = evidence.course.reachable(outcome)
        if evidence.distance_seen(answer) > self.travel.step:
            yield Look(answer, "check")
        found = yield from close_in(evidence, settings.tolerance)
        return judge_answer(evidence, answer, found, settings.tolerance)

    def _follow(self, search: Generator[Look, Sample, Verdict]) -> Verdict:
        settings, look = self._settings, next(search)
        for _ in range(int(settings.max_frames or MOST_FRAMES)):
            if sum(self._trace.spent_s().values()) > (settings.timeout_s or math.inf):
                return Verdict(Reason.TIMED_OUT)
            self._go(look.position, look.via)
            purpose = look.purpose if self._answer is None else "check"
            sample = self._capture()
            try:
                if self._is_frozen():
                    return Verdict(Reason.FROZEN_CAMERA)
                look = search.send(sample)
            except StopIteration as end:
                return end.value
            finally:
                self._trace.note(sample, purpose)
        return Verdict(Reason.UNCONFIRMED)

    def _finish(self, verdict: Verdict) -> Verdict:
        """Make the last move: to focus, or else back to the start."""
        if verdict.position is not None:
            self._go(verdict.position, verdict.via)
            if arrived(self.evidence, verdict):
                return verdict
            verdict = Verdict(Reason.STOPPED_SHORT)
        with self._trace.timing("move"):
            self._stage.go_back()
        return Verdict(diagnose(self.evidence, verdict.reason))

    def _go(self, position: float, via: float | None) -> None:
        for target in (position,) if via is None else (via, position):
            with self._trace.timing("move"):
                self._stage.go(self.travel.clamp(target), meanwhile=self._catch_up)
            self.evidence.moved(self._stage.position)
        self._trace.score()

    def _catch_up(self) -> None:
        """Do, while the motor moves, the work on the last frame that the move did not wait for."""
        self._trace.score()
        with self._trace.timing("compute"):
            for sample in self.evidence.samples[-1:]:
                _ = sample.spectrum

    def _capture(self) -> Sample:
        with self._trace.timing("capture"):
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
            with self._trace.timing("inference"):
                blur_px = self._learned.blur_px(grey)
        white = getattr(self._camera, "full_scale", None) or full_scale(grey)
        return self.evidence.add(grey, white, blur_px)

    def _is_frozen(self) -> bool:
        moved = abs(self.evidence.course.position - self.evidence.samples[-1].position)
        # One repeat in a run that has seen change may be a recording's, and is only passed over.
        stuck = len(self.evidence.samples) == 1 or self.evidence.repeats > 1
        return stuck and moved > max(2.5 * self.travel.step, REAL_MOVE * self.travel.span)

    def _defocus(self, sample: Sample) -> tuple[float, float] | None:
        model = self._settings.model
        if model is None or not model.accepts(sample.grey.shape):
            return None
        self._inferences += 1
        with self._trace.timing("inference"):
            defocus = model.defocus(sample.grey)
        # Its error grows with the distance; the mean is that at about a third of the travel.
        mean_error = model.manifest.mean_error or self.travel.span
        return defocus, mean_error * (0.6 + 2 * abs(defocus) / self.travel.span)


def _score(sample: Sample) -> float:
    """What the papers' strategies climb: the learned score where a run has one, or else SMSG."""
    return sample.smsg if sample.learned_blur_px is None else -sample.learned_blur_px
