"""The final check: whether the frames of a run justify a lock, and by which last move."""

from dataclasses import dataclass

import numpy as np

from focuslock.search.evidence import Evidence
from focuslock.search.fit.peak import PeakFit
from focuslock.search.fit.rivals import rivals
from focuslock.search.fit.tune import p
from focuslock.search.result import Reason
from focuslock.search.strategy import Look, Verdict

TOLERANCE_PER_DEPTH = 0.2  # the default tolerance, as a share of the depth of field
WITHIN = 0.93  # the least chance of being within the tolerance
FALSE = 0.004  # the most chance of being three tolerances out
GOOD_FIT = 1.0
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


def reach_of(evidence: Evidence, tolerance: float) -> float:
    """On a coarse axis the stop nearest to focus stands for it, so its neighbours are in reach."""
    return max(tolerance, 1.5 * evidence.travel.resolution)


def near_enough(evidence: Evidence, fit: PeakFit) -> float:
    """Return how near the answer a frame must be to bear it out."""
    return max(fit.depth_of_field * p("near", 0.5), 0.75 * evidence.travel.resolution)


def backlash_matters(evidence: Evidence, tolerance: float) -> bool:
    return 0.017 * evidence.travel.span > reach_of(evidence, tolerance)


def aim(evidence: Evidence, fit: PeakFit) -> tuple[float, float]:
    """Return the axis position of best focus when reached as the last frame was, and its spread."""
    low, middle, high = fit.quantiles(SPREAD, -evidence.heading * evidence.play.slack)
    return float(middle), float(high - low) / 2


def ending(
    evidence: Evidence, fit: PeakFit, tolerance: float, position: float, via: float | None = None
) -> Ending:
    """Return the odds of stopping at `position`."""
    lens = evidence.lens_at(position, via)
    near = reach_of(evidence, tolerance)
    below = fit.chance_below(lens[:, None] + [-3 * tolerance, -near, near, 3 * tolerance])
    return Ending(position, via, below[2] - below[1], 1 - below[3] + below[0])


def judge(evidence: Evidence, fit: PeakFit, asked: float | None) -> Verdict | Look | None:
    """Return a verdict, a place that must be seen first, or None while the peak is unsure."""
    if len(set(fit.positions)) < 3 or not evidence.trusted:
        return None
    tolerance = tolerance_for(evidence, fit, asked)
    focus, spread = aim(evidence, fit)
    if (place := unexplored(evidence, fit)) is not None:
        return Look(place, "probe")
    if (reason := _beyond_travel(evidence, fit, tolerance)) is not None:
        return Verdict(reason)
    target = evidence.reachable(focus)
    if not _peak_is_shown(evidence, fit, target, tolerance):
        return None
    routes: list[tuple[float, float | None]] = [(target, None)]
    if abs(target - evidence.position) < p("stay", 0.35) * tolerance:
        routes.insert(0, (evidence.position, None))
    if (via := evidence.run_up(target)) is not None:
        routes.append((target, via))
        # Turning back may leave the lens where it is.
        if abs(target - evidence.position) > p("turn", 0.6) * reach_of(evidence, tolerance) and backlash_matters(evidence, tolerance):
            del routes[-2]
    for position, via in routes:
        odds = ending(evidence, fit, tolerance, position, via)
        if odds.within >= p("W", WITHIN) and odds.false <= p("F", FALSE):
            uncertainty = float(np.hypot(spread, position - focus))
            return Verdict(Reason.LOCKED, position, via, uncertainty, tolerance)
    return None


def unexplored(evidence: Evidence, fit: PeakFit) -> float | None:
    """Return a place that must be seen before any verdict, if there is one."""
    travel, count = evidence.travel, len(evidence.samples)
    gap, distance = evidence.widest_gap()
    if distance > max(0.1 * travel.span, travel.resolution):
        tolerance = TOLERANCE_PER_DEPTH * fit.depth_of_field
        lost = count >= 5 and count % 2 and np.ptp(fit.scores) < p('lc', 2) and aim(evidence, fit)[1] > fit.depth_of_field
        if lost or _beyond_travel(evidence, fit, tolerance):
            return gap
    focus, spread = aim(evidence, fit)
    if spread < fit.depth_of_field * p("rsp", 0.5) and np.abs(fit.positions - focus).min() < fit.depth_of_field + travel.resolution:
        for offset, step in rivals(fit, fit.powers, focus, travel.ends):
            place = evidence.reachable(focus + offset)
            if np.abs(evidence.positions - place).min() > max(p("rs2", 0.4) * step, travel.resolution):
                return place
    return None


def judge_answer(evidence: Evidence, answer: float, found: Verdict, asked: float | None) -> Verdict:
    """Lock on a strategy's own answer, if that is near enough to the peak that was `found`."""
    fit = evidence.fit()
    if fit is None or found.tolerance is None:
        return found
    focus, spread = aim(evidence, fit)
    # Left to itself, a paper's strategy is held to the papers' standard.
    tolerance = max(found.tolerance, 0 if asked else fit.depth_of_field / 2)
    for via in (None, evidence.run_up(answer)):
        odds = ending(evidence, fit, tolerance, answer, via)
        if odds.within >= 0.5 and odds.false <= FALSE:
            uncertainty = float(np.hypot(spread, answer - focus))
            return Verdict(Reason.LOCKED, answer, via, uncertainty, tolerance)
    return Verdict(Reason.MISSED_PEAK, tolerance=tolerance)


def arrived(evidence: Evidence, verdict: Verdict) -> bool:
    """Whether the last move ended near enough: a motor can stall, or stop short."""
    fit = evidence.fit()
    if fit is None or verdict.tolerance is None:
        return False
    odds = ending(evidence, fit, verdict.tolerance, evidence.position)
    return odds.within >= 0.5 and odds.false <= 2 * FALSE


def _peak_is_shown(evidence: Evidence, fit: PeakFit, target: float, tolerance: float) -> bool:
    if not fit.powers.detailed[-1] and fit.powers.brightness[-1] < 0.5 * fit.powers.brightness.max():
        return False  # the light has gone
    offsets = fit.positions - target
    near = np.abs(offsets) <= near_enough(evidence, fit)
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
    return bool(any(sides) and fall.max() > 0.5 and fit.blur.misfit < p("good", GOOD_FIT))


def _beyond_travel(evidence: Evidence, fit: PeakFit, tolerance: float) -> Reason | None:
    travel, positions = evidence.travel, fit.positions
    best = positions[fit.scores.argmax()]
    for side, end, reason in (
        (-1, travel.low, Reason.BEYOND_LOWER_LIMIT),
        (1, travel.high, Reason.BEYOND_UPPER_LIMIT),
    ):
        if evidence.end_near(best) == side:
            below = fit.chance_below(np.full(len(fit.marginal), end + side * tolerance))
            if (below if side < 0 else 1 - below) > 0.97 and len(positions) >= 5:
                return reason
    return None
