"""Where to take the next frame. The looks aim at the proof: a flank, the other flank, the answer.

Each crosses focus from the one before. Backlash then draws both flanks inward, and the frame at
the answer falls well short of the top that they predict, which gives it away.
"""

import math

import numpy as np

from focuslock.search.claim import Claim
from focuslock.search.fit.scores import neighbours
from focuslock.search.lock_checks import first_objection, open_sides
from focuslock.search.result import Check
from focuslock.search.strategy import Look

PARTICLES = 64  # foci drawn from the belief
FLANK_SCALES = (1, 0.5, 2, 4)  # in the order that they are tried, unless a fall is still wanted


def next_look(claim: Claim, refused_here: bool = False) -> Look | None:
    """Return None if there is nothing new to try. `refused_here` rules out staying put."""
    evidence, target = claim.evidence, claim.target
    answers = [visit.position for visit in evidence.history[-12:] if visit.purpose == "answer"]
    tried = sum(abs(position - target) < claim.reach / 4 for position in answers)
    can_answer = tried < (4 if claim.top_is_seen else 2) and not (
        refused_here and abs(target - evidence.position) < claim.reach / 4
    )
    is_ready = can_answer and _answer_would_lock(claim)
    # Long moves come first, so that the flanks and the answer follow each other closely.
    if is_ready or (claim.is_near and not evidence.travel.stops):
        objection = first_objection(claim, Check.THE_MAIN_PEAK)
        if objection and objection.look:
            return objection.look
    if is_ready:
        return _lead_in(claim) or Look(target, "answer")
    if (
        (claim.is_jagged or len(evidence.visits) > 5)
        and not _open_sides(claim)
        and claim.unseen_top is not None
    ):
        return Look(claim.unseen_top, "bracket")
    return _flank(claim) or _gap(claim) or (Look(target, "answer") if can_answer else None)


def _lead_in(claim: Claim) -> Look | None:
    """A long move may slip. A frame on the flank shows that far better than one at the top."""
    evidence, target = claim.evidence, claim.target
    distance = abs(target - evidence.position)
    is_far = distance > (
        1.8 * claim.flank if claim.is_noisy else max(claim.farthest_flank, 4 * claim.flank)
    )
    runs_up = claim.is_noisy and evidence.run_up_to(target) is not None
    if evidence.travel.stops or not (is_far or runs_up) or not evidence.tuning.uses("lead-in"):
        return None
    heading = evidence.traits.run_up or target - evidence.position
    return Look(evidence.reachable(target - math.copysign(claim.flank, heading)), "flank")


def _open_sides(claim: Claim) -> list[int]:
    """Return the sides that would still be open after a frame at the answer."""
    evidence, fit = claim.evidence, claim.fit
    expected = np.array([fit.fall_at(place) for place in claim.places])
    noise = evidence.tuning.clear * np.minimum(fit.scores.fall_scatter, 0.2)
    if evidence.distance_seen(claim.target) < claim.reach / 4:
        return open_sides(claim, fit.scores.lower_rows)
    return open_sides(claim, (expected > noise) & (np.abs(claim.places) > claim.reach / 3), 1.15)


def _answer_would_lock(claim: Claim) -> bool:
    evidence, fit = claim.evidence, claim.fit
    if _open_sides(claim) or not fit.track.trusted:
        return False
    if claim.top_is_seen or claim.is_jagged:
        return claim.top_is_seen
    lens = evidence.lens_at(claim.target)
    belief, lenience = fit.belief, evidence.tuning.lenience
    guess = belief.mass.sum((1, 2)).argmax()
    top = float((belief.mass[guess] * belief.top[guess]).sum() / belief.mass[guess].sum())
    return claim.top_allows(belief, top, lenience) and claim.odds_allow(
        fit.forecast(lens), lens, lenience
    )


def _flank(claim: Claim) -> Look | None:
    evidence, fit = claim.evidence, claim.fit
    (focus, spread), flank = claim.focus, claim.flank
    if spread > max(fit.half_width / 2, flank):
        focus = _likeliest(claim, max(0.3 * fit.half_width, 0.15 * spread))
    if not evidence.travel.stops:  # A look that lands on the top is no flank.
        flank = max(flank, min(spread, evidence.tuning.widest_overshoot * fit.half_width))
    across = 1 if focus > evidence.position else -1

    def mismatch(side: int) -> float:
        distances = (evidence.positions - focus) * side
        return float(np.abs(np.log(distances[distances > 0] / flank)).min(initial=9))

    still_open = _open_sides(claim)
    sides = [across, -across]
    sides.sort(key=lambda side: (side not in still_open, -mismatch(side) - 0.3 * (side == across)))
    if evidence.traits.run_up and min(map(mismatch, sides)) > 1:
        sides.sort(key=lambda side: side * evidence.traits.run_up)  # no turn between the flanks
    if evidence.travel.stops and evidence.distance_seen(stop := evidence.reachable(focus)) > flank:
        return Look(stop, "approach")
    for distance in flank * np.array((1, 1.5, *FLANK_SCALES) if still_open else FLANK_SCALES):
        for side in sides:
            place = evidence.reachable(focus + side * distance)
            if evidence.distance_seen(place) > max(0.3 * distance, evidence.travel.step / 2):
                return Look(place, "flank")
    return None


def _gap(claim: Claim) -> Look | None:
    """The model has nothing new to try: split the wider gap beside the sharpest frame."""
    evidence, best = claim.evidence, claim.fit.scores.best_position
    gaps = neighbours(evidence.positions, best, evidence.travel.ends)
    places = [evidence.reachable((best + side) / 2) for side in gaps]
    place = (
        max(places, key=evidence.distance_seen) if claim.unseen_top is None else claim.unseen_top
    )
    return Look(place, "bracket") if evidence.distance_seen(place) > claim.tolerance / 99 else None


def _likeliest(claim: Claim, width: float) -> float:
    """Return the middle of the densest cluster: between two clusters there is nothing to see."""
    belief = claim.fit.belief
    shares = (np.arange(PARTICLES) + 0.5) / PARTICLES
    foci = belief.foci[np.searchsorted(np.cumsum(belief.mass.sum((0, 1))), shares)]
    nearness = np.exp(-0.5 * ((foci[:, None] - foci) / width) ** 2)
    weights = nearness[nearness.sum(1).argmax()]
    return float(weights @ foci / weights.sum())
