"""The last resort: sweep the travel one way, and then land by score and not by count.

Positions within the sweep can be compared whatever the backlash or slip. Coming back spoils that,
so the lens climbs the flank again until its score says how far it has left to go.
"""

import math

import numpy as np

from focuslock.search.claim import Claim
from focuslock.search.closing import BEYOND, STAY, end_passed, is_flat, prove
from focuslock.search.evidence import Evidence
from focuslock.search.fit.peak import PeakFit
from focuslock.search.fit.scatter import log_scores
from focuslock.search.marks import light_sparse_detail
from focuslock.search.result import Check, Reason
from focuslock.search.strategy import Look, Looking, Verdict
from focuslock.search.visit import Visit

STRIDE = 0.38  # of the distance from focus that the score suggests
HILL_FALL = 3.0  # frames further down than this say nothing of the top
LANDINGS = 3
SHIFTS = np.sinh(np.linspace(-3.2, 3.2, 25)) / 1.5  # guesses at where a landing is, in tolerances


def sweep(evidence: Evidence, guide: PeakFit | None, whole: bool) -> Looking[PeakFit | None]:
    """Cross the `whole` travel, or the peak alone. An earlier fit sets the strides."""
    travel, heading = evidence.travel, _heading(evidence)
    first, last = (evidence.reachable(end) for end in travel.ends[::heading])
    place, stride = first, travel.span / evidence.tuning.sweep_places
    if guide is not None and not whole:
        place = _before_the_peak(evidence, guide, guide.scores.best_position, 1)
    evidence.start_again()
    while True:
        yield Look(place, "sweep")
        if heading * (last - place) < travel.step:
            break
        if guide is not None:
            scores, noise = _scores(evidence.history)
            falls = np.sort(scores)[-2] - scores[-len(evidence.visits) :] - noise[-1]
            if not whole and falls.min() < 0.5 and falls[-2:].min() > falls.min() + 1.5:
                break
            stride = STRIDE * max(guide.distance_at(falls[-1]), 0.8 * guide.half_width)
            stride = min(stride, travel.span / 12)
        place = evidence.reachable(place + heading * max(stride, travel.step))
    evidence.swept = evidence.swept or whole
    light_sparse_detail(evidence)
    if (fit := evidence.fit()) is not None and (near := fit.scores.falls < HILL_FALL).sum() > 4:
        evidence.visits = [evidence.visits[row] for row in np.compress(near, fit.track.visits)]
        evidence.changed()
    return evidence.fit()


def land(evidence: Evidence, fit: PeakFit) -> Looking[Verdict]:
    """Land on the peak of the sweep that has just been made."""
    claim, swept = Claim(evidence, fit), list(evidence.visits)
    if end := end_passed(claim):
        return Verdict(BEYOND[end], Check.FALLS_ON_BOTH_SIDES)
    if is_flat(claim):
        return Verdict(Reason.PEAK_TOO_FLAT, Check.FALLS_ON_BOTH_SIDES)
    verdict = Verdict(Reason.UNCONFIRMED, Check.FALLS_ON_BOTH_SIDES)
    if claim.focus[1] > 1.5 * claim.reach:
        return verdict
    heading, flank = _heading(evidence), claim.flank
    remaining = -heading * claim.places
    peak = swept[fit.track.visits[-1]].position + heading * remaining[-1]
    climb = [swept[fit.track.visits[row]] for row in np.flatnonzero(remaining > 0).tolist()]
    places = [swept[row] for row in fit.track.visits]
    for visit, place in zip(places, claim.places, strict=True):
        visit.lens, visit.doubt = np.array([peak + place]), np.zeros(1)
    expected = peak
    for attempt in range(LANDINGS if climb else 0):
        evidence.visits = list(places)
        evidence.guess_shifts([], np.zeros(1))
        place = _before_the_peak(evidence, fit, expected, attempt)
        left = yield from _climb(evidence, climb, remaining[remaining > 0], place, flank)
        expected = evidence.position + heading * left
        if left < 0:
            continue
        landing = evidence.visits[len(places) :][-2:]
        evidence.visits = [*places, *landing]
        evidence.guess_shifts(landing, peak - expected + SHIFTS * claim.tolerance)
        verdict = yield from _last_steps(evidence, heading)
        if verdict.reason is not Reason.UNCONFIRMED or verdict.final:
            break
    return verdict


def _climb(
    evidence: Evidence, climb: list[Visit], remaining: np.ndarray, place: float, flank: float
) -> Looking[float]:
    """Walk up to the flank. Return the distance left to the peak: negative if that was passed."""
    heading, highest, steps = _heading(evidence), -math.inf, 0
    while True:
        yield Look(place, "climb")
        scores, noise = _scores([*climb, evidence.history[-1]])
        left = float(np.interp(scores[-1], np.maximum.accumulate(scores[:-1] + 1e-9), remaining))
        scatter = np.hypot(noise[-1], evidence.traits.scatter)
        if scores[-1] < highest - 5 * scatter and highest > scores[0]:
            return -left
        highest, steps = max(highest, scores[-1]), steps + 1
        ahead = evidence.reachable(place + heading * max(min(left - flank, 0.55 * left), flank / 2))
        if (left < 1.4 * flank and steps > 1) or ahead == place or steps > 20:
            return left
        place = ahead


def _last_steps(evidence: Evidence, heading: int) -> Looking[Verdict]:
    """Go on to the peak without turning back, and prove it."""
    verdict = Verdict(Reason.UNCONFIRMED, Check.AT_THE_ANSWER)
    for _ in range(3):
        if (fit := evidence.fit()) is None:
            break
        claim = Claim(evidence, fit)
        ahead = heading * fit.belief.error(evidence.guesses.lens)[0]
        if ahead < STAY * claim.tolerance:
            break
        yield Look(evidence.reachable(evidence.position + heading * ahead), "answer")
        if (fit := evidence.fit()) is not None:
            verdict, _ = yield from prove(Claim(evidence, fit))
        if verdict.reason is not Reason.UNCONFIRMED or verdict.final:
            break
    return verdict


def _heading(evidence: Evidence) -> int:
    return 1 if evidence.traits.run_up >= 0 else -1


def _before_the_peak(evidence: Evidence, fit: PeakFit, peak: float, caution: int) -> float:
    slip = 0.05 * evidence.travel.full_span * (1 + caution)
    return evidence.reachable(peak - _heading(evidence) * (fit.distance_at(1) + slip))


def _scores(visits: list[Visit]) -> tuple[np.ndarray, np.ndarray]:
    return log_scores([visit.sample.spectrum for visit in visits])
