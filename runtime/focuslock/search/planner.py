"""Where to take the next frame: the place most likely to end the search."""

import numpy as np

from focuslock.search.evidence import Evidence
from focuslock.search.fit.peak import HALF_HEIGHT_FALL, PeakFit
from focuslock.search.fit.tune import p
from focuslock.search.judge import aim, backlash_matters, near_enough, reach_of
from focuslock.search.strategy import Look

PARTICLES = 120
TRUTHS = np.s_[2::5]  # the particles that take their turn as the truth
FLANKS = np.array([0, -0.5, 0.5, -1, 1, -1.5, 1.5, -2.2, 2.2, -3.2, 3.2])


def next_look(evidence: Evidence, fit: PeakFit, tolerance: float) -> Look:
    travel = evidence.travel
    half_width = fit.distance_at(HALF_HEIGHT_FALL)
    order = np.cumsum(fit.mass.transpose(1, 0, 2))
    drawn = np.searchsorted(order, (np.arange(PARTICLES) + 0.5) / PARTICLES)
    row, guess, column = np.unravel_index(drawn, fit.mass.transpose(1, 0, 2).shape)
    foci = fit.foci[row]
    focus, spread = aim(evidence, fit)
    if spread > p("mode", 0.25) * half_width:
        focus = _likeliest(foci, max(p("mw", 0.3) * half_width, p("ms", 0.15) * spread))

    # Far enough down the flank for the fall to stand clear of the noise.
    scatter = fit.scatter[fit.scores.argmax()]
    flank = max(fit.distance_at(max(p("ff", 0.025), p("fs", 8) * scatter)), travel.resolution)
    wanted = [*(focus + flank * FLANKS), *foci[[12, 36, 84, 108]]]
    candidates = np.array([evidence.reachable(position) for position in wanted])
    seen = evidence.positions

    def is_fresh(places):
        return np.abs(np.asarray(places)[..., None] - seen).min(-1) >= max(0.3 * flank, 0.6 * travel.step)

    fresh = is_fresh(candidates)
    seen_from = np.abs(fit.positions - focus).min()
    if fresh[0] and (seen_from > p("far", 1) * half_width or spread > p("wide", 1) * half_width and seen_from > flank):
        short = np.sign(evidence.position - focus) * max(p("short", 0.7) * flank * backlash_matters(evidence, tolerance), min(p("sh2", 0.5) * spread, p("sh3", 0.3) * half_width))
        place = evidence.reachable(focus + short)
        return Look(place if is_fresh(place) else float(candidates[0]), "approach")

    # For each candidate, and each truth, weigh every particle by the score that would be seen.
    careful = backlash_matters(evidence, tolerance) and seen_from < p("care", 1.5) * half_width and len(evidence.samples) >= p("cn", 2)
    vias = [evidence.run_up(position) if careful else None for position in candidates]
    lens = np.array([evidence.lens_at(*route) for route in zip(candidates, vias, strict=True)])[:, guess]
    miss = (lens - foci).astype(np.float32)
    fall = fit.curve.at(miss, fit.log_slopes[row, column].astype(np.float32), fit.flatness[column])
    score = fit.top[guess, row, column].astype(np.float32) - fall
    variance = fit.curve.variance(fall) + fit.top_variance[guess, row, column] + np.float32(scatter**2)
    squares = np.square(score[:, TRUTHS, None] - score[:, None]) / variance[:, None]
    weights = 1 / (np.sqrt(variance)[:, None] * np.square(4 + squares))
    apart = np.abs(miss[:, TRUTHS, None] - miss[:, None]) / reach_of(evidence, tolerance)
    error = (weights * np.minimum(apart, p("cap", 4))).sum(2) / weights.sum(2)

    near = near_enough(evidence, fit)
    witnessed = (np.abs(miss[:, TRUTHS]) <= near) | (np.abs(fit.positions[:, None] - foci[TRUTHS]).min(0) <= near)
    locks = witnessed / (1 + (error / p("le", 0.4)) ** 4)
    # Count in moves. A frame past focus leaves a last move that needs a run-up.
    turns = np.array([via is not None for via in vias])
    heading = np.where(turns, evidence.heading, np.sign(candidates - evidence.position))
    beyond = miss[:, TRUTHS] * heading[:, None] / tolerance
    last_moves = (np.abs(beyond) > p("stay", 0.35)) + (beyond > p("turn", 0.6)) * backlash_matters(evidence, tolerance) * p("past", 1.0)
    going_on = (1 - locks) * (p("go", 2) + p("we", 0.5) * error + p("wn", 0.3) * ~witnessed)
    worth = -(last_moves + going_on).mean(1) - p("wt", 1) * turns - 10 * ~fresh
    best = int(worth.argmax())
    if not fresh[best] and (gap := _beside_the_best(evidence, fit)) is not None:
        return Look(gap, "bracket", evidence.run_up(gap) if careful else None)
    return Look(float(candidates[best]), "refine", vias[best])


def _beside_the_best(evidence: Evidence, fit: PeakFit) -> float | None:
    """Where the model has nothing new to try, split the wider gap beside the sharpest frame."""
    best, seen = fit.positions[fit.scores.argmax()], evidence.positions
    low, high = evidence.travel.ends
    gaps = seen[seen < best].max(initial=low) - best, seen[seen > best].min(initial=high) - best
    place = evidence.reachable(best + 0.4 * max(gaps, key=abs))
    return place if np.abs(seen - place).min() > evidence.travel.step / 2 else None


def _likeliest(foci: np.ndarray, width: float) -> float:
    """Return the middle of the densest cluster: between two clusters there is nothing to see."""
    nearness = np.exp(-0.5 * ((foci[::3, None] - foci) / width) ** 2)
    weights = nearness[nearness.sum(1).argmax()]
    return float(weights @ foci / weights.sum())
