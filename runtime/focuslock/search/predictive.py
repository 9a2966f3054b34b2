"""The default strategy: a quick search, and then more careful ones until frames prove a lock."""

import math

import numpy as np

from focuslock.measures.masking import Cover
from focuslock.search.closing import close_in
from focuslock.search.diagnosis import camera_fault
from focuslock.search.evidence import Evidence
from focuslock.search.fit.otf import BLURS_PX
from focuslock.search.fit.peak import PeakFit
from focuslock.search.fit.powers import Powers
from focuslock.search.fit.scene import own_blur_cost
from focuslock.search.marks import far_apart, find_marks
from focuslock.search.prior import Prior
from focuslock.search.result import Check, Reason
from focuslock.search.sample import Sample
from focuslock.search.settling import first_move_showed, watch
from focuslock.search.strategy import Context, Look, Looking, Verdict
from focuslock.search.sweep import land, sweep

PROBE = 0.36  # of the travel: how far the second frame is, with nothing to go by
NEAR_BLUR_PX, FAR_BLUR_PX = 1.3, 9.0  # on the flank of the curve; well down its side
SWEEPS = 3


def predictive(context: Context) -> Looking[Verdict]:
    evidence, tuning = context.evidence, context.evidence.tuning
    yield from _open(context)
    verdict = yield from close_in(evidence)
    if evidence.travel.stops:  # A recording has no mechanism, and no frame of it is late.
        return verdict
    for _ in range(2):  # Late frames can hide marks, and marks can hide late frames.
        if _is_settled(evidence, verdict) or not (yield from _adapt(evidence, verdict)):
            break
        verdict = yield from _again(evidence)
    can_turn_less = abs(evidence.traits.run_up) < tuning.most_backlash * evidence.travel.full_span
    can_turn_less &= evidence.fit() is not None and tuning.uses("one-way approach")
    if can_turn_less and not _is_settled(evidence, verdict):
        evidence.approach_one_way(_sharpest_place(evidence))
        verdict = yield from _again(evidence)
    if not _is_settled(evidence, verdict) and (yield from _adapt(evidence, verdict, again=True)):
        verdict = yield from _again(evidence)
    guide, sweeps = evidence.fit(), SWEEPS * tuning.uses("sweep")
    while sweeps and not _is_settled(evidence, verdict):
        evidence.approach_one_way(_sharpest_place(evidence))
        blind, guide = guide is None, (yield from sweep(evidence, guide, not evidence.swept))
        if guide is None:
            return Verdict(Reason.UNCONFIRMED, Check.IT_IS_BLUR)
        verdict, sweeps = (yield from land(evidence, guide)), sweeps - (not blind)
    return verdict


def _is_settled(evidence: Evidence, verdict: Verdict) -> bool:
    """Whether more care could not change the verdict."""
    fit = evidence.fit()
    if verdict.reason is Reason.UNCONFIRMED:
        hopeless = verdict.final and verdict.failed_check is Check.THE_MAIN_PEAK
        # Faint stars look like darkness until a frame is near their focus.
        return hopeless or camera_fault(evidence) not in (None, Reason.TOO_DARK)
    explained = fit is not None and fit.blur.roughness == 0
    return verdict.reason is Reason.LOCKED or explained or evidence.swept


def _adapt(evidence: Evidence, verdict: Verdict, again: bool = False) -> Looking[bool]:
    """Find out what the rig does to its frames. Return whether that was anything new.

    Frames can agree by chance, so before the last resort the picture is watched `again`.
    """
    known, travel = (evidence.traits, evidence.cover), evidence.travel
    repeated = any(len(visit.frames) > 1 for visit in evidence.history[2:])
    fit, shown = evidence.fit(), first_move_showed(evidence)
    is_prompt = fit is not None and repeated and shown and fit.scores.unsteadiness < 0.01
    if fit is not None and (again or not (evidence.timed or is_prompt)):
        # The picture is slowest to come to rest after a long move, and shows it best on a flank.
        best, flank = _sharpest_place(evidence), _half_width(fit, evidence)
        inward = math.copysign(1, travel.low + travel.span / 2 - best)
        yield Look(evidence.reachable(best + inward * PROBE * travel.span), "probe")
        yield Look(evidence.reachable(best + inward * flank), "watch")
        yield from watch(evidence)
    if type(evidence.cover) is not Cover and evidence.tuning.uses("masking") and not verdict.final:
        if len(far_apart(evidence)) < 3:
            yield Look(evidence.widest_gap()[0], "probe")
        if len(samples := far_apart(evidence)) >= 3:
            evidence.hide(find_marks(samples) or evidence.cover)
    later = evidence.traits.late_frames > known[0].late_frames
    noisier = evidence.traits.scatter > max(2 * known[0].scatter, evidence.tuning.averaged_scatter)
    return verdict.final or later or (again and noisier) or evidence.cover is not known[1]


