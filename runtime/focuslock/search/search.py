"""`Search`: one run, stepped a frame at a time by whoever owns the camera and the axis."""

import math
from collections.abc import Sequence

import numpy as np

from focuslock.errors import FrameError, InputError, check_number
from focuslock.frames import as_roi, check_layout
from focuslock.frames import full_scale as usual_full_scale
from focuslock.inference import DefocusModel, ScoreModel
from focuslock.motion.travel import Travel
from focuslock.search.closing import close_in
from focuslock.search.evidence import Evidence
from focuslock.search.outcome import result_of
from focuslock.search.papers.cma_es import cma_es
from focuslock.search.papers.hill_climb import cnn, hill_climb, hybrid
from focuslock.search.papers.scan import scan
from focuslock.search.predictive import predictive
from focuslock.search.prior import Prior
from focuslock.search.result import Reason, SearchResult, Traits
from focuslock.search.sample import Sample
from focuslock.search.settling import has_settled_early
from focuslock.search.strategy import Context, Look, Looking, Strategy, Verdict
from focuslock.search.subject import Ball, Region
from focuslock.search.tuning import Tuning

STRATEGIES: dict[str, Strategy] = {
    "predictive": predictive,
    "hybrid": hybrid,
    "hill-climb": hill_climb,
    "cnn": cnn,
    "cma": cma_es,
    "scan": scan,
}


