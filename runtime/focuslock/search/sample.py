"""One frame of a run."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from focuslock.frames import shrunk
from focuslock.inference import ScoreModel
from focuslock.measures import classical
from focuslock.measures.masking import Cover, spots
from focuslock.measures.spectrum import Spectrum, median_spectrum, spectrum, without_hot_pixels


@dataclass(frozen=True, eq=False)
class Sample:
    """A grey ROI, and where the lens was. Each measure is computed once, when it is asked for."""

    position: float
    grey: np.ndarray
    white: float  # the top of the camera's range
    cover: Cover | None = None  # hides what is not to be focused on
    learned: ScoreModel | None = None
    companions: tuple[Self, ...] = ()  # all the frames of this view, where it stands for several

    @cached_property
    def learned_blur_px(self) -> float | None:
        if self.companions:
            return self.companions[0].learned_blur_px
        return self.learned.blur_px(self.grey) if self.learned else None

    @cached_property
    def smsg(self) -> float:
        return classical.smsg(self.grey)

    @cached_property
    def clean(self) -> np.ndarray:
        clean = without_hot_pixels(self.grey)
        return clean if self.cover is None else self.cover(clean)

    @cached_property
    def spectrum(self) -> Spectrum:
        if self.companions:
            return median_spectrum([sample.spectrum for sample in self.companions])
        whole = spectrum(self.clean)
        # Less of the picture is less noise averaged out.
        return replace(whole, frames=self.cover.open_share) if self.cover else whole

    @cached_property
    def spots(self) -> np.ndarray:
        return spots(without_hot_pixels(self.grey))

    @cached_property
    def coarse_detail(self) -> np.ndarray:
        """The picture's middling detail at 64 px a side or so. It is all 0 where that is noise."""
        if self.companions:
            return self.companions[-1].coarse_detail
        small, binning = shrunk(self.clean, 128)
        small = small.astype(np.float32)
        detail = np.asarray(cv2.GaussianBlur(small, (0, 0), 1) - cv2.blur(small, (11, 11)))[
            ::2, ::2
        ]
        # The filter passes under a tenth of the noise's variance.
        return detail * (detail.var() > 0.5 * self.spectrum.noise / binning**2)

    def likeness(self, other: Self) -> float:
        """Return the correlation of two frames' detail, or NaN if either has none."""
        first, second = self.coarse_detail.ravel(), other.coarse_detail.ravel()
        strength = float(np.linalg.norm(first) * np.linalg.norm(second))
        return float(first @ second) / strength if strength else math.nan

    @cached_property
    def brightest(self) -> float:
        return float(self.clean.max())

    def under(self, cover: Cover | None) -> Self:
        """Return the same frame with part of it hidden. Some measures see all of it regardless."""
        hidden = replace(self, cover=cover)
        for name in vars(self).keys() & {"learned_blur_px", "smsg", "spots"}:
            vars(hidden)[name] = getattr(self, name)
        return hidden

    def measured(self, stand_in: np.ndarray) -> Self:
        """Return the frame's measures with other pixels in place of its own, to free those."""
        light = replace(self, grey=stand_in)
        vars(light).update(spectrum=self.spectrum, smsg=self.smsg)
        if "learned_blur_px" in vars(self):
            vars(light)["learned_blur_px"] = self.learned_blur_px
        return light

    def same_picture(self, other: "Sample") -> bool:
        row = len(self.grey) // 2  # one row settles it for nearly every pair
        alike = np.array_equal(self.grey[row], other.grey[row])
        return alike and np.array_equal(self.grey, other.grey)
