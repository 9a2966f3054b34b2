"""The last move of a run: where to, by which way, and with what odds of being in focus."""

from collections.abc import Iterator

import numpy as np

from focuslock.search.evidence import Evidence
from focuslock.search.fit.peak import PeakFit
from focuslock.search.result import Reason
from focuslock.search.strategy import Verdict

TOLERANCE_PER_DEPTH = 1 / 6  # the default tolerance, as a share of the depth of field
WITHIN = 0.92  # the least chance of being within the tolerance
FALSE = 0.005  # the most chance of being three tolerances out
STAY = 0.35  # of the tolerance: a last move any shorter is not worth its time
TURN = 0.9  # of the tolerance: a turn any longer needs a run-up, or may leave the lens behind
SPREAD = np.array([0.16, 0.5, 0.84])


def tolerance_for(evidence: Evidence, fit: PeakFit, asked: float | None) -> float:
    wanted = TOLERANCE_PER_DEPTH * fit.depth_of_field if asked is None else asked
    return max(wanted, evidence.travel.step)


def aim(evidence: Evidence, fit: PeakFit) -> tuple[float, float]:
    """Return the axis position of best focus when reached as the last frame was, and its spread."""
    low, middle, high = fit.quantiles(SPREAD, -evidence.course.heading * evidence.course.slack)
    return float(middle), float(high - low) / 2


def lock_at(
    evidence: Evidence,
    fit: PeakFit,
    target: float,
    tolerance: float,
    within: float = WITHIN,
    stay: float = STAY,
) -> Verdict | None:
    """Return a lock by the quickest way to `target` whose odds are good enough, if there is one."""
    for position, via in _routes(evidence, target, tolerance, stay):
        if odds_allow(evidence, fit, evidence.course.lens_at(position, via), tolerance, within):
            focus, spread = aim(evidence, fit)
            return Verdict(
                Reason.LOCKED, position, via, float(np.hypot(spread, position - focus)), tolerance
            )
    return None


def odds_allow(
    evidence: Evidence,
    fit: PeakFit,
    lens: np.ndarray,
    tolerance: float,
    within: float,
    false: float = FALSE,
) -> bool:
    near = evidence.travel.reach(tolerance)
    below = fit.chance_below(lens[:, None] + [-3 * tolerance, -near, near, 3 * tolerance])
    return bool(below[2] - below[1] >= within and 1 - below[3] + below[0] <= false)


def _routes(
    evidence: Evidence, target: float, tolerance: float, stay: float
) -> Iterator[tuple[float, float | None]]:
    course = evidence.course
    distance, via = abs(target - course.position), course.run_up(target)
    if distance < stay * tolerance:
        yield course.position, None
    long_turn = distance > TURN * evidence.travel.reach(tolerance) and course.play_matters(
        tolerance
    )
    # A stated backlash that is too wide would throw the lens past the target at any turn.
    if via is None or not (long_turn or course.backlash > tolerance / 2):
        yield target, None
    if via is not None:
        yield target, via
