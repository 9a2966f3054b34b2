"""One frame of a run."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from focuslock.measures import classical
from focuslock.measures.masking import Cover
from focuslock.measures.spectrum import Spectrum, spectrum, without_hot_pixels


@dataclass(frozen=True, eq=False)
class Sample:
    """A grey ROI, and where the lens was. Each measure is computed once, when it is asked for."""

    position: float
    lens: np.ndarray  # where it was, under each guess at backlash
    grey: np.ndarray
    white: float  # the top of the camera's range
    cover: Cover | None = None  # hides what is not to be focused on
    learned_blur_px: float | None = None

    @cached_property
    def smsg(self) -> float:
        return classical.smsg(self.grey)

    @cached_property
    def clean(self) -> np.ndarray:
        clean = without_hot_pixels(self.grey)
        return clean if self.cover is None else self.cover(clean)

    @cached_property
    def spectrum(self) -> Spectrum:
        return spectrum(self.clean)

    @cached_property
    def brightest(self) -> float:
        return float(self.clean.max())

    def same_picture(self, other: "Sample") -> bool:
        row = len(self.grey) // 2  # one row settles it for nearly every pair
        alike = np.array_equal(self.grey[row], other.grey[row])
        return alike and np.array_equal(self.grey, other.grey)
