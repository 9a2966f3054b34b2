"""The claim that a place is in focus, as the checks and the planner see it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from focuslock.search.evidence import Evidence
from focuslock.search.fit.peak import Belief, PeakFit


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
        near = evidence.position + belief.error(evidence.dead_band.lens)[0]
        move, spread = belief.error(evidence.lens_at(near))
        return near + move, spread

    @cached_property
    def target(self) -> float:
        """Where to end. Between two stops that have both been seen, the frames decide."""
        evidence, scores = self.evidence, self.fit.scores
        if self.answer is not None:
            return self.answer
        target = evidence.reachable(self.focus[0])
        if evidence.travel.stops and evidence.distance_seen(target) == 0:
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
        scores, tuning = self.fit.scores, self.evidence.tuning
        far_out = self.fit.fall_at(max(3 * self.tolerance, self.reach))
        noise = scores.scatter[scores.best]
        # Noise can hide such a fall. Then only an approach from one side makes the position safe.
        if self.evidence.traits.run_up or self.evidence.travel.stops:
            far_out = max(far_out, 2 * tuning.clear * noise)
        deviations = (belief.top - score - far_out) / np.sqrt(belief.top_variance + noise**2)
        chance = (belief.mass / (1 + np.exp(np.clip(-1.7 * deviations, -30, 30)))).sum()
        return bool(chance <= tuning.higher_top * lenience)
