"""Closing in on focus until the checks allow a lock, or the places allowed have run out."""

from collections import Counter

import numpy as np

from focuslock.search.claim import Claim
from focuslock.search.evidence import Evidence
from focuslock.search.fit.peak import PeakFit
from focuslock.search.lock_checks import first_objection
from focuslock.search.marks import light_sparse_detail
from focuslock.search.planner import next_look
from focuslock.search.result import Check, Reason
from focuslock.search.settling import is_restless, needs_testing, watch
from focuslock.search.strategy import REPEAT, Look, Looking, Verdict

STAY = 0.3  # of the tolerance: a move any shorter is not worth its time
WIDEST_GAP = 0.1  # of the travel, left unseen by a search that is lost or is about to give up
BEYOND = {-1: Reason.BEYOND_LOWER_LIMIT, 1: Reason.BEYOND_UPPER_LIMIT}
UNSETTLED = Verdict(Reason.UNCONFIRMED, Check.MEASURED_SCATTER, final=True)


def close_in(evidence: Evidence, answer: float | None = None) -> Looking[Verdict]:
    """Look and check by turns. A paper's `answer` is checked as it stands."""
    verdict, spent = Verdict(Reason.UNCONFIRMED, Check.FALLS_ON_BOTH_SIDES), Counter[str]()
    aimed = False
    while fit := (yield from _find_detail(evidence)):
        if needs_testing(evidence, fit):
            if not (yield from _repeat(evidence)):
                return UNSETTLED
            continue
        claim, look = Claim(evidence, fit, answer), None
        near = answer is None and abs(claim.target - evidence.position) <= STAY * claim.tolerance
        if arrived := len(evidence.visits) > 2 and (aimed or near):
            verdict, look = yield from prove(claim)
            if verdict.reason is not Reason.UNCONFIRMED or verdict.final:
                return verdict
            claim = Claim(evidence, evidence.fit() or fit, answer)
        if dead_end := _dead_end(claim):
            return dead_end
        look = look or _looking_around(claim) or next_look(_with_run_up(claim), arrived)
        if look is None or _is_spent(claim, look, spent):
            return verdict
        aimed = look.purpose == "answer"
        yield look
    return Verdict(Reason.UNCONFIRMED, Check.IT_IS_BLUR)


def _find_detail(evidence: Evidence) -> Looking[PeakFit | None]:
    """Return the fit, after looking around for as long as sharpness has not changed."""
    while True:
        light_sparse_detail(evidence)
        if (fit := evidence.fit()) is not None:
            return fit
        place, gap = evidence.widest_gap()
        # A recording has no sweep to fall back on, so it is searched further here.
        most = evidence.tuning.blind_places * (5 if evidence.travel.stops else 1)
        if not gap or len(evidence.visits) >= most:
            return None
        yield Look(place, "probe")


def _with_run_up(claim: Claim) -> Claim:
    """Stop turning back between looks where the frames could not show what that does."""
    evidence = claim.evidence
    if claim.answer is not None or evidence.travel.stops:
        return claim
    if claim.is_noisy:
        powers = claim.fit.powers
        evidence.graininess = max(
            evidence.graininess, (powers.energy_scatter / powers.energy).min()
        )
    if evidence.traits.run_up:
        return claim
    if claim.is_noisy:
        evidence.approach_one_way(claim.target)
    elif evidence.backlash > 2 * claim.reach:
        # A stated width that is too large would throw the lens past the answer at a turn.
        evidence.approach_one_way(claim.target, evidence.backlash)
    else:
        return claim
    return Claim(evidence, claim.fit)


def _dead_end(claim: Claim) -> Verdict | None:
    """Return a verdict if more looks of this kind cannot lead to a lock."""
    evidence, (focus, spread) = claim.evidence, claim.focus
    if len(evidence.visits) < 5:
        return None
    if claim.has_backlash:
        return Verdict(Reason.UNCONFIRMED, Check.AT_THE_ANSWER)
    if end := end_passed(claim):
        return None if _unseen_gap(evidence) else Verdict(BEYOND[end], Check.FALLS_ON_BOTH_SIDES)
    if claim.answer is not None and abs(focus - claim.answer) > claim.reach + spread:
        return Verdict(Reason.MISSED_PEAK, Check.AT_THE_ANSWER)
    return None


def _is_spent(claim: Claim, look: Look, spent: Counter[str]) -> bool:
    """Count a look against its budget. Surveys have their own, and the answer may run over."""
    evidence, kind = claim.evidence, "far" if look.purpose in ("survey", "probe") else "near"
    spent[kind] += 1
    most: float = evidence.tuning.closing_places * (5 if evidence.travel.stops else 1)
    most *= 3 if kind == "far" else 1.75 if claim.is_noisy else 1
    return spent[kind] > most + 3 * (look.purpose == "answer")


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


def _looking_around(claim: Claim) -> Look | None:
    """A search that has no clear peak spends every other frame on the widest gap. One that is
    about to give up at an end of travel spends every frame so."""
    evidence, fit, count = claim.evidence, claim.fit, len(claim.evidence.visits)
    is_lost = fit.scores.falls.max() < 2 and claim.focus[1] > fit.depth_of_field and count % 2
    return _unseen_gap(evidence) if count >= 5 and (is_lost or end_passed(claim)) else None


def _unseen_gap(evidence: Evidence) -> Look | None:
    place, gap = evidence.widest_gap()
    is_wide = gap > max(WIDEST_GAP * evidence.travel.span, evidence.travel.resolution)
    return Look(place, "probe") if is_wide else None
