"""The shapes that the score's curve may have around focus."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from focuslock.search.fit.otf import BLURS_PX, attenuation, blur_row
from focuslock.search.fit.powers import Powers

HALF_HEIGHT_FALL = float(np.log(2))

# Departures from the ideal lens's curve, in standard deviations: a narrower curve, a flatter top,
# and one side steeper than the other.
SHAPES = np.array(
    [
        [0, -1, 1, 0, 0, -2, 2, 0.6, -0.6, 0, 0],
        [0, 0.4, -0.4, -1, 1, -0.5, 0.5, -2, 2, 0, 0],
        [0, 0.3, -0.3, 0.6, -0.6, 0, 0, 0, 0, 1.6, -1.6],
    ],
    np.float32,
)
SHAPE_PRIOR = (4 + np.square(SHAPES).sum(0)) ** -2
# Those standard deviations, in logs: where the blur fit is good, and more for its roughness.
SPREADS = np.array([[0.2, 0.22], [0.14, 0.45], [0.03, 0.3]], np.float32)
WIDENING = 0.045  # of a real lens's curve, by diffraction and aberrations
TRUST = (0.055, 0.16)  # the error left in a fall, as a share of it: likewise
FAR_DISTRUST = 0.15  # more, for each unit of fall


@dataclass(frozen=True, eq=False)
class Curve:
    """`falls` is how far the log score is below its peak at each of `BLURS_PX`."""

    falls: np.ndarray
    roughness: float

    @classmethod
    def of(cls, powers: Powers, frame: int, blur_px: float, roughness: float) -> Self:
        """Predict the curve from the scene's spectrum, as one frame of known blur shows it."""
        transfer = np.exp(attenuation(powers.bands))
        seen = np.maximum(transfer[blur_row(np.log(np.asarray(blur_px + 1e-9)))], 0.02)
        scene = np.maximum(powers.signal[frame], powers.scatter[frame]) * powers.weights / seen
        falls = -np.log(transfer @ (scene / scene.sum()).astype(np.float32))
        return cls(np.maximum.accumulate(falls - falls[0]), roughness)

    @cached_property
    def shapes(self) -> np.ndarray:
        """Rows of the change to the log slope, to the top's exponent, and between the sides."""
        narrower, flatter, skew = SHAPES * (SPREADS @ (1, self.roughness))[:, None]
        return np.array([narrower - WIDENING, np.expm1(flatter), skew], np.float32)

    @cached_property
    def _log_knee(self) -> float:
        return float(np.log(self.blur_px(HALF_HEIGHT_FALL)))

    def fall_at(self, distance: np.ndarray, log_slope: np.ndarray, shape: np.ndarray) -> np.ndarray:
        """`shape` holds columns of `shapes`; all is float32."""
        narrower, flatter, skew = shape
        log_blur = np.log(np.abs(distance) + 1e-12) + log_slope + np.sign(distance) * skew
        log_blur += narrower
        log_blur += flatter * np.minimum(log_blur - self._log_knee, 0)
        return np.asarray(self.falls.take(blur_row(log_blur)))

    def blur_px(self, fall: float) -> float:
        return float(np.interp(fall, self.falls, BLURS_PX))

    def fall_of(self, blur_px: float) -> float:
        return float(np.interp(blur_px, BLURS_PX, self.falls))

    def variance(self, fall: np.ndarray) -> np.ndarray:
        return np.square(fall * (TRUST[0] + TRUST[1] * self.roughness + FAR_DISTRUST * fall))
