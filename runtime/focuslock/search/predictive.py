"""The default strategy: jump, fit, confirm."""

import math
from collections.abc import Generator

from focuslock.search.evidence import Evidence
from focuslock.search.fit.tune import p
from focuslock.search.judge import judge, tolerance_for
from focuslock.search.planner import next_look
from focuslock.search.result import Reason
from focuslock.search.sample import Sample
from focuslock.search.settings import Prior
from focuslock.search.strategy import Brief, Look, Search, Verdict

PROBE = 0.4  # of the travel: how far the second frame is, with nothing to go by
BLIND_FRAMES = 12  # to look for any change of sharpness
MOST_FRAMES = 18  # to close in
NEAR_BLUR_PX, FAR_BLUR_PX = 1.2, 7.0  # just off the top of the curve; well down its side


def predictive(brief: Brief) -> Search:
    """Take two frames that differ in blur, as near focus as is known, then close in."""
    evidence, prior = brief.evidence, brief.prior
    travel, slope = evidence.travel, evidence.blur_per_unit
    start = evidence.position
    if prior is not None and abs(start - prior.position) > 3 * prior.sigma:
        # Stop well short: the frame shows the lens's blur, and the next move needs no turn.
        short = FAR_BLUR_PX / slope if slope else prior.sigma
        start = prior.position + math.copysign(min(short, abs(start - prior.position)), start - prior.position)
    first = yield Look(start, "start")
    if brief.defocus is not None and (estimate := brief.defocus(first)) is not None:
        evidence.sighting = first.position - estimate[0], estimate[1]
        prior = Prior(*evidence.sighting)
    evidence.expected = prior

    here = first.position
    inward = 1 if here < travel.low + travel.span / 2 else -1
    if prior is None:
        yield Look(here + inward * p("sec", PROBE) * travel.span, "probe")
    else:
        ahead = travel.clamp(prior.position) - here
        far = p("pf", FAR_BLUR_PX) / slope if slope else 2 * prior.sigma
        if slope and abs(ahead) > p("pa", 0.4) * far:
            step = ahead - math.copysign(p("pn", NEAR_BLUR_PX) / slope, ahead)
        elif abs(ahead) > far / 4 and not slope:
            step = ahead
        else:
            step = inward * min(max(far, prior.sigma, 2 * travel.step), PROBE * travel.span)
        yield Look(here + step, "jump")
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
