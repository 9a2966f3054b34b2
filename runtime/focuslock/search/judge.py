"""The final check: whether the frames of a run justify a lock, and by which last move."""

from dataclasses import dataclass

import numpy as np

from focuslock.search.evidence import Evidence
from focuslock.search.fit.peak import PeakFit
from focuslock.search.result import Reason
from focuslock.search.strategy import Verdict

TOLERANCE_PER_DEPTH = 0.2  # the default tolerance, as a share of the depth of field
WITHIN = 0.93  # the least chance of being within the tolerance
FALSE = 0.004  # the most chance of being three tolerances out
GOOD_FIT = 1.0
RUN_UP = 0.05  # of the travel: more than any guess at backlash
SPREAD = np.array([0.16, 0.5, 0.84])


@dataclass(frozen=True)
class Ending:
    position: float
    via: float | None
    within: float
    false: float


def tolerance_for(evidence: Evidence, fit: PeakFit, asked: float | None) -> float:
    wanted = TOLERANCE_PER_DEPTH * fit.depth_of_field if asked is None else asked
    return max(wanted, evidence.travel.resolution)


def aim(evidence: Evidence, fit: PeakFit) -> tuple[float, float]:
    """Return the axis position of best focus when reached as the last frame was, and its spread."""
    low, middle, high = fit.quantiles(SPREAD, -evidence.heading * evidence.play.slack)
    return float(middle), float(high - low) / 2


def run_up(evidence: Evidence, position: float) -> float:
    travel = evidence.travel
    return travel.clamp(position - evidence.heading * RUN_UP * travel.span)


def ending(
    evidence: Evidence, fit: PeakFit, tolerance: float, position: float, via: float | None = None
) -> Ending:
    """Return the odds of stopping at `position`."""
    lens = evidence.play.after(position if via is None else via, position).lens
    # The nearest stop to focus is as good as focus, and so are its neighbours within tolerance.
    near = max(tolerance, 1.5 * evidence.travel.resolution)
    below = fit.chance_below(lens[:, None] + [-3 * tolerance, -near, near, 3 * tolerance])
    return Ending(position, via, below[2] - below[1], 1 - below[3] + below[0])


def judge(evidence: Evidence, asked: float | None) -> Verdict | None:
    """Return a verdict, or None while more frames are needed."""
    fit, travel = evidence.fit(), evidence.travel
    if fit is None or len(evidence.samples) < 3:
        return None
    tolerance = tolerance_for(evidence, fit, asked)
    focus, spread = aim(evidence, fit)
    if (reason := _beyond_travel(evidence, fit, tolerance)) is not None:
        return Verdict(reason)
    target = evidence.reachable(focus)
    if not _peak_is_shown(evidence, fit, target, tolerance):
        return None
    routes: list[tuple[float, float | None]] = [(target, None)]
    if abs(target - evidence.position) < 0.15 * tolerance:
        routes.insert(0, (evidence.position, None))
    if (target - evidence.position) * evidence.heading < 0:
        routes.append((target, run_up(evidence, target)))
    for position, via in routes:
        odds = ending(evidence, fit, tolerance, position, via)
        if odds.within >= WITHIN and odds.false <= FALSE:
            uncertainty = float(np.hypot(spread, position - focus))
            return Verdict(Reason.LOCKED, position, via, uncertainty, tolerance)
    return None


def judge_answer(evidence: Evidence, answer: float, found: Verdict) -> Verdict:
    """Lock on a strategy's own answer, if that is near enough to the peak that was `found`."""
    fit = evidence.fit()
    if fit is None or found.tolerance is None:
        return found
    focus, spread = aim(evidence, fit)
    for via in (None, run_up(evidence, answer)):
        odds = ending(evidence, fit, found.tolerance, answer, via)
        if odds.within >= 0.5 and odds.false <= FALSE:
            uncertainty = float(np.hypot(spread, answer - focus))
            return Verdict(Reason.LOCKED, answer, via, uncertainty, found.tolerance)
    return Verdict(Reason.MISSED_PEAK, tolerance=found.tolerance)


def _peak_is_shown(evidence: Evidence, fit: PeakFit, target: float, tolerance: float) -> bool:
    offsets = evidence.positions - target
    near = np.abs(offsets) <= max(fit.depth_of_field / 2, 0.75 * evidence.travel.resolution)
    if not (near & (fit.surprise < 2.5)).any():
        return False
    best = fit.scores.argmax()
    fall = fit.scores[best] - fit.scores
    lower = fall > 3 * np.hypot(fit.scatter, fit.scatter[best]).clip(max=0.2)
    sides = [(lower & (offsets * side > 0)).any() for side in (-1, 1)]
    if all(sides):
        return True
    at_end = np.abs(evidence.positions[:, None] - evidence.travel.ends).min(0) <= tolerance
    if all(side or end for side, end in zip(sides, at_end, strict=True)) and any(sides):
        return True
    return bool(any(sides) and fall.max() > 0.5 and fit.blur.misfit < GOOD_FIT)


def _beyond_travel(evidence: Evidence, fit: PeakFit, tolerance: float) -> Reason | None:
    travel, positions = evidence.travel, evidence.positions
    best = positions[fit.scores.argmax()]
    for side, end, reason in (
        (-1, travel.low, Reason.BEYOND_LOWER_LIMIT),
        (1, travel.high, Reason.BEYOND_UPPER_LIMIT),
    ):
        if abs(best - end) <= evidence.end_margin:
            below = fit.chance_below(np.full(len(fit.marginal), end + side * tolerance))
            if (below if side < 0 else 1 - below) > 0.97 and len(positions) >= 5:
                return reason
    return None
