"""A camera and axis driven so that faults not yet measured cannot spoil a measurement."""

import time
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from focuslock.commission.region import DetailMap
from focuslock.devices import Axis, Camera
from focuslock.errors import FrameError
from focuslock.frames import Roi, check_layout, full_scale
from focuslock.measures.learned import score_model
from focuslock.rig.approach import OneWayAxis
from focuslock.search import STRATEGIES, FocusResult, autofocus
from focuslock.search.evidence import Evidence
from focuslock.search.loop import Run
from focuslock.search.sample import Sample
from focuslock.search.settings import Settings, Travel
from focuslock.search.subject import Ball, Region

RUN_UP = 0.1  # of the travel: the most backlash that can be measured
PATIENCE_S = 1.0  # the longest settling that can be measured


class Clock(Protocol):
    def monotonic(self) -> float: ...

    def sleep(self, seconds: float, /) -> None: ...


class NotMeasured(Exception):
    """The rig did not show what was to be measured. The message says why."""


class Bench(OneWayAxis):
    """A `Camera` that drops `stale_frames`, and an `Axis` that arrives only from below and then
    waits `settle_s`. It looks at `roi`, or at the outline of a `ball`. `frames` counts every
    capture."""

    def __init__(
        self,
        camera: Camera,
        axis: Axis,
        roi: Sequence[int] | None = None,
        window: Sequence[float] | None = None,
        clock: Clock = time,
        on_frame: Callable[[], object] | None = None,
        ball: bool = False,
    ) -> None:
        super().__init__(axis, RUN_UP * Travel.of(axis, window).span, window)
        self._camera, self._on_frame = camera, on_frame
        self._roi, self.clock = roi, clock
        self._subject: Region | Ball = Ball() if ball else Region(roi)
        self.full_scale = getattr(camera, "full_scale", None)
        self.stale_frames, self.settle_s, self.frames = 0, PATIENCE_S, 0
        self._detail = None if ball else DetailMap()
        self._shape: tuple[int, ...] | None = None

    def move_to(self, position: float) -> None:
        self.arrive(position, 1)
        self.clock.sleep(self.settle_s)

    def capture(self) -> np.ndarray:
        for _ in range(self.stale_frames + 1):
            frame = self._camera.capture()
            self.frames += 1
            if self._on_frame:
                self._on_frame()
        check_layout(frame)
        if frame.shape != (self._shape or frame.shape):
            raise FrameError(f"the frame's size changed from {self._shape} to {frame.shape}")
        self._shape = frame.shape
        if self._detail:
            self._detail.add(frame, self.full_scale)
        return frame

    def look(self) -> Sample:
        """Take a frame of the subject from here."""
        grey, evidence = self._subject.cut(self.capture()), Evidence(self.travel, self.position())
        evidence.hide(self._subject.cover)
        return evidence.add(grey, self.full_scale or full_scale(grey))

    def focus(self) -> FocusResult:
        if isinstance(self._subject, Region):
            return autofocus(self, self, roi=self._roi)
        run = Run(self, self, Settings(), self._subject, score_model())
        return run.execute("predictive", STRATEGIES["predictive"])

    def better_roi(self) -> Roi | None:
        return self._detail.suggest(self._roi) if self._detail else None
