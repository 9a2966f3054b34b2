"""A measured focus curve. On its flanks, a frame's score tells where the lens is."""

import math
from collections.abc import Sequence

import numpy as np

from focuslock.calibrate.measuring_rig import NotMeasured
from focuslock.measures.classical import smsg
from focuslock.search.sample import Sample

# The height on the curve, from its floor (0) to its peak (1), at which a flank is steep.
STEEP, STEEPEST = (0.08, 0.86), 0.5


class FocusCurve:
    """Made from a pass upwards. `flanks` are the positions of its steepest frames, best first."""

    def __init__(self, rising: Sequence[Sample]) -> None:
        self._positions = np.array([sample.position for sample in rising])
        self._scores = np.array([score(sample) for sample in rising])
        self._top = int(self._scores.argmax())
        self.peak = float(self._positions[self._top])
        height = np.exp(self._scores - self._scores.max())
        height = (height - height.min()) / (np.ptp(height) or 1)
        order = np.argsort(np.abs(height - STEEPEST))
        self.flanks = [float(self._positions[i]) for i in order if STEEP[0] < height[i] < STEEP[1]]
        if not self.flanks:
            raise NotMeasured("No frame shows a flank of the focus curve: widen the window.")

    def position_of(self, sample: Sample, flank: float) -> float:
        """Return the position at which the pass scored as `sample` does, on the side of `flank`."""
        side = slice(self._top, None, 1 if flank > self.peak else -1)
        falls = np.maximum.accumulate(-self._scores[side])
        return float(np.interp(-score(sample), falls, self._positions[side]))


def score(sample: Sample) -> float:
    """Log SMSG, with the light's flicker taken out."""
    brightness = float(np.abs(sample.clean).mean())
    return math.log(smsg(sample.clean) / (brightness**2 or 1) or 1e-300)
