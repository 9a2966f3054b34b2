"""Where to take the next frame: the place most likely to end the search in the fewest moves."""

import numpy as np

from focuslock.search.course import LIKELY_PLAY
from focuslock.search.ending import STAY, TURN, aim
from focuslock.search.evidence import Evidence
from focuslock.search.fit.peak import PeakFit
from focuslock.search.fit.scores import neighbours
from focuslock.search.judge import near_enough
from focuslock.search.strategy import Look

PARTICLES = 100  # hypotheses drawn from the peak fit, in order of focus
TRUTHS = np.s_[2::5]  # those that take their turn as the truth
FLANK_FALL = 0.017  # of the log score: the least that makes a flank, where frames are clean
FLANKS = np.array([0, -0.25, 0.25, -0.6, 0.6, -1, 1, -1.5, 1.5, -2.2, 2.2, -3.2, 3.2])
LOCKING_ERROR = 0.63  # tolerances of expected error, at which a lock is as likely as not
GOING_ON = 2.5  # moves that another frame is worth


def next_look(evidence: Evidence, fit: PeakFit, tolerance: float) -> Look:
    return _Planner(evidence, fit, tolerance).choose()


class _Planner:
    def __init__(self, evidence: Evidence, fit: PeakFit, tolerance: float) -> None:
        self.evidence, self.course, self.fit, self.tolerance = (
            evidence,
            evidence.course,
            fit,
            tolerance,
        )
        by_focus = fit.mass.transpose(2, 0, 1)
        drawn = np.searchsorted(np.cumsum(by_focus), (np.arange(PARTICLES) + 0.5) / PARTICLES)
        self.row, self.guess, self.shape = np.unravel_index(drawn, by_focus.shape)
        self.foci = fit.foci[self.row]
        self.focus, self.spread = aim(evidence, fit)
        if self.spread > fit.half_width / 4:
            self.focus = _likeliest(self.foci, max(0.3 * fit.half_width, 0.15 * self.spread))
        self.scatter = float(fit.scores.scatter[fit.scores.best])
        fall = max(FLANK_FALL, 8 * self.scatter)
        self.flank = max(fit.distance_at(fall), evidence.travel.resolution)
        self.seen_from = np.abs(fit.scores.positions - self.focus).min()

    def choose(self) -> Look:
        fit, course = self.fit, self.course
        unsure = self.spread > fit.half_width and self.seen_from > self.flank
        centre = course.reachable(self.focus)
        if (self.seen_from > 0.7 * fit.half_width or unsure) and self.is_new(centre):
            # Stop short, so that the next move need not turn back.
            short = 0.55 * self.flank * course.play_matters(self.tolerance)
            short = max(short, min(self.spread / 2, 0.3 * fit.half_width))
            place = course.reachable(self.focus + np.sign(course.position - self.focus) * short)
            return self.look(place if self.is_new(place) else centre, "approach")
        wanted = [*(self.focus + self.flank * FLANKS), *self.foci[[10, 30, 70, 90]]]
        places = dict.fromkeys(map(course.reachable, np.array(wanted).tolist()))
        looks = [self.look(place, "refine") for place in places if self.is_new(place)]
        if looks:
            return looks[int(self.costs(looks).argmin())]
        # The model has nothing new to try: split the wider gap beside the sharpest frame.
        best = fit.scores.best_position
        gaps = np.array(neighbours(self.evidence.positions, best, course.travel.ends)) - best
        place = course.reachable(best + 0.4 * max(gaps, key=abs))
        if not self.evidence.distance_seen(place):
            stops = neighbours(np.array(course.travel.stops), best, (centre, centre))
            place = max(stops, key=self.evidence.distance_seen)
        return self.look(place, "bracket")

    def is_new(self, place: float) -> bool:
        return self.evidence.distance_seen(place) >= max(
            0.3 * self.flank, 0.6 * self.course.travel.step
        )

    def look(self, place: float, purpose: str) -> Look:
        """Frames that will be compared closely are all reached the same way."""
        course = self.course
        short = abs(place - course.position) < 1.05 * LIKELY_PLAY * course.travel.span
        near = self.seen_from < 0.7 * self.fit.half_width and len(self.evidence.samples) >= 3
        via = course.run_up_if_needed(place, self.tolerance) if short or near else None
        return Look(place, purpose, via)

    def costs(self, looks: list[Look]) -> np.ndarray:
        """Return the moves that each look is expected to leave, and add its own run-up."""
        course, near = self.course, near_enough(self.evidence, self.fit)
        lens = np.array([course.lens_at(look.position, look.via) for look in looks])
        misses = (lens[:, self.guess] - self.foci).astype(np.float32)
        error, misses = self.errors_after(misses), misses[:, TRUTHS]
        seen = np.abs(self.fit.scores.positions[:, None] - self.foci[TRUTHS]).min(0)
        unseen = (np.abs(misses) > near) & (seen > near)
        locks = ~unseen / (1 + (error / LOCKING_ERROR) ** 4)
        going_on = (1 - locks) * (GOING_ON + 0.5 * error + 0.3 * unseen)

        turns = np.array([look.via is not None for look in looks])
        ahead = np.sign([look.position - course.position for look in looks])
        past = misses * np.where(turns, course.heading, ahead)[:, None] / self.tolerance
        last_moves = 1.0 * (np.abs(past) > STAY) + (past > TURN) * course.play_matters(
            self.tolerance
        )
        return np.asarray((last_moves + going_on).mean(1) + turns)

    def errors_after(self, misses: np.ndarray) -> np.ndarray:
        """Return the error [look, truth] that would be left, in tolerances: each particle is
        weighed by how well it explains the score that the truth would show."""
        fit, drawn = self.fit, (self.guess, self.shape, self.row)
        falls = fit.curve.fall_at(misses, fit.log_slopes[self.row], fit.curve.shapes[:, self.shape])
        scores = fit.top[drawn] - falls
        variance = (fit.curve.variance(falls) + fit.top_variance[drawn] + self.scatter**2)[:, None]
        squares = np.square(scores[:, TRUTHS, None] - scores[:, None]) / variance
        weights = 1 / (np.sqrt(variance) * np.square(4 + squares))
        apart = np.abs(misses[:, TRUTHS, None] - misses[:, None]) / self.course.travel.reach(
            self.tolerance
        )
        return np.asarray((weights * np.minimum(apart, 4)).sum(2) / weights.sum(2))


def _likeliest(foci: np.ndarray, width: float) -> float:
    """Return the middle of the densest cluster: between two clusters there is nothing to see."""
    nearness = np.exp(-0.5 * ((foci[::3, None] - foci) / width) ** 2)
    weights = nearness[nearness.sum(1).argmax()]
    return float(weights @ foci / weights.sum())
