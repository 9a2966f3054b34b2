"""Signs that a peak is not the main one, and the survey that settles it.

A second surface is seen through the same lens, so its peak has the same width. A frame that is far
below the top therefore rules out any stronger peak within a known distance of itself.
"""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from focuslock.measures.masking import Cover
from focuslock.search.claim import Claim
from focuslock.search.fit.peak import PeakFit
from focuslock.search.fit.scatter import NO_DETAIL, log_scores
from focuslock.search.sample import Sample

STEEP = 0.28  # far from focus, distance grows as this power of the loss of sharpness, or faster
RULED_OUT = 0.8  # of the distance at which a frame's fall would be the peak's own
TOO_SHARP = 0.55  # that distance as a share of the real one, below which the frame is a hint
PERIODIC = 0.75  # the share of the power that two neighbouring bands hold in a regular pattern
CLEAR = 3.5  # standard deviations
UNLIKE = 0.25  # the correlation of two frames, below which they show different things
NEGATIVE = -0.35  # the correlation of two frames, below which one is a negative of the other
STRONG = 0.3  # of the strongest detail: the rings of a blur reverse less than that


def place_of_a_rival(claim: Claim) -> float | None:
    """Return where a stronger peak could yet be, if anything hints at one."""
    evidence, fit, travel = claim.evidence, claim.fit, claim.evidence.travel
    if evidence.swept or evidence.visits[0].sample.learned:
        return None
    low, high = map(evidence.reachable, travel.ends)
    places = np.array(travel.stops or np.linspace(low, high, 257))
    clearance, hinted = _clearance(claim, places)
    # A live rig that is not plainly one surface pays for a whole survey with a few frames.
    doubtful = evidence.is_rough and not travel.stops
    is_open = (clearance > 1) & (hinted | doubtful | _is_periodic(fit) | _shows_other_things(claim))
    if not is_open.any():
        return None if doubtful else _unseen_side(claim)
    # Stay inside the open stretch, as a frame at an end of travel rules out only one side.
    stretch = np.cumsum(~is_open)
    chosen = places[is_open & (stretch == stretch[np.argmax(clearance * is_open)])]
    return float(chosen[len(chosen) // 2])


def _clearance(claim: Claim, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each place, return its distance from the frames in units of how far they rule out a
    rival, and whether it lies beside a frame that is too sharp to belong to this peak."""
    evidence, fit, travel = claim.evidence, claim.fit, claim.evidence.travel
    (falls, noise), distances = _falls(claim), np.abs(evidence.positions - claim.target)
    # Two peaks that overlap pass for one that is wider and rougher than either.
    width = fit.half_width / (1 + (not travel.stops) * fit.scores.roughness)
    own = np.array([fit.distance_at(fall) for fall in falls])
    too_sharp = (own < TOO_SHARP * distances) & (noise < NO_DETAIL)
    too_sharp[list(fit.track.visits)] |= _beats_the_best(fit)
    too_sharp &= fit.track.whole & (distances > width)
    radii = np.fmin(np.minimum(own, width * np.expm1(falls) ** STEEP), distances)
    # One frame far blurrier than this peak alone would leave it was odd, and rules nothing out.
    is_odd = own > 2 * distances + fit.half_width
    radii *= np.where(is_odd & (is_odd.sum() == 1) & (not travel.stops), 0, 1 - 0.2 * too_sharp)
    radii = np.maximum(radii, max(0.4 * width, travel.step / 2))
    apart = np.abs(places[:, None] - evidence.positions)
    hinted = (apart <= 3 * radii)[:, too_sharp].any(1)
    # Beside a hint, a frame with no detail is not believed either.
    doubted = hinted[:, None] & (noise > NO_DETAIL) & (apart > fit.half_width)
    clearance = np.where(doubted, np.inf, apart / (RULED_OUT * radii)).min(1)
    return np.where(np.abs(places - claim.target) > 1.5 * width, clearance, 0), hinted


def _unseen_side(claim: Claim) -> float | None:
    """Return a place on a side of the peak from which no frame could have brought a hint.

    Where a CNN or a prior has named this peak, it is the one that the user wants.
    """
    evidence, width, travel = claim.evidence, claim.fit.half_width, claim.evidence.travel
    named = evidence.expected
    if named and abs(named.position - claim.target) < 3 * named.sigma + width:
        return None
    light = np.array([visit.sample.spectrum.brightness for visit in evidence.visits])
    is_lit = (light > 0.4 * np.median(light)) | bool(travel.stops)
    for side in (-1, 1) if evidence.tuning.uses("unseen side") else ():
        room = abs(travel.ends[side > 0] - claim.target)
        away = min(max(0.2 * travel.span, 3 * width), 0.8 * room)
        seen = (evidence.positions[is_lit] - claim.target) * side
        is_seen = ((seen > max(0.4 * away, away - 2 * width)) & (seen < away + 5 * width)).any()
        if travel.stops:  # A recording may have no stop just there.
            is_seen |= evidence.distance_seen(evidence.reachable(claim.target + side * away)) == 0
        if away > max(1.5 * width, 1.5 * travel.resolution, 0.05 * travel.span) and not is_seen:
            return claim.target + side * away
    return None


def _falls(claim: Claim) -> tuple[np.ndarray, np.ndarray]:
    """Return each visit's fall from the top, and its noise. NaN is a frame spoilt by glare."""
    visits, fit = claim.evidence.visits, claim.fit
    scores, noise = log_scores([visit.sample.spectrum for visit in visits])
    falls = np.maximum(scores[fit.track.visits[fit.scores.best]] - scores, 0)
    if not fit.track.whole:
        falls[:] = np.nan
    falls[list(fit.track.visits)] = fit.scores.falls
    return falls, noise


def mask_picks_the_peak(claim: Claim) -> bool:
    """Whether a second peak may be the weaker only because covered marks lie over its surface."""
    evidence = claim.evidence
    if type(evidence.cover) is not Cover or evidence.visits[0].sample.learned:
        return False
    visits = [visit for visit in evidence.history if visit.purpose == "sweep"] or evidence.visits
    scores = log_scores([visit.sample.spectrum for visit in visits])[0]
    offsets = np.array([visit.position - visits[scores.argmax()].position for visit in visits])
    # At worst, all that is hidden belongs to a surface that fills half of the view.
    least_fall = -np.log1p(-min(2 * evidence.cover.hidden.mean(), 0.6))
    is_apart = np.abs(offsets) > 3 * claim.fit.half_width
    return bool((scores[is_apart] > scores.max() - least_fall).any())


def contrast_reverses(samples: Sequence[Sample]) -> bool:
    """A transparent subject vanishes at focus, and its peaks on each side are negatives."""
    strong = [sample.coarse_detail.ravel() for sample in _with_strong_detail(samples)]
    return len(strong) > 1 and bool(np.corrcoef(strong).min() < NEGATIVE)


def _shows_other_things(claim: Claim) -> bool:
    """Whether a frame has strong detail that is unlike the sharpest frame's."""
    visits, fit = claim.evidence.visits, claim.fit
    best = visits[fit.track.visits[fit.scores.best]].sample
    strong = _with_strong_detail([visit.sample for visit in visits])
    return fit.track.whole and any(best.likeness(sample) < UNLIKE for sample in strong)


def _with_strong_detail(samples: Sequence[Sample]) -> list[Sample]:
    strengths = [np.linalg.norm(sample.coarse_detail) for sample in samples]
    return list(compress(samples, np.greater(strengths, STRONG * max(strengths))))


def _beats_the_best(fit: PeakFit) -> np.ndarray:
    """At true focus every band is at its strongest. Return the frames that beat it in one."""
    powers, best = fit.powers, fit.scores.best
    signal = np.maximum(powers.signal, powers.scatter)
    noise = ((powers.scatter + powers.floor) / signal) ** 2
    lead = np.log(signal / signal[best]) - fit.blur.gain[:, None]
    scatter = np.sqrt(noise + noise[best] + 3 * powers.drift**2)
    return np.asarray((lead > 0.1 + CLEAR * scatter).any(1))


def _is_periodic(fit: PeakFit) -> bool:
    """A regular pattern comes back into contrast at each ring of the OTF."""
    power = np.maximum(fit.powers.signal[fit.scores.best], 0) * fit.powers.terms
    band = int(power.argmax())
    alone = band >= 3 and power[: band - 1].sum() <= 0.05 * power.sum()
    return bool(
        fit.track.whole and alone and (power[1:] + power[:-1]).max() > PERIODIC * power.sum()
    )
