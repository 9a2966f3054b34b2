"""The default strategy: jump, fit, and look next where a frame teaches most."""

from collections.abc import Generator

import numpy as np

from focuslock.search.evidence import Evidence, Sample
from focuslock.search.fit.peak import HALF_HEIGHT_FALL, PeakFit
from focuslock.search.judge import aim, judge, tolerance_for
from focuslock.search.result import Reason
from focuslock.search.settings import Prior
from focuslock.search.strategy import Brief, Look, Search, Verdict

SECOND_FRAME = 0.4  # of the travel away from the first
BLIND_FRAMES = 12
MOST_FRAMES = 18
PARTICLES = 200
FLANK_FALL = 0.025


def predictive(brief: Brief) -> Search:
    evidence, travel, prior = brief.evidence, brief.evidence.travel, brief.prior
    here = evidence.position
    first = yield Look(here, "start")
    if brief.defocus is not None and (estimate := brief.defocus(first)) is not None:
        defocus, sigma = estimate
        prior = Prior(first.position - defocus, sigma)
    if prior is None:
        side = 1 if here < travel.low + travel.span / 2 else -1
        yield Look(here + side * SECOND_FRAME * travel.span, "probe")
    else:
        yield Look(prior.position, "jump")
    return (yield from close_in(evidence, brief.tolerance))


def close_in(evidence: Evidence, tolerance: float | None) -> Generator[Look, Sample, Verdict]:
    """Ask for frames until the judge has a verdict."""
    budget = len(evidence.samples) + MOST_FRAMES
    while (verdict := judge(evidence, tolerance)) is None:
        if len(evidence.samples) >= budget:
            return Verdict(Reason.UNCONFIRMED)
        if (fit := evidence.fit()) is not None:
            yield next_look(evidence, fit, tolerance_for(evidence, fit, tolerance))
        elif len(evidence.samples) < BLIND_FRAMES:
            yield Look(_widest_gap(evidence), "probe")
        else:
            return Verdict(Reason.UNCONFIRMED)
    return verdict


def _widest_gap(evidence: Evidence) -> float:
    low, high = evidence.travel.ends
    seen = np.sort(evidence.positions)
    walls = np.concatenate([[2 * low - seen[0]], seen, [2 * high - seen[-1]]])
    widths = np.diff(walls)
    widths[[0, -1]] *= 0.7
    gap = widths.argmax()
    return float(walls[gap] + walls[gap + 1]) / 2


def next_look(evidence: Evidence, fit: PeakFit, tolerance: float) -> Look:
    positions, travel = evidence.positions, evidence.travel
    half_width = fit.distance_at(HALF_HEIGHT_FALL)
    flank = max(
        fit.distance_at(max(FLANK_FALL, 8 * fit.scatter[fit.scores.argmax()])), travel.resolution
    )
    chosen = np.searchsorted(np.cumsum(fit.mass.ravel()), (np.arange(PARTICLES) + 0.5) / PARTICLES)
    guess, row, column = np.unravel_index(chosen, fit.mass.shape)
    foci = fit.foci[row]
    focus, spread = aim(evidence, fit)
    if spread > half_width / 2:
        # Go for the likeliest place, not between two.
        nearness = np.exp(-0.5 * ((foci[::4, None] - foci) / max(half_width / 2, spread / 3)) ** 2)
        weights = nearness[nearness.sum(1).argmax()]
        focus = float(weights @ foci / weights.sum())
    wanted = focus + flank * np.array([0, -0.5, 0.5, -1, 1, -1.5, 1.5, -2.2, 2.2, -3.2, 3.2])
    wanted = np.concatenate([wanted, np.quantile(foci, [0.1, 0.3, 0.7, 0.9])])
    candidates = np.array([evidence.reachable(x) for x in wanted])
    fresh = np.abs(candidates[:, None] - positions).min(1) >= max(
        0.3 * flank, 0.6 * travel.step
    ) * (1 - 1e-6)
    if (
        np.abs(positions - focus).min()
        > max(fit.depth_of_field / 2, 0.75 * travel.resolution, 0.3 * flank)
        and fresh[0]
    ):
        return Look(candidates[0], "approach")

    # The chance of each particle's focus being known to within tolerance after each candidate frame.
    lens = np.clip(
        evidence.play.lens[guess],
        candidates[:, None] - evidence.play.slack[guess],
        candidates[:, None] + evidence.play.slack[guess],
    )
    fall = fit.curve.at(lens - foci, fit.log_slopes[row, column])
    expected = fit.top[guess, row, column] - fall
    noise = (
        fit.curve.variance(fall)
        + fit.top_variance[guess, row, column]
        + fit.scatter[fit.scores.argmax()] ** 2
    )
    miss = np.clip(
        (lens - foci) - np.median(lens - foci, axis=1, keepdims=True),
        -3 * max(spread, tolerance),
        3 * max(spread, tolerance),
    )
    weights = 1 / (noise + np.median(noise, axis=1, keepdims=True))
    weights /= weights.sum(1, keepdims=True)
    expected -= (weights * expected).sum(1, keepdims=True)
    miss -= miss.mean(1, keepdims=True)
    left = miss.var(1) - (miss * expected).mean(1) ** 2 / ((expected**2).mean(1) + noise.mean(1))
    cost = (
        np.sqrt(np.maximum(left, 0) + (0.25 * tolerance) ** 2)
        + 0.02 * tolerance * np.abs(candidates - focus) / flank
    )
    cost *= np.where(fresh, 1, 3)
    return Look(float(candidates[cost.argmin()]), "refine")
