"""Noticing a sustained loss of sharpness between runs."""

import statistics
from collections import deque
from collections.abc import Sequence

import numpy as np

from focuslock.frames import check_layout, resolve_roi, to_grey
from focuslock.measures import sharpness

LEAST_FRAMES = 3
SETTLED = 0.75  # the least score of a steady spell, over its greatest


class SharpnessTracker:
    """Compares each spell of `sustain_s` with the sharpest one since the last run."""

    def __init__(self, loss: float, sustain_s: float, poll_s: float) -> None:
        self._kept = 1 - loss
        self._scores: deque[float] = deque(maxlen=max(round(sustain_s / poll_s) + 1, LEAST_FRAMES))
        self._reference = 0.0

    def reset(self) -> None:
        """Start again after a run. What it could not sharpen is then the reference: no hunting."""
        self._scores.clear()
        self._reference = 0.0

    def see(self, frame: np.ndarray, roi: Sequence[int] | None) -> None:
        check_layout(frame)
        grey = to_grey(resolve_roi(frame.shape, roi).cut(frame))
        brightness = float(grey.mean())
        self._scores.append(sharpness(grey) / brightness**2 if brightness > 0 else 0.0)
        if len(self._scores) >= LEAST_FRAMES:
            self._reference = max(self._reference, statistics.median_low(self._scores))

    @property
    def lost(self) -> bool:
        """A scene that is still changing would spoil a search, so it has to settle first."""
        if len(scores := self._scores.copy()) != scores.maxlen:
            return False
        least, most = min(scores), max(scores)
        return most < self._kept * self._reference and least >= SETTLED * most
