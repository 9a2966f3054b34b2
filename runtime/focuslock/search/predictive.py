"""The default strategy: jump, fit, confirm."""

import math
from collections.abc import Generator

import numpy as np

from focuslock.search.ending import tolerance_for
from focuslock.search.evidence import Evidence
from focuslock.search.fit.otf import BLURS_PX
from focuslock.search.fit.powers import Powers
from focuslock.search.fit.scene import own_blur_cost
from focuslock.search.judge import judge
from focuslock.search.planner import next_look
from focuslock.search.result import Reason
from focuslock.search.sample import Sample
from focuslock.search.settings import Prior
from focuslock.search.strategy import Brief, Look, Search, Verdict

PROBE = 0.33  # of the travel: how far the second frame is, with nothing to go by
BLIND_FRAMES = 12  # to look for any change of sharpness
MOST_FRAMES = 18  # to close in
NEAR_BLUR_PX, FAR_BLUR_PX = 0.6, 9.0  # just off the top of the curve; well down its side


def predictive(brief: Brief) -> Search:
    """Take two frames that differ in blur, as near focus as is known, then close in."""
    evidence, prior = brief.evidence, brief.prior
    first = yield Look(_first_place(evidence, prior), "start")
    if brief.defocus is not None and (estimate := brief.defocus(first)) is not None:
        evidence.sighting = first.position - estimate[0], estimate[1]
        prior = Prior(*evidence.sighting)
    elif prior is not None and evidence.blur_per_unit:
        prior = _checked_by_blur(prior, first, evidence, evidence.blur_per_unit)
    evidence.expected = prior
    step = _second_step(evidence, prior)
    yield Look(first.position + step, "jump" if prior else "probe")
    return (yield from close_in(evidence, brief.tolerance))


def close_in(evidence: Evidence, tolerance: float | None) -> Generator[Look, Sample, Verdict]:
    """Ask for frames until the judge has a verdict, or they have run out."""
    for _ in range(MOST_FRAMES):
        fit = evidence.fit()
        if fit is None and len(evidence.positions) >= BLIND_FRAMES:
            break
        if fit is None:
            yield Look(evidence.widest_gap()[0], "probe")
        elif isinstance(ruling := judge(evidence, fit, tolerance), Verdict):
            return ruling
        else:
            yield ruling or next_look(evidence, fit, tolerance_for(evidence, fit, tolerance))
    return Verdict(Reason.UNCONFIRMED)


def _first_place(evidence: Evidence, prior: Prior | None) -> float:
    """Far from a prior, go toward it and stop well short: that frame shows how the lens blurs."""
    here, slope = evidence.course.position, evidence.blur_per_unit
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
    """Go to the expected focus; if the first frame was there already, go well down the curve."""
    travel, here, slope = evidence.travel, evidence.course.position, evidence.blur_per_unit
    inward = math.copysign(1, travel.low + travel.span / 2 - here)
    if prior is None:
        return inward * max(PROBE * travel.span, travel.step)
    ahead = travel.clamp(prior.position) - here
    far = FAR_BLUR_PX / slope if slope else 2 * prior.sigma
    if abs(ahead) > max(0.35 * far, travel.step):
        return ahead - math.copysign(NEAR_BLUR_PX / slope if slope else 0, ahead)
    return inward * max(min(max(far, prior.sigma), PROBE * travel.span), 2 * travel.step)
