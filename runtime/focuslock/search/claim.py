"""The claim that a place is in focus, as the checks and the planner see it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from focuslock.search.evidence import Evidence
from focuslock.search.fit.peak import Belief, PeakFit
from focuslock.search.fit.scores import neighbours

# Falls of the log score: what one frame of a recording may stand above the next; no fall at all.
JAGGED, FLAT = 0.06, 0.02


@dataclass(frozen=True, eq=False)
class Claim:
    """`answer` is a paper's strategy's, which is checked as it stands. Otherwise the fit says."""

    evidence: Evidence
    fit: PeakFit
    answer: float | None = None

    @cached_property
    def tolerance(self) -> float:
        evidence, depth = self.evidence, self.fit.depth_of_field
        # Left to itself, a paper's strategy is held to the papers' standard.
        share = evidence.tuning.tolerance_per_depth if self.answer is None else 0.5
        return max(evidence.asked_tolerance or share * depth, evidence.travel.step)

    @cached_property
    def reach(self) -> float:
        return self.evidence.travel.reach(self.tolerance)

    @cached_property
    def focus(self) -> tuple[float, float]:
        """The axis position that would focus the lens if it went there now, and its spread."""
        evidence, belief = self.evidence, self.fit.belief
        near = evidence.position + belief.error(evidence.guesses.lens)[0]
        move, spread = belief.error(evidence.lens_at(near))
        return near + move, spread

    @cached_property
    def target(self) -> float:
        """Where to end. Between two stops that have both been seen, the frames decide."""
        evidence, scores = self.evidence, self.fit.scores
        if self.answer is not None:
            return self.answer
        target = evidence.reachable(self.focus[0])
        if evidence.travel.stops and (self.top_is_seen or evidence.distance_seen(target) == 0):
            return scores.best_position
        return target

    @cached_property
    def here(self) -> int | None:
        """The fit's row for the place where the lens stands, if the fit uses it."""
        rows, last = self.fit.track.visits, len(self.evidence.visits) - 1
        return rows.index(last) if last in rows else None

    @cached_property
    def places(self) -> np.ndarray:
        """Where each of the fit's frames most likely was, from focus."""
        belief = self.fit.belief
        lens = self.fit.track.lens @ belief.mass.sum((1, 2))
        return np.asarray(lens - lens[-1] - belief.error(self.fit.track.lens[-1])[0])

    @property
    def noise(self) -> float:
        """The scatter of the log score at the top. A recording's is how far it is off the curve."""
        fit = self.fit
        return (
            float(fit.scores.scatter[fit.scores.best]) if self.evidence.travel.stops else fit.noise
        )

    @cached_property
    def far_out(self) -> float:
        """The fall at which a lock would be false, or else the least that frames can show."""
        fall = self.fit.fall_at(max(3 * self.tolerance, self.reach))
        return max(fall, self.evidence.tuning.least_top_error)

    @cached_property
    def flank(self) -> float:
        """How far from focus a frame tells the most about it."""
        fit, tuning = self.fit, self.evidence.tuning
        least, most = tuning.flank_falls
        return max(
            min(tuning.flank_tolerances * self.tolerance, fit.distance_at(most)),
            fit.distance_at(min(max(least, 3 * tuning.clear * self.noise), 3 * most)),
            self.evidence.travel.resolution,
        )

    @cached_property
    def farthest_flank(self) -> float:
        """How far from focus a fall still bounds the error."""
        fit, tuning = self.fit, self.evidence.tuning
        least, most = (widths * fit.half_width for widths in tuning.farthest_flank)
        smooth = min(max(tuning.farthest_tolerances * self.tolerance, least), most)
        rough = smooth / (1 + tuning.rough_flank * fit.scores.roughness)
        return max(rough, 1.5 * self.reach, fit.distance_at(10 * min(self.noise, 0.2)))

    @cached_property
    def unseen_top(self) -> float | None:
        """The stop of a recording that is likeliest to be sharper than any frame so far, if any is.

        Those are the stops beside the sharpest frames, unless the top there is quite flat.
        """
        evidence, scores, (low, high) = self.evidence, self.fit.scores, self.fit.scores.bracket
        falls = dict(zip(scores.positions.tolist(), scores.falls.tolist(), strict=True))
        chances = {}
        for stop in evidence.travel.stops:
            if low < stop < high and (gap := evidence.distance_seen(stop)):
                sides = [falls.get(side, 0.0) for side in neighbours(scores.positions, stop)]
                if gap > self.fit.half_width / 8 or (min(sides) < JAGGED and max(sides) > FLAT):
                    chances[stop] = gap / (JAGGED + min(sides))
        return max(chances, key=chances.__getitem__, default=None)

    @property
    def is_recorded(self) -> bool:
        """Whether frames repeat exactly, and the search is free to end on the sharpest."""
        return bool(self.evidence.travel.stops) and self.answer is None

    @property
    def is_jagged(self) -> bool:
        """Whether a recording's frames lie too far off any curve for the fit to be trusted."""
        return self.is_recorded and bool(self.fit.belief.surprise.max() > 2.5)

    @property
    def top_is_seen(self) -> bool:
        """A recording's top may be flat or jagged, so that no curve pins it down. Once it has all
        been seen, its sharpest frame is focus."""
        uses = self.evidence.tuning.uses("flat top")
        return self.is_recorded and uses and self.unseen_top is None

    @property
    def has_backlash(self) -> bool:
        """Whether turning back has probably misplaced the frames by more than the tolerance."""
        evidence, mass = self.evidence, self.fit.belief.mass.sum((1, 2))
        wide = 2 * np.abs(evidence.guesses.slack) > self.reach
        return not evidence.traits.run_up and self.answer is None and bool(mass[wide].sum() > 0.6)

    @property
    def is_near(self) -> bool:
        """Whether the peak is roughly placed, and a frame has been taken on its upper part."""
        width = self.fit.half_width
        return bool(self.focus[1] < width / 3 and np.abs(self.places).min() < 0.7 * width)

    @property
    def is_noisy(self) -> bool:
        """Whether frames near the top scatter so much that a false lock would not show in one."""
        is_unsteady = self.fit.scores.unsteadiness > self.evidence.tuning.unsteady
        return self.is_near and (is_unsteady or self.noise > self.far_out / 2)

    def odds_allow(self, belief: Belief, lens: np.ndarray, lenience: float = 1) -> bool:
        """Whether a lens at `lens[guess]` is likely enough to be in focus, and not far out."""
        tuning, far = self.evidence.tuning, max(3 * self.tolerance, self.reach)
        below = belief.chance_below(lens, np.array([-far, -self.reach, self.reach, far]))
        outside = (1 - tuning.within) * lenience if self.answer is None else 0.5
        is_near = 1 - below[2] + below[1] <= outside
        return bool(is_near and 1 - below[3] + below[0] <= tuning.false * lenience)

    def top_allows(self, belief: Belief, score: float, lenience: float = 1) -> bool:
        """Whether a frame with this log score, over the best's, is too sharp to be far out.

        This holds wherever the lens really is, but needs flanks near enough to predict the top.
        """
        tuning, noise = self.evidence.tuning, self.noise
        far_out = self.far_out
        # Noise can hide such a fall. Then only an approach from one side makes the position safe.
        if self.evidence.traits.run_up or self.evidence.travel.stops:
            far_out = max(far_out, 2 * tuning.clear * noise)
        deviations = (belief.top - score - far_out) / np.sqrt(belief.top_variance + noise**2)
        chance = (belief.mass / (1 + np.exp(np.clip(-1.7 * deviations, -30, 30)))).sum()
        return bool(chance <= tuning.higher_top * lenience)
