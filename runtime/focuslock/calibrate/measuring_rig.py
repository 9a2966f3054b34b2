"""A camera and axis driven so that faults not yet measured cannot spoil a measurement."""

from collections.abc import Callable, Sequence

import numpy as np

from focuslock.calibrate.region import DetailMap
from focuslock.devices import Axis, Camera
from focuslock.errors import FrameError
from focuslock.focusing import FocusResult
from focuslock.focusing.loop import FocusRun
from focuslock.frames import Roi, check_layout, full_scale
from focuslock.measures.learned import score_model
from focuslock.motion.drive import Drive
from focuslock.search import Traits
from focuslock.search.sample import Sample
from focuslock.search.subject import Ball, Region
from focuslock_bridge.clock import WALL_CLOCK, Clock

RUN_UP = 0.17  # of the full travel: room to measure a backlash of 15%
RUN_UP_IN_WINDOW = 0.45  # of the window, at most
PATIENCE_S = 1.0  # the longest settling that can be measured


class NotMeasured(Exception):
    """The rig did not show what was to be measured. The message says why."""


class MeasuringRig:
    """Arrives from below after a long `run_up`, and passes over `stale_frames` at each look.

    It looks at `roi`, or at the outline of a `ball`. `frames` counts every capture.
    """

    def __init__(
        self,
        camera: Camera,
        axis: Axis,
        roi: Sequence[int] | None = None,
        window: Sequence[float] | None = None,
        clock: Clock = WALL_CLOCK,
        on_frame: Callable[[], object] | None = None,
        ball: bool = False,
    ) -> None:
        self.drive = Drive(axis, window, settle_s=PATIENCE_S, clock=clock)
        self.travel = travel = self.drive.travel
        self.run_up = min(RUN_UP * travel.full_span, RUN_UP_IN_WINDOW * travel.span)
        self._camera, self._on_frame = camera, on_frame
        self._roi = roi
        self._subject: Region | Ball = Ball() if ball else Region(roi)
        self.full_scale = getattr(camera, "full_scale", None)
        self.stale_frames = self.frames = 0
        self._detail = None if ball else DetailMap()
        self._shape: tuple[int, ...] | None = None

    def arrive(self, reading: float, heading: int = 1) -> None:
        """Reach `reading` going up (1) or down (-1)."""
        self.drive.move_axis(reading, run_up=heading * self.run_up)

    def capture(self) -> np.ndarray:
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
        """Take a fresh frame of the subject from here."""
        for _ in range(self.stale_frames + 1):
            frame = self.capture()
        grey = self._subject.cut(frame)
        white = self.full_scale or full_scale(grey)
        return Sample(self.drive.read(), grey, white, self._subject.cover)

    def focus(self) -> FocusResult:
        traits = Traits(late_frames=self.stale_frames, run_up=self.run_up)
        if isinstance(self._subject, Region):
            return FocusRun(self, self.drive, roi=self._roi, traits=traits).execute()
        ball, learned = self._subject, score_model()
        return FocusRun(self, self.drive, subject=ball, learned=learned, traits=traits).execute()

    def better_roi(self) -> Roi | None:
        return self._detail.suggest(self._roi) if self._detail else None
