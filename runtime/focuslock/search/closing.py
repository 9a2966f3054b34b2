"""Closing in on focus until the checks allow a lock, or the places allowed have run out."""

import numpy as np

from focuslock.search.claim import Claim
from focuslock.search.evidence import Evidence
from focuslock.search.lock_checks import first_objection
from focuslock.search.marks import light_sparse_detail
from focuslock.search.planner import next_look
from focuslock.search.result import Check, Reason
from focuslock.search.settling import is_restless, shows_settling, watch
from focuslock.search.strategy import REPEAT, Look, Looking, Verdict

STAY = 0.3  # of the tolerance: a move any shorter is not worth its time
WIDEST_GAP = 0.1  # of the travel, left unseen by a search that is lost or is about to give up
BEYOND = {-1: Reason.BEYOND_LOWER_LIMIT, 1: Reason.BEYOND_UPPER_LIMIT}
UNSETTLED = Verdict(Reason.UNCONFIRMED, Check.MEASURED_SCATTER, final=True)


def close_in(evidence: Evidence, places: float, answer: float | None = None) -> Looking[Verdict]:
    """Visit up to `places` more places. An `answer` is checked as it stands."""
    verdict, look = Verdict(Reason.UNCONFIRMED, Check.IT_IS_BLUR), None
    while True:
        light_sparse_detail(evidence)
        if (fit := evidence.fit()) is None:
            place, gap = evidence.widest_gap()
            blind = len(evidence.visits) >= evidence.tuning.blind_places
            # A recording costs nothing to move through, and has no other stage to fall back on.
            if not gap or (blind and not evidence.travel.stops):
                return Verdict(Reason.UNCONFIRMED, Check.IT_IS_BLUR)
            yield Look(place, "probe")
            continue
        untested = not evidence.travel.stops and all(len(v.kept) == 1 for v in evidence.visits)
        if (
            untested
            and evidence.tuning.uses(Check.MEASURED_SCATTER)
            and shows_settling(evidence, fit)
        ):
            if not (yield from _repeat(evidence)):
                return UNSETTLED
            continue
        claim, aimed, look = Claim(evidence, fit, answer), look and look.purpose == "answer", None
        near = abs(claim.target - evidence.position) <= STAY * claim.tolerance
        if arrived := len(evidence.visits) > 2 and (aimed or (near and answer is None)):
            verdict, look = yield from prove(claim)
            if verdict.reason is not Reason.UNCONFIRMED or verdict.final:
                return verdict
            if (fit := evidence.fit()) is None:
                continue
            claim = Claim(evidence, fit, answer)
        elif verdict.failed_check is Check.IT_IS_BLUR:
            verdict = Verdict(Reason.UNCONFIRMED, Check.FALLS_ON_BOTH_SIDES)
        if (
            answer is None
            and claim.is_noisy
            and not (evidence.traits.run_up or evidence.travel.stops)
        ):
            evidence.approach_one_way(claim.target)
            claim = Claim(evidence, fit)
        elif answer is None and evidence.backlash > 2 * claim.reach and not evidence.traits.run_up:
            # A stated width that is too large would throw the lens past the answer at a turn.
            evidence.approach_one_way(claim.target, evidence.backlash)
            claim = Claim(evidence, fit)
        if answer is None and claim.has_backlash and len(evidence.visits) > 4:
            return Verdict(Reason.UNCONFIRMED, Check.AT_THE_ANSWER)
        if end := end_passed(claim):
            place, gap = evidence.widest_gap()
            if gap <= max(WIDEST_GAP * evidence.travel.span, evidence.travel.resolution):
                return Verdict(BEYOND[end], Check.FALLS_ON_BOTH_SIDES)
            look = Look(place, "probe")
        elif answer is not None and _is_missed(claim):
            return Verdict(Reason.MISSED_PEAK, Check.AT_THE_ANSWER)
        look = look or _looking_around(claim) or next_look(claim, arrived)
        # The looks that a check asks for, and the answer itself, may run a little past the budget.
        places -= 0.4 if look and look.purpose == "survey" else 1
        if look is None or places < (-6 if look.purpose in ("answer", "probe", "survey") else 0):
            return verdict
        yield look


def prove(claim: Claim) -> Looking[tuple[Verdict, Look | None]]:
    """Check the place where the lens stands, with as many frames there as that takes.

    Return the verdict, and any look elsewhere that a check asks for.
    """
    evidence = claim.evidence
    while (objection := first_objection(claim)) and objection.look is REPEAT:
        if not (yield from _repeat(evidence)):
            return UNSETTLED, None
        if (fit := evidence.fit()) is None:
            return Verdict(Reason.UNCONFIRMED, Check.MEASURED_SCATTER), None
        claim = Claim(evidence, fit, claim.answer)
    if objection is not None:
        evidence.last_objection = objection.check
        hopeless = objection == (Check.THE_MAIN_PEAK, None) and (
            evidence.swept or bool(evidence.travel.stops)
        )
        return Verdict(Reason.UNCONFIRMED, objection.check, final=hopeless), objection.look
    if is_flat(claim):
        return Verdict(Reason.PEAK_TOO_FLAT, Check.FALLS_ON_BOTH_SIDES), None
    return Verdict(Reason.LOCKED, tolerance=claim.tolerance), None


def _repeat(evidence: Evidence) -> Looking[bool]:
    """Take another frame without a move. Return whether the frames so far can still be trusted."""
    yield REPEAT
    return not (is_restless(evidence) and (yield from watch(evidence)))


def is_flat(claim: Claim) -> bool:
    """Whether the default tolerance is so much of the travel that a lock would mean nothing."""
    evidence, travel = claim.evidence, claim.evidence.travel
    default = evidence.tuning.tolerance_per_depth * claim.fit.depth_of_field
    most = max(evidence.tuning.flattest * travel.full_span, 1.5 * travel.resolution)
    return evidence.asked_tolerance is None and default > most


def end_passed(claim: Claim) -> int:
    """Return -1 or 1 if focus lies beyond that end of travel, and else 0."""
    evidence, fit = claim.evidence, claim.fit
    best = fit.track.positions[fit.scores.best]
    for side in (-1, 1):
        end = evidence.reachable(evidence.travel.ends[side > 0])
        if abs(best - end) <= claim.reach and len(evidence.visits) >= 5:
            lens = fit.track.lens[fit.scores.best] + end - best
            (below,) = fit.belief.chance_below(lens, np.array([side * claim.tolerance]))
            return side if (below if side < 0 else 1 - below) > 0.97 else 0
    return 0


def _is_missed(claim: Claim) -> bool:
    (focus, spread), seen = claim.focus, len(claim.evidence.visits)
    return seen > 4 and abs(focus - claim.target) > claim.reach + spread


def _looking_around(claim: Claim) -> Look | None:
    """A search that has found no clear peak spends every other frame on the widest gap."""
    evidence, fit, count = claim.evidence, claim.fit, len(claim.evidence.visits)
    if (
        count < 5
        or count % 2 == 0
        or fit.scores.falls.max() > 2
        or claim.focus[1] < fit.depth_of_field
    ):
        return None
    place, gap = evidence.widest_gap()
    return Look(place, "probe") if gap > WIDEST_GAP * evidence.travel.span else None
