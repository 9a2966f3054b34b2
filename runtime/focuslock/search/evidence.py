"""All that a run has seen, and what follows from it. No device is touched here."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from focuslock.measures import classical
from focuslock.measures.spectrum import Spectrum, spectrum, without_hot_pixels
from focuslock.search.fit.blur import fit_blur
from focuslock.search.fit.peak import PeakFit, fit_peak
from focuslock.search.fit.play import Play
from focuslock.search.fit.powers import Powers
from focuslock.search.settings import Travel


@dataclass(frozen=True, eq=False)
class Sample:
    """A frame's grey ROI, and where the lens was. Each measure is computed once, when asked for."""

    position: float
    grey: np.ndarray
    play: Play
    white: float  # the value at which pixels clip

    @cached_property
    def smsg(self) -> float:
        return classical.smsg(self.grey)

    @cached_property
    def clean(self) -> np.ndarray:
        return without_hot_pixels(self.grey)

    @cached_property
    def spectrum(self) -> Spectrum:
        return spectrum(self.clean)

    def same_picture(self, other: "Sample") -> bool:
        middle = len(self.grey) // 2  # one row settles it for nearly every pair
        return np.array_equal(self.grey[middle], other.grey[middle]) and np.array_equal(
            self.grey, other.grey
        )


class Evidence:
    def __init__(self, travel: Travel, position: float, blur_per_unit: float | None = None) -> None:
        self.travel, self._blur_per_unit = travel, blur_per_unit
        self.samples: list[Sample] = []
        self.position = position
        self.play = Play.unknown(position, travel.span)
        self.heading = 0.0  # the direction of the last move
        self._fit: tuple[int, PeakFit | None] = (0, None)

    def moved(self, position: float) -> None:
        if position != self.position:
            self.heading = float(np.sign(position - self.position))
        self.position, self.play = position, self.play.after(position)

    def add(self, grey: np.ndarray, white: float = 255) -> Sample:
        self.samples.append(Sample(self.position, grey, self.play, white))
        return self.samples[-1]

    @property
    def positions(self) -> np.ndarray:
        return np.array([sample.position for sample in self.samples])

    def fit(self) -> PeakFit | None:
        """Return the belief about focus, or None until sharpness has changed with position."""
        if self._fit[0] != len(self.samples):
            self._fit = len(self.samples), self._refit()
        return self._fit[1]

    def powers(self) -> Powers:
        return Powers.of([sample.spectrum for sample in self.samples])

    def _refit(self) -> PeakFit | None:
        positions, powers = self.positions, self.powers()
        if np.ptp(positions) == 0 or not (
            powers.changed or (len(positions) == 2 and powers.textured)
        ):
            return None
        blur = fit_blur(positions, powers, self.travel.ends, self._blur_per_unit)
        lens = np.array([sample.play.lens for sample in self.samples])
        return fit_peak(lens, powers, blur, self.travel.ends)

    @property
    def end_margin(self) -> float:
        return 2.5 * self.travel.step + 0.002 * self.travel.span

    def reachable(self, position: float) -> float:
        """Return the nearest place to `position` at which the axis can stop."""
        travel = self.travel
        if travel.stops:
            return min(travel.stops, key=lambda stop: abs(stop - position))
        steps = round((travel.clamp(position) - self.position) / travel.step)
        return travel.clamp(self.position + steps * travel.step)
