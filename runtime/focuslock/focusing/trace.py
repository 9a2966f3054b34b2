"""The record of a run: its frames, and where its time went."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import cv2
import numpy as np

from focuslock.focusing.result import Step
from focuslock.search.sample import Sample

THUMBNAIL_PX = 128


class Trace:
    """Time is computing unless a `timing` block says otherwise."""

    def __init__(self, on_step: Callable[[Step], object] | None) -> None:
        self.steps: list[Step] = []
        self.inferences = 0
        self._on_step = on_step
        self._spent_s = dict.fromkeys(("move", "capture", "inference", "compute"), 0.0)
        self._at_last_step_s = dict(self._spent_s)
        self._stage, self._since = "compute", time.perf_counter()
        self._waiting: list[tuple[Sample, str, dict[str, float]]] = []

    def spent_s(self) -> dict[str, float]:
        now = time.perf_counter()
        self._spent_s[self._stage] += now - self._since
        self._since = now
        return dict(self._spent_s)

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        self.spent_s()
        outer, self._stage = self._stage, stage
        try:
            yield
        finally:
            self.spent_s()
            self._stage = outer

    def note(self, sample: Sample, purpose: str) -> None:
        """Put a frame in line for `score`, with the time spent since the one before."""
        spent_s = self.spent_s()
        times = {f"{stage}_s": spent_s[stage] - self._at_last_step_s[stage] for stage in spent_s}
        self._at_last_step_s = spent_s
        self._waiting.append((sample, purpose, times))

    def score(self) -> None:
        """Turn noted frames into steps. Nothing waits on it, so it can run during a move."""
        with self.timing("compute"):
            while self._waiting:
                sample, purpose, times = self._waiting.pop(0)
                step = Step(
                    sample.position, sample.smsg, purpose, thumbnail=_thumbnail(sample), **times
                )
                self.steps.append(step)
                if self._on_step is not None:
                    self._on_step(step)


class TimedModel:
    """Stands in for a network, and counts and times its inferences, since a search has no clock."""

    def __init__(self, model: object, trace: Trace) -> None:
        self._model, self._trace = model, trace

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._model, name)
        return partial(self._infer, member) if name in ("defocus", "blur_px") else member

    def __repr__(self) -> str:
        return repr(self._model)

    def _infer(self, method: Callable[[np.ndarray], float], grey: np.ndarray) -> float:
        self._trace.inferences += 1
        with self._trace.timing("inference"):
            return method(grey)


def _thumbnail(sample: Sample) -> np.ndarray:
    shrink = min(THUMBNAIL_PX / max(sample.grey.shape), 1)
    size = [max(round(side * shrink), 1) for side in sample.grey.shape[::-1]]
    return cv2.convertScaleAbs(cv2.resize(sample.grey, size), alpha=255 / sample.white)