class Search:
    """A search for best focus that touches no device. `autofocus` describes the options.

        while (position := search.ask()) is not None:
            axis.move_to(position)
            search.tell(camera.capture(), axis.position())

    A `backlash` says that the caller takes up that much itself, so that positions are the lens's.
    `stops` are the only positions of a recording. After a lock the axis is in focus. After any
    other result, moving it back is up to the caller.
    """

    def __init__(
        self,
        limits: Sequence[float],
        start: float,
        *,
        tolerance: float | None = None,
        strategy: str = "predictive",
        resolution: float | None = None,
        stops: Sequence[float] = (),
        window: Sequence[float] | None = None,
        backlash: float = 0,
        roi: Sequence[int] | None = None,
        prior: Prior | None = None,
        traits: Traits | None = None,
        model: DefocusModel | None = None,
        max_frames: int | None = None,
        full_scale: float | None = None,
        subject: Ball | None = None,
        learned: ScoreModel | None = None,
        tuning: Tuning | None = None,
    ) -> None:
        travel = Travel.within(limits, window, resolution, stops)
        _check_options(
            travel, strategy, model, backlash, tolerance=tolerance, max_frames=max_frames
        )
        check_number("start", start, above=-math.inf)
        self.full_scale = full_scale
        self.result: SearchResult | None = None
        self._subject = subject or Region(None if roi is None else as_roi(roi))
        self._model, self._learned, self._max_frames = model, learned, max_frames
        self._adapts = strategy == "predictive"
        hints = prior, model and model.manifest
        self._evidence = evidence = Evidence(
            travel,
            float(start),
            tolerance,
            backlash=backlash,
            blur_per_unit=next((h.blur_per_unit for h in hints if h and h.blur_per_unit), None),
            traits=traits if self._adapts else Traits(traits.late_frames if traits else 0),
            tuning=tuning,
        )
        self._frames, self._shape = 0, (0, 0)
        self._route: list[float] = []  # the stops still to make for the present look
        self._answer: float | None = None
        context = Context(evidence, prior, self._defocus if model else None, _score)
        self._looks = self._checked(STRATEGIES[strategy], context)
        self._begin(next(self._looks))

    def ask(self) -> float | None:
        """Return where the axis should go next, which may be where it is. None means done."""
        if self.result is not None:
            return None
        return self._route[0] if self._route else self._evidence.position

    @property
    def wants_frame(self) -> bool:
        """False where the axis only turns round for a run-up, and a frame would not be used."""
        return len(self._route) < 2

    @property
    def purpose(self) -> str:
        return self._look.purpose if self._answer is None else "check"

    def tell(self, frame: np.ndarray | None, position: float) -> Sample | None:
        """Give the frame taken after the last ask, and the position that the axis reports."""
        if self.result is not None:
            raise InputError("the search has ended: its ask() returned None")
        check_number("the axis's position", position, above=-math.inf)
        evidence, position = self._evidence, float(position)
        if not self.wants_frame:
            evidence.moved(position)
            del self._route[0]
            return None
        sample = self._sample(frame, position)
        # An encoder's last digit may flicker while the axis stands still.
        slight = 2 * evidence.travel.step + 1e-3 * evidence.travel.span
        if self._route or abs(position - evidence.position) > slight:
            if self._route and self._look.purpose == "answer":
                evidence.stalled = abs(position - self._route[0]) > slight
            evidence.moved(position)
            evidence.arrive(evidence.traits.late_frames, self._look.purpose)
            self._route = []
        evidence.add(sample)
        self._frames += 1
        visit = evidence.history[-1]
        waits_in_full = (
            self.purpose in ("answer", "check", "watch") or evidence.traits.scatter > 0.01
        )
        if not (visit.kept or waits_in_full) and has_settled_early(evidence):
            visit.late = len(visit.frames) - 1
        if len(visit.kept) >= self._frames_per_visit():
            self._advance()
        if self.result is None and self._is_spent():
            self._end(Verdict(Reason.UNCONFIRMED))
        return sample

    def give_up(self, reason: Reason) -> SearchResult:
        """End the search without a lock."""
        return self._end(Verdict(reason))

    def _advance(self) -> None:
        try:
            self._begin(self._looks.send(self._evidence.history[-1].sample))
        except StopIteration as end:
            self._end(end.value)

    def _begin(self, look: Look) -> None:
        evidence, self._look = self._evidence, look
        self._route = []
        if look.position is not None:
            place = evidence.travel.clamp(look.position)
            via = evidence.run_up_to(place)
            self._route = [place] if via is None else [via, place]

    def _frames_per_visit(self) -> int:
        evidence, tuning = self._evidence, self._evidence.tuning
        scatter = max(evidence.traits.scatter, evidence.graininess)
        if not self._adapts or self._look.purpose in ("probe", "start", "survey", "watch"):
            return 1
        most = tuning.most_repeats * tuning.uses("averaging")
        return max(min(math.ceil(scatter / tuning.averaged_scatter), most), 1)

    def _is_spent(self) -> bool:
        if self._max_frames is not None:
            return self._frames >= self._max_frames
        evidence = self._evidence
        kept = sum(len(visit.kept) for visit in evidence.history)
        most = evidence.tuning.most_frames
        return kept >= most or self._frames >= most * (3 if evidence.traits.late_frames else 1)

    def _sample(self, frame: np.ndarray | None, position: float) -> Sample:
        if frame is None:
            raise FrameError("the search needs a frame here, not None")
        check_layout(frame)
        if self._frames and frame.shape != self._shape:
            raise FrameError(f"the frame's size changed from {self._shape} to {frame.shape}")
        self._shape, grey = frame.shape, self._subject.cut(frame)
        if self._subject.cover is not None:
            self._evidence.hide(self._subject.cover)
        white = self.full_scale or usual_full_scale(grey)
        return Sample(position, grey, white, self._evidence.cover, self._learned)

    def _checked(self, strategy: Strategy, context: Context) -> Looking[Verdict]:
        """Run the strategy. A bare answer is no lock until frames prove it."""
        evidence = self._evidence
        outcome = yield from strategy(context)
        if isinstance(outcome, Verdict):
            return outcome
        self._answer = evidence.reachable(outcome)
        if len(evidence.visits) < 2:
            yield Look(self._answer, "check")
        return (yield from close_in(evidence, self._answer))

    def _defocus(self, sample: Sample) -> tuple[float, float] | None:
        model, span = self._model, self._evidence.travel.span
        if model is None or not model.accepts(sample.grey.shape):
            return None
        defocus = model.defocus(sample.grey)
        # Its error grows with the distance; the mean is that at about a third of the travel.
        return defocus, (model.manifest.mean_error or span) * (0.6 + 2 * abs(defocus) / span)

    def _end(self, verdict: Verdict) -> SearchResult:
        evidence = self._evidence
        if evidence.visits and not evidence.visits[-1].kept:
            del evidence.visits[-1], evidence.history[-1]
            evidence.changed()
        self.result = result_of(evidence, verdict, self._frames, self._answer)
        return self.result


def _check_options(
    travel: Travel, strategy: str, model: object, backlash: float, **positive: float | None
) -> None:
    if strategy not in STRATEGIES:
        raise InputError(f"unknown strategy {strategy!r}: choose from {', '.join(STRATEGIES)}")
    for name, value in (positive | {"backlash": backlash or None}).items():
        if value is not None:
            check_number(name, value)
    if backlash >= travel.span / 2:
        raise InputError(f"backlash {backlash:g} is half of the travel or more")
    if model is not None and not hasattr(model, "defocus"):
        raise InputError(f"model must come from load_defocus_model(), not be {model!r}")


def _score(sample: Sample) -> float:
    """What the papers' strategies climb: the learned score where a run has one, or else SMSG."""
    return sample.smsg if sample.learned_blur_px is None else -sample.learned_blur_px
