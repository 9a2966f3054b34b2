"""The final check: whether the frames of a run justify a lock, whichever strategy chose them."""

import numpy as np

from focuslock.search.ending import FALSE, STAY, aim, lock_at, odds_allow, tolerance_for
from focuslock.search.evidence import Evidence
from focuslock.search.fit.peak import PeakFit
from focuslock.search.fit.powers import Powers
from focuslock.search.fit.rivals import Rival, rivals
from focuslock.search.fit.scores import neighbours
from focuslock.search.result import Reason
from focuslock.search.strategy import Look, Verdict

LEAST_PLACES = 3  # two fix the model, and the third tests it
AGREES = 2.5  # standard deviations between a frame and the curve
GOOD_FIT = 1.0  # the most misfit at which the model may stand in for the peak's far side
WIDEST_GAP = 0.1  # of the travel, left unseen by a search that is lost or is about to give up
SIDE = (0.25, 14)  # half-widths from the top
SIDE_FALL = 0.25  # of the log score, where a frame is sent to see a side
OLD_FRAMES = 4  # the most that a camera holds
BEYOND = {-1: Reason.BEYOND_LOWER_LIMIT, 1: Reason.BEYOND_UPPER_LIMIT}


def judge(evidence: Evidence, fit: PeakFit, asked: float | None) -> Verdict | Look | None:
    """Return a verdict, a place that must be seen first, or None while the peak is unsure."""
    if len(set(fit.scores.positions)) < LEAST_PLACES or not evidence.trusted:
        return None
    tolerance, (focus, spread) = tolerance_for(evidence, fit, asked), aim(evidence, fit)
    beyond = _beyond_travel(evidence, fit, tolerance)
    for place, radius in _doubts(evidence, fit, focus, spread, giving_up=bool(beyond)):
        place = evidence.course.reachable(place)
        if evidence.distance_seen(place) > max(radius, evidence.travel.resolution):
            return _look(evidence, place, "probe", tolerance)
    if beyond:
        return Verdict(beyond)
    if _best_stop_is_known(evidence, fit):
        best = fit.scores.best_position
        return Verdict(Reason.LOCKED, best, None, float(np.hypot(spread, best - focus)), tolerance)
    target = evidence.course.reachable(focus)
    if not _borne_out(evidence, fit, target, tolerance):
        return None
    # With no tolerance given, nobody has said that nearly in focus is enough.
    stay = STAY if asked else STAY / 2.5
    if (verdict := lock_at(evidence, fit, target, tolerance, stay=stay)) is None:
        return None
    if side := _side_unseen(evidence, fit, target, tolerance):
        fall = max(SIDE_FALL, 10 * fit.scores.scatter[fit.scores.best])
        distance = max(fit.distance_at(fall), evidence.travel.resolution)
        place = evidence.course.reachable(target + side * distance)
        is_new = evidence.distance_seen(place) > distance / 4
        return _look(evidence, place, "check", tolerance) if is_new else None
    if any(
        doubt(evidence, fit, target, tolerance) for doubt in (_may_be_stale, _only_start_is_near)
    ):
        return _look(evidence, target, "check", tolerance)
    return verdict


def judge_answer(evidence: Evidence, answer: float, found: Verdict, asked: float | None) -> Verdict:
    """Lock on a strategy's own answer, if that is near enough to the peak that was `found`."""
    if (fit := evidence.fit()) is None or found.tolerance is None:
        return found
    # Left to itself, a paper's strategy is held to the papers' standard.
    tolerance = max(found.tolerance, 0 if asked else fit.depth_of_field / 2)
    return lock_at(evidence, fit, answer, tolerance, within=0.5, stay=0) or Verdict(
        Reason.MISSED_PEAK
    )


def arrived(evidence: Evidence, verdict: Verdict) -> bool:
    """Whether the last move ended near enough: a motor can stall, or stop short."""
    if (fit := evidence.fit()) is None or verdict.tolerance is None:
        return False
    if evidence.course.position == verdict.position:
        return True
    return odds_allow(evidence, fit, evidence.course.lens, verdict.tolerance, 0.4, 2 * FALSE)


def near_enough(evidence: Evidence, fit: PeakFit) -> float:
    """Return how near the answer a frame must be to bear it out."""
    return max(fit.depth_of_field / 2, 0.75 * evidence.travel.resolution)


def _look(evidence: Evidence, place: float, purpose: str, tolerance: float) -> Look:
    """Arrive the way that the frames near the peak did: the last move will follow this one."""
    return Look(place, purpose, evidence.course.run_up_if_needed(place, tolerance))


