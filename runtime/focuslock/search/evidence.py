"""All that a run has seen, and the fit that follows from it."""

import math
from dataclasses import replace

import numpy as np

from focuslock.measures.masking import Cover
from focuslock.motion.travel import Travel
from focuslock.search.fit.hints import Hints
from focuslock.search.fit.peak import PeakFit, Track, fit_peak
from focuslock.search.fit.powers import Powers
from focuslock.search.fit.scatter import Repeats
from focuslock.search.fit.scores import main_hill, upper_hill
from focuslock.search.glare import Glare
from focuslock.search.lens_guesses import LensGuesses
from focuslock.search.prior import Prior
from focuslock.search.result import Traits
from focuslock.search.sample import Sample
from focuslock.search.tuning import Tuning
from focuslock.search.visit import Visit

# With the learned score, spectra count only from frames this near the sharpest, in pixels of
# blur: the further figure until three frames are within the nearer.
LEARNED_RANGE_PX = (5, 12)


class Evidence:
    """Tell it of every move and frame, in order. `blur_per_unit` is only a hint."""

    def __init__(
        self,
        travel: Travel,
        position: float,
        tolerance: float | None = None,
        *,
        backlash: float = 0,
        blur_per_unit: float | None = None,
        traits: Traits | None = None,
        tuning: Tuning | None = None,
    ) -> None:
        self.travel, self.asked_tolerance, self.backlash = travel, tolerance, backlash
        self.blur_per_unit = blur_per_unit
        self.traits, self.tuning = traits or Traits(), tuning or Tuning()
        self.guesses = LensGuesses.at_start(travel, position, backlash, self.tuning)
        self.stalled = False  # whether the last move to the answer ended far from it
        self.graininess = 0.0  # the sensor's scatter at the top, where that hides a false lock
        self.is_rough = False  # whether one flat scene explains the frames poorly
        self.timed = False  # whether the picture has been watched as it followed a move
        self.moving = False  # whether the scene changes between frames
        self.swept = False  # whether a sweep has seen the whole travel
        self.visits: list[Visit] = []  # those that the fit uses
        self.history: list[Visit] = []  # all of them
        self.expected: Prior | None = None  # chooses between the answers that two frames allow
        self.sighting: tuple[float, float] | None = None  # a CNN's focus, and its spread
        self.cover: Cover | None = None
        self._glare = Glare()
        self._fit: tuple[PeakFit | None] | None = None

    @property
    def position(self) -> float:
        return self.guesses.position

    @property
    def positions(self) -> np.ndarray:
        return np.array([visit.position for visit in self.visits])

    @property
    def is_plain(self) -> bool:
        """Whether the run has gone as it does on a rig without faults."""
        watched = any(visit.watched for visit in self.history)
        return not watched and len(self.history) <= self.tuning.plain_places

    def moved(self, position: float) -> None:
        self.guesses = self.guesses.after(position)

    def arrive(self, late: int = 0, purpose: str = "") -> Visit:
        """Begin a visit where the axis now stands."""
        for last in self.history[-1:]:
            last.close()
        visit = Visit(self.position, self.guesses.lens, self.guesses.doubt, late, purpose)
        if self.travel.stops:  # A recording shows the same frame again, which is no new evidence.
            self.visits = [old for old in self.visits if old.position != visit.position]
        self.visits.append(visit)
        self.history.append(visit)
        return visit

    def add(self, sample: Sample) -> None:
        self.history[-1].frames.append(sample)
        self.changed()

    def changed(self) -> None:
        """Say that the visits were altered, so that they are fitted again."""
        self._fit = None

    def start_again(self, keep_watched: bool = False) -> None:
        """Stop fitting the frames so far: any of them may be late, odd or out of place."""
        self.guesses = LensGuesses.at_start(
            self.travel, self.position, self.backlash, self.tuning, self.guesses.heading
        )
        self.visits = [visit for visit in self.visits[-1:] if visit.watched and keep_watched]
        for visit in self.visits:
            visit.lens, visit.doubt = self.guesses.lens, self.guesses.doubt
        self.sighting, self._glare = None, Glare()
        self.changed()

    def hide(self, cover: Cover | None) -> None:
        """Keep part of every frame, past and future, out of the fit."""
        if cover is not self.cover:
            self.cover = cover
            for visit in self.history:
                visit.hide(cover)
            self.changed()

    def guess_shifts(self, visits: list[Visit], shifts: np.ndarray) -> None:
        """Guess that the lens is one of `shifts` from the axis, in `visits` and from now on."""
        self.guesses = self.guesses.shifted(shifts)
        for visit in visits:
            visit.lens, visit.doubt = visit.position + self.guesses.shift, self.guesses.doubt
        self.changed()

    def reachable(self, position: float) -> float:
        """Return the nearest place to `position` at which the lens can stop."""
        travel, slack = self.travel, self.backlash / 2
        if travel.stops:
            return min(travel.stops, key=lambda stop: abs(stop - position))
        position = min(max(position, travel.low + slack), travel.high - slack)
        steps = round((position - self.position) / travel.step)
        return travel.clamp(round(self.position + steps * travel.step, 12))

    def approach_one_way(self, focus: float, run_up: float = 0) -> None:
        """Reach every later place from the side of `focus` with more room.

        By default the `run_up` is longer than any backlash.
        """
        travel = self.travel
        run_up = run_up or self.tuning.most_backlash * travel.full_span
        run_up = math.copysign(run_up, focus - travel.low - travel.span / 2)
        self.traits = replace(self.traits, run_up=run_up)

    def run_up_to(self, position: float) -> float | None:
        """Return where to go first, so as to reach `position` in the direction of the run-up."""
        run_up = self.traits.run_up
        ahead = (position - self.position) * math.copysign(1, run_up)
        engaged = self.guesses.heading * run_up > 0
        if not run_up or ahead >= (0 if engaged else abs(run_up)):
            return None
        via = self.reachable(position - run_up)
        return None if via in (position, self.position) else via

    def lens_at(self, position: float) -> np.ndarray:
        """Return where a look at `position` would find the lens, under each guess."""
        via = self.run_up_to(position)
        return (self.guesses if via is None else self.guesses.after(via)).after(position).lens

    def distance_seen(self, position: float) -> float:
        """Return the distance to the nearest frame."""
        return float(np.abs(self.positions - position).min(initial=np.inf))

    def widest_gap(self) -> tuple[float, float]:
        """Return the place furthest from every frame, and how far that is."""
        seen, (low, high) = np.sort(self.positions), self.travel.ends
        # A frame a little way in from an end sees the end too.
        ends = 0.7 * low + 0.3 * seen[0], 0.7 * high + 0.3 * seen[-1]
        places = map(self.reachable, [*ends, *(seen[1:] + seen[:-1]) / 2])
        place = max(places, key=self.distance_seen)
        return place, self.distance_seen(place)

    def fit(self) -> PeakFit | None:
        """Return the belief about focus, or None until sharpness has changed with position."""
        if self._fit is None:
            self._fit = (self._refit(),)
        return self._fit[0]

    def _refit(self) -> PeakFit | None:
        if len(self.visits) < 2:
            return None
        by_sample = {visit.sample: visit for visit in self.visits}
        samples, learned = list(by_sample), None
        powers = Powers.of([sample.spectrum for sample in samples])
        # Two frames alike may stand either side of focus; three cannot.
        if not (powers.changed or (len(samples) == 2 and powers.textured)):
            return None
        if samples[0].learned is not None:
            learned = np.array([(sample.position, sample.learned_blur_px) for sample in samples])
            excess = learned[:, 1] - learned[:, 1].min()
            nearest = np.sort(excess)[:3]
            kept = np.flatnonzero(
                excess <= max(nearest[1], np.clip(nearest[-1], *LEARNED_RANGE_PX))
            )
            samples, powers = [samples[frame] for frame in kept], powers.only(kept)
        chosen = self._glare.select(samples, powers, self.tuning.uses("glare"))
        whole = chosen.powers is powers and learned is None
        visits, powers = [by_sample[sample] for sample in chosen.samples], chosen.powers
        hints = Hints(self.travel.ends, chosen.walls, self.blur_per_unit, self.sighting, learned)
        if self.expected is not None and len(self.visits) == 2:  # too few frames for a lock
            hints = replace(hints, sighting=(self.expected.position, self.expected.sigma))

        def fit_of(rows: np.ndarray) -> PeakFit | None:
            some = [visits[row] for row in rows.tolist()]
            track = self._track(some, chosen.trusted, whole)
            if np.ptp(track.positions) == 0:
                return None
            spectra = [[frame.spectrum for frame in visit.kept] for visit in some]
            repeats = Repeats.of(spectra, self.traits.scatter, self.moving)
            return fit_peak(track, powers.only(rows), repeats, hints)

        rows = np.arange(len(visits))
        fit = fit_of(rows)
        self.is_rough = fit is not None and fit.blur.roughness > self.tuning.rough
        # Far frames may show another surface, or a sensor's pattern, more than they show this peak.
        hills = {"main hill": main_hill} | ({} if self.travel.stops else {"upper hill": upper_hill})
        for name, hill in hills.items():
            if not (fit and whole and fit.scores.roughness > self.tuning.rough):
                break
            if self.tuning.uses(name) and 4 <= len(part := rows[hill(fit.scores)]) < len(rows):
                rows, fit = part, fit_of(part)
        return fit

    def _track(self, visits: list[Visit], trusted: bool, whole: bool) -> Track:
        none = np.zeros_like(self.guesses.prior)
        return Track(
            np.array([visit.position for visit in visits]),
            np.array([visit.lens + none for visit in visits]),
            np.array([visit.doubt + none for visit in visits]),
            self.guesses.prior,
            tuple(map(self.visits.index, visits)),
            trusted,
            whole,
            self.guesses.likeliest,
        )