def _half_width(fit: PeakFit, evidence: Evidence) -> float:
    return min(fit.half_width, 0.05 * evidence.travel.span)


def _sharpest_place(evidence: Evidence) -> float:
    fit = evidence.fit()
    return evidence.position if fit is None else float(fit.track.positions[fit.scores.best])


def _again(evidence: Evidence) -> Looking[Verdict]:
    """Close in afresh, from either side of the sharpest frame so far."""
    best, travel, last = _sharpest_place(evidence), evidence.travel, evidence.visits[-1]
    width = 2 * _half_width(fit, evidence) if (fit := evidence.fit()) else PROBE * travel.span
    width = math.copysign(
        max(width, 0.04 * travel.span), evidence.traits.run_up or best - last.position
    )
    evidence.start_again(keep_watched=not evidence.traits.run_up)
    evidence.sighting = (best, 2 * abs(width)) if evidence.traits.run_up else None
    for place in (best - width, best + width)[len(evidence.visits) :]:
        yield Look(evidence.reachable(place), "flank")
    return (yield from close_in(evidence))


def _open(context: Context) -> Looking[None]:
    """Take two frames that differ in blur, as near focus as is known."""
    evidence, prior = context.evidence, context.prior
    first = yield Look(_first_place(evidence, prior), "start")
    if context.defocus is not None and (estimate := context.defocus(first)) is not None:
        evidence.sighting = first.position - estimate[0], estimate[1]
        prior = Prior(*evidence.sighting)
    elif prior is not None and evidence.blur_per_unit:
        prior = _checked_by_blur(prior, first, evidence, evidence.blur_per_unit)
    evidence.expected = prior
    place = evidence.reachable(first.position + _second_step(evidence, prior))
    yield Look(place, "jump" if prior else "probe")
    if evidence.travel.stops or first_move_showed(evidence):
        return
    if Powers.of([first.spectrum]).textured:
        yield from watch(evidence)


def _first_place(evidence: Evidence, prior: Prior | None) -> float:
    """Far from a prior, go toward it and stop well short: that frame shows how the lens blurs."""
    here, slope = evidence.position, evidence.blur_per_unit
    if prior is None or abs(here - prior.position) <= 3 * prior.sigma:
        return here
    short = min(FAR_BLUR_PX / slope if slope else prior.sigma, abs(here - prior.position))
    return prior.position + math.copysign(short, here - prior.position)


def _checked_by_blur(prior: Prior, first: Sample, evidence: Evidence, slope: float) -> Prior:
    """Where the first frame is plainly too blurred for the prior, go by that blur instead."""
    cost = own_blur_cost(Powers.of([first.spectrum]), 0)
    most_px = 1.5 * slope * (abs(prior.position - first.position) + 2 * prior.sigma) + 4
    if cost.any():
        plausible = cost[most_px >= BLURS_PX].min() < cost.min() + 0.8
    else:  # too few bands stand clear of the noise to tell
        plausible = np.median(first.spectrum.power) > 10 * first.spectrum.noise
    if plausible:
        return prior
    travel = evidence.travel
    distance = BLURS_PX[cost.argmin()] / slope if cost.any() else PROBE * travel.span
    inward = math.copysign(distance, travel.low + travel.span / 2 - first.position)
    return Prior(travel.clamp(first.position + inward), travel.span)


def _second_step(evidence: Evidence, prior: Prior | None) -> float:
    """Go just past the expected focus; if the first frame was there, go well down the curve."""
    travel, here, slope = evidence.travel, evidence.position, evidence.blur_per_unit
    inward = math.copysign(1, travel.low + travel.span / 2 - here)
    if prior is None:
        return inward * max(PROBE * travel.span, travel.step)
    ahead = travel.clamp(prior.position) - here
    far = FAR_BLUR_PX / slope if slope else 2 * prior.sigma
    near = NEAR_BLUR_PX / slope if slope else 0
    if abs(ahead) > max(0.35 * far, travel.step):
        return ahead + math.copysign(near, ahead)
    return inward * max(min(max(far, prior.sigma), PROBE * travel.span), 2 * travel.step)
