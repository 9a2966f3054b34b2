"""All that a run has seen, and what follows from it. No device is touched here."""

from dataclasses import replace

import numpy as np

from focuslock.measures.masking import Cover
from focuslock.search.fit.blur import Hints, fit_blur
from focuslock.search.fit.peak import PeakFit, fit_peak
from focuslock.search.fit.play import RUN_UP, Play
from focuslock.search.fit.powers import Powers
from focuslock.search.glare import Glare
from focuslock.search.sample import Sample
from focuslock.search.settings import Prior, Travel


class Evidence:
    """Tell it of every move and frame, in order. `blur_per_unit` is a hint, which frames overrule."""

    def __init__(self, travel: Travel, position: float, blur_per_unit: float | None = None, backlash: float = 0) -> None:
        self.travel, self.blur_per_unit = travel, blur_per_unit
        self._backlash = backlash
        self.samples: list[Sample] = []
        self.expected: Prior | None = None
        self.sighting: tuple[float, float] | None = None  # a CNN's focus and its spread
        self._seen: list[float] = []
        self.repeats = 0  # of the latest picture
        self.position = position
        self.play = Play.at_start(position, travel.span, backlash)
        self.heading = 0.0  # the direction of the last move
        self.trusted = True  # False while the fit is good enough to steer by, but not to lock
        self._cover: Cover | None = None
        self._glare = Glare()
        self._fit: tuple[int, PeakFit | None] = (0, None)

    def moved(self, position: float) -> None:
        if position != self.position:
            self.heading = float(np.sign(position - self.position))
        self.position, self.play = position, self.play.after(position)

    def add(
        self,
        grey: np.ndarray,
        white: float = 255,
        learned_blur_px: float | None = None,
    ) -> Sample:
        """A repeat of the last picture is not evidence: a replay's stop, or a frozen camera."""
        sample = Sample(self.position, grey, self.play, white, self._cover, learned_blur_px)
        self._seen.append(self.position)
        self.repeats = self.repeats + 1 if self.samples and self.samples[-1].same_picture(sample) else 0
        if not self.repeats:
            self.samples.append(sample)
        return sample

    def hide(self, cover: Cover | None) -> None:
        """Keep part of every frame, past and future, out of the fit."""
        if cover is not self._cover:
            self._cover, self._fit = cover, (0, None)
            self.samples = [replace(sample, cover=cover) for sample in self.samples]

    @property
    def positions(self) -> np.ndarray:
        return np.array(self._seen)

    def powers(self) -> Powers:
        return Powers.of([sample.spectrum for sample in self.samples])

    def fit(self) -> PeakFit | None:
        """Return the belief about focus, or None until sharpness has changed with position."""
        if self._fit[0] != len(self.samples):
            self._fit = len(self.samples), self._refit()
        return self._fit[1]

    def _refit(self) -> PeakFit | None:
        powers = self.powers()
        # Two frames alike may stand either side of focus; three cannot.
        if not (powers.changed or (len(self.samples) == 2 and powers.textured)):
            return None
        chosen = self._glare.select(self.samples, powers)
        positions = np.array([sample.position for sample in chosen.samples])
        if np.ptp(positions) == 0:
            return None
        self.trusted = chosen.trusted
        low, high = self.travel.ends
        if chosen.tightest is not None:
            tight = chosen.tightest.position
            halfway = [(tight + sample.position) / 2 for sample in chosen.spilled]
            low = max([low, *(wall for wall in halfway if wall < tight)])
            high = min([high, *(wall for wall in halfway if wall > tight)])
        elif self.expected is not None and len(positions) == 2:  # too few for a lock
            low, high = (self.travel.clamp(self.expected.position + k * self.expected.sigma) for k in (-2, 2))
        learned = [sample.learned_blur_px for sample in chosen.samples]
        hints = Hints((low, high), self.blur_per_unit, None if None in learned else np.array(learned))
        blur = fit_blur(positions, chosen.powers, self.travel.ends, hints)
        lens = np.array([sample.play.lens for sample in chosen.samples])
        return fit_peak(lens, self.play, chosen.powers, blur, self.travel.ends, self.sighting)

    def end_near(self, position: float) -> int:
        """Return -1 or 1 at an end of travel, as near as the lens can get to it, and else 0."""
        travel = self.travel
        margin = self._backlash / 2 + min(2.5 * travel.step, 0.01 * travel.span) + 0.002 * travel.span
        return int(position >= travel.high - margin) - int(position <= travel.low + margin)

    def widest_gap(self) -> tuple[float, float]:
        """Return the place furthest from every frame, and how far that is."""
        seen = np.sort(self.positions)
        places = np.array([self.travel.low, *(seen[1:] + seen[:-1]) / 2, self.travel.high])
        distances = np.abs(places[:, None] - seen).min(1)
        # A frame a little way in from an end sees it too.
        places[[0, -1]] += distances[[0, -1]] * [0.3, -0.3]
        distances[[0, -1]] *= 0.7
        return self.reachable(places[distances.argmax()]), float(distances.max())

    def run_up(self, position: float) -> float | None:
        """Return where to go first, so as to reach `position` the way that the last move went."""
        if (position - self.position) * self.heading >= 0:
            return None
        return self.travel.clamp(position - self.heading * max(RUN_UP * self.travel.span, self.travel.step))

    def lens_at(self, position: float, via: float | None = None) -> np.ndarray:
        """Return where a move would leave the lens, under each guess at backlash."""
        return (self.play if via is None else self.play.after(via)).after(position).lens

    def reachable(self, position: float) -> float:
        """Return the nearest place to `position` at which the axis can stop."""
        travel = self.travel
        if travel.stops:
            return min(travel.stops, key=lambda stop: abs(stop - position))
        steps = round((travel.clamp(position) - self.position) / travel.step)
        return travel.clamp(self.position + steps * travel.step)
