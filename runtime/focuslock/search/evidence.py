"""All that a run has seen, and what follows from it. No device is touched here."""

from dataclasses import replace

import numpy as np

from focuslock.measures.masking import Cover
from focuslock.search.course import Course
from focuslock.search.fit.hints import Hints
from focuslock.search.fit.peak import PeakFit, fit_peak
from focuslock.search.fit.powers import Powers
from focuslock.search.glare import Glare
from focuslock.search.sample import Sample
from focuslock.search.settings import Prior, Travel

# With the learned score, spectra count only from frames this near the sharpest, in pixels of
# blur: the further figure until three frames are within the nearer.
LEARNED_RANGE_PX = (5, 12)


class Evidence:
    """Tell it of every move and frame, in order. `blur_per_unit` is only a hint."""

    def __init__(
        self,
        travel: Travel,
        position: float,
        blur_per_unit: float | None = None,
        backlash: float = 0,
    ) -> None:
        self.travel, self.blur_per_unit = travel, blur_per_unit
        self.course = Course.at_start(travel, position, backlash)
        self.samples: list[Sample] = []
        self.positions = np.empty(0)  # of every frame, repeats included
        self.repeats = 0  # of the latest picture, after a move
        self.expected: Prior | None = None  # chooses between the answers that two frames allow
        self.sighting: tuple[float, float] | None = None  # a CNN's focus, and its spread
        self.trusted = True  # False while the fit is good enough to steer by, but not to lock
        self.blurrier = np.empty(0)  # the positions of frames too far out for the fit to use
        self._cover: Cover | None = None
        self._glare = Glare()
        self._fit: tuple[int, PeakFit | None] = (0, None)

    def moved(self, position: float) -> None:
        self.course = self.course.after(position)

    def add(self, grey: np.ndarray, white: float, learned_blur_px: float | None = None) -> Sample:
        """A repeat of the last picture is no evidence: it is a replay's, or a frozen camera's."""
        course = self.course
        sample = Sample(course.position, course.lens, grey, white, self._cover, learned_blur_px)
        self.positions = np.append(self.positions, course.position)
        if self.samples and self.samples[-1].same_picture(sample):
            self.repeats += course.position != self.positions[-2]
        else:
            self.repeats = 0
            self.samples.append(sample)
        return sample

    def hide(self, cover: Cover | None) -> None:
        """Keep part of every frame, past and future, out of the fit."""
        if cover is not self._cover:
            self._cover, self._fit = cover, (0, None)
            self.samples = [replace(sample, cover=cover) for sample in self.samples]

    def distance_seen(self, position: float) -> float:
        """Return the distance to the nearest frame."""
        return float(np.abs(self.positions - position).min())

    def widest_gap(self) -> tuple[float, float]:
        """Return the place furthest from every frame, and how far that is."""
        seen, (low, high) = np.sort(self.positions), self.travel.ends
        # A frame a little way in from an end sees the end too.
        places = [
            0.7 * low + 0.3 * seen[0],
            *(seen[1:] + seen[:-1]) / 2,
            0.7 * high + 0.3 * seen[-1],
        ]
        place = max(map(self.course.reachable, places), key=self.distance_seen)
        return place, self.distance_seen(place)

    def fit(self) -> PeakFit | None:
        """Return the belief about focus, or None until sharpness has changed with position."""
        if self._fit[0] != len(self.samples):
            self._fit = len(self.samples), self._refit()
        return self._fit[1]

    def _refit(self) -> PeakFit | None:
        samples, learned = self.samples, None
        # Before any move the lens is anywhere in a stated dead band: too vague for close work.
        close = [
            abs(sample.position - samples[0].position) < 2 * self.course.backlash
            for sample in samples
        ]
        if sum(close) > 1 and len(samples) > 2:
            samples = samples[1:]
        usable, powers = samples, Powers.of([sample.spectrum for sample in samples])
        # Two frames alike may stand either side of focus; three cannot.
        if not (powers.changed or (len(samples) == 2 and powers.textured)):
            return None
        if samples[0].learned_blur_px is not None:
            learned = np.array([(sample.position, sample.learned_blur_px) for sample in samples])
            excess = learned[:, 1] - learned[:, 1].min()
            nearest = np.sort(excess)[:3]
            kept = np.flatnonzero(
                excess <= max(nearest[1], np.clip(nearest[-1], *LEARNED_RANGE_PX))
            )
            samples, powers = [samples[frame] for frame in kept], powers.only(kept)
        chosen = self._glare.select(samples, powers)
        lens, walls = np.array([sample.lens for sample in chosen.samples]), chosen.walls
        if np.ptp(lens[:, 0]) == 0:
            return None
        self.trusted = chosen.trusted
        self.blurrier = np.setdiff1d([sample.position for sample in usable], lens[:, 0])
        hints = Hints(self.travel.ends, walls, self.blur_per_unit, self.sighting, learned)
        if self.expected is not None and len(self.samples) == 2:  # too few frames for a lock
            hints = replace(hints, sighting=(self.expected.position, self.expected.sigma))
        return fit_peak(lens, self.course.prior, chosen.powers, hints)