def _best_stop_is_known(evidence: Evidence, fit: PeakFit) -> bool:
    """A replay has no better place than a stop whose neighbours are both clearly less sharp."""
    stops, best = np.array(evidence.travel.stops), fit.scores.best_position
    return bool(np.isin(neighbours(stops, best), fit.scores.lower).all())


def _doubts(
    evidence: Evidence, fit: PeakFit, focus: float, spread: float, giving_up: bool
) -> list[Rival]:
    """Return the other places where focus might yet be."""
    travel, count, depth = evidence.travel, len(evidence.samples), fit.depth_of_field
    doubts = []
    # A lost search spends every other frame on looking around.
    lost = count >= 5 and count % 2 and fit.scores.falls.max() < 2 and spread > depth
    if lost or giving_up:
        doubts.append(Rival(evidence.widest_gap()[0], WIDEST_GAP * travel.span))
    if count >= 5 and travel.low < fit.blur.focus < travel.high:
        doubts.append(Rival(fit.blur.focus, 2 * depth))
    if spread < depth / 2 and evidence.distance_seen(focus) < depth + travel.resolution:
        doubts += rivals(fit, focus, travel.ends)
        # Only a frame on the peak's side can show what else is near.
        widths = np.abs(evidence.positions - focus) / fit.half_width
        if not ((widths > SIDE[0]) & (widths < SIDE[1])).any():
            doubts.append(Rival(focus - evidence.course.heading * 2 * fit.half_width, 0))
    return doubts


def _borne_out(evidence: Evidence, fit: PeakFit, target: float, tolerance: float) -> bool:
    """Whether a frame near the answer agrees with it, and the light is still on."""
    positions, brightness = fit.scores.positions, fit.powers.brightness
    if brightness[-1] < brightness.max() / 2 and not fit.powers.detailed[-1]:
        return False
    reach = near_enough(evidence, fit)
    if not _model_is_tested(evidence):
        reach = min(reach, tolerance)
    return bool(((np.abs(positions - target) <= reach) & (fit.surprise < AGREES)).any())


def _side_unseen(evidence: Evidence, fit: PeakFit, target: float, tolerance: float) -> int:
    """Return a side, -1 or 1, on which sharpness has yet to be seen falling; else 0.

    One side is enough at an end of travel, or where the model explains a deep fall well.
    """
    lower = np.concatenate([fit.scores.lower, evidence.blurrier])
    unseen = [side for side in (-1, 1) if not ((lower - target) * side > 0).any()]
    modelled = _model_is_tested(evidence) and fit.blur.misfit < GOOD_FIT
    if len(unseen) == 1 and modelled and fit.scores.falls.max() > 0.5:
        return 0
    ends = evidence.travel.ends
    open_sides = [side for side in unseen if evidence.distance_seen(ends[side > 0]) > tolerance]
    return open_sides[0] if open_sides else unseen[0] if len(unseen) == 2 else 0


def _model_is_tested(evidence: Evidence) -> bool:
    """On an unknown rig, three frames say little of how well the model fits between them."""
    return len(evidence.samples) > LEAST_PLACES or evidence.blur_per_unit is not None


def _may_be_stale(evidence: Evidence, fit: PeakFit, target: float, tolerance: float) -> bool:
    """A camera that hands out old frames shows no change after the first move. So do frames
    either side of focus, but rarely: either way, stay at the answer until any queue has emptied."""
    first_two = Powers.of([sample.spectrum for sample in evidence.samples[:2]])
    waited = np.abs(evidence.positions[-OLD_FRAMES - 1 :] - target).max() <= tolerance
    # Deep in the blur, a short move changes nothing either.
    short = np.ptp(evidence.positions[:2]) < WIDEST_GAP * evidence.travel.span
    excused = waited or first_two.changed or (short and fit.scores.falls[0] > 3)
    return not excused and bool(first_two.detailed.all())


def _only_start_is_near(evidence: Evidence, fit: PeakFit, target: float, tolerance: float) -> bool:
    """The first frame lies anywhere in a dead band. With the blur per unit unknown, a narrower
    peak explains such a frame as well as backlash does."""
    if evidence.blur_per_unit is not None or not evidence.course.play_matters(tolerance):
        return False
    return bool(np.abs(evidence.positions[1:] - target).min() > near_enough(evidence, fit))


def _beyond_travel(evidence: Evidence, fit: PeakFit, tolerance: float) -> Reason | None:
    side = evidence.course.end_near(fit.scores.best_position)
    if not side or len(fit.scores.positions) < 5:
        return None
    end = evidence.travel.ends[side > 0] + side * tolerance
    below = fit.chance_below(np.full(len(fit.mass), end))
    return BEYOND[side] if (below if side < 0 else 1 - below) > 0.97 else None
