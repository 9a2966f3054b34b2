"""The checks that frames must pass for a lock, whichever strategy chose them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from focuslock.search.claim import Claim
from focuslock.search.result import Check
from focuslock.search.rivals import contrast_reverses, mask_picks_the_peak, place_of_a_rival
from focuslock.search.settling import is_at_rest
from focuslock.search.strategy import REPEAT, Look


class Objection(NamedTuple):
    """A check that failed, and the look that could settle it, if there is one."""

    check: Check
    look: Look | None = None


type Outcome = bool | Look
"""True if the check passes. A look means that it cannot pass before that has been seen."""


def first_objection(claim: Claim, *only: Check) -> Objection | None:
    """Return what stands against a lock where the lens now is. The cheapest checks come first."""
    for check, passes in CHECKS.items():
        if (check in only or not only) and claim.evidence.tuning.uses(check):
            outcome = passes(claim)
            if outcome is not True:
                return Objection(check, outcome or None)
    return None


def it_is_blur(claim: Claim) -> Outcome:
    """In some frame, fine detail has fallen further than coarse detail has."""
    powers, scores = claim.fit.powers, claim.fit.scores
    low, high = powers.log_bounds(claim.evidence.tuning.clear)
    least = low[scores.best] - high - 2 * powers.drift
    most = high[scores.best] - low + 2 * powers.drift
    if (least[:, 1:] - np.maximum(np.minimum.accumulate(most, 1)[:, :-1], 0) > 0.05).any():
        return True
    # Stars or a grating have no coarse detail to compare with, so brightness stands in for it.
    frame = scores.falls.argmax()
    fall, coarse_fall = least[frame].max(), least[frame, :3].max()
    return bool(fall > max(powers.gain_doubt(scores.best)[frame] + 0.05, 2 * coarse_fall))


def falls_on_both_sides(claim: Claim) -> Outcome:
    """A frame on each side is clearly less sharp, near enough to bound the error."""
    return claim.fit.track.trusted and not open_sides(claim, claim.fit.scores.lower_rows)


def open_sides(claim: Claim, lower: np.ndarray, margin: float = 1) -> list[int]:
    """Return the sides, -1 or 1, that neither one of the `lower` frames nor an end closes."""
    evidence, fit, focus = claim.evidence, claim.fit, claim.target
    travel, farthest = evidence.travel, claim.farthest_flank / margin
    places = fit.track.positions - focus if travel.stops else claim.places
    # The fit leaves out frames whose highlights have spilled, which only blur can do.
    left_out = np.delete(evidence.positions, fit.track.visits) - focus

    def closed(side: int) -> bool:
        falls, level = side * places[lower], side * places[~lower]
        nearest = falls[falls > 0].min(initial=np.inf)
        # A flat top is measured from its edge, and a recording's next stop is always near.
        edge = level[level < nearest].max(initial=0)
        between = [stop for stop in travel.stops if edge < side * (stop - focus) < nearest]
        end = evidence.reachable(travel.ends[side > 0])
        return bool(
            nearest - edge <= farthest
            or (travel.stops and not between)
            or (not fit.track.whole and (left_out * side > 0).any())
            or (abs(end - focus) <= farthest and evidence.distance_seen(end) <= claim.reach / 4)
        )

    # Only a close flank predicts the top well enough to show backlash. Before the first move
    # the lens lies anywhere in the dead band, so that frame does not count.
    placed = [evidence.visits[row] is not evidence.history[0] for row in fit.track.visits]
    flanks = places[lower & placed] / claim.flank
    close = flanks[(abs(flanks) > 0.4) & (abs(flanks) <= evidence.tuning.close_flank / margin)]
    still_open = [side for side in (-1, 1) if not closed(side)]
    if still_open or travel.stops or not fit.track.whole:
        return still_open
    if evidence.is_plain or claim.answer is not None:
        return [] if len(close) else [-1, 1]
    # Where something has gone wrong, one odd frame further out must not close a side.
    rooms = {side: abs(travel.ends[side > 0] - focus) for side in (-1, 1)}
    return [s for s, room in rooms.items() if room > 2 * claim.flank and not (close * s > 0).any()]


def the_main_peak(claim: Claim) -> Outcome:
    """Every place at which the frames hint at another focus has been seen."""
    evidence = claim.evidence
    # Glare spills into bright rings, which look like negatives of the points that they came from.
    if claim.fit.track.whole and contrast_reverses([visit.sample for visit in evidence.history]):
        return False
    if (place := place_of_a_rival(claim)) is not None:
        return Look(evidence.reachable(place), "survey")
    return not mask_picks_the_peak(claim)


def at_the_answer(claim: Claim) -> Outcome:
    """The last frame is as sharp as any, and as sharp as the others predict."""
    fit, here, clear = claim.fit, claim.here, claim.evidence.tuning.clear
    if here is None:
        return False
    scores, lens = fit.scores, fit.track.lens[here]
    allowed = fit.fall_at(claim.tolerance)
    if scores.falls[here] > allowed + clear * scores.fall_scatter[here]:
        return False
    if _is_outshone(claim, allowed):
        return False
    if claim.is_recorded and (here != scores.best or claim.top_is_seen or claim.is_jagged):
        return here == scores.best and claim.top_is_seen
    if claim.has_backlash or (claim.is_noisy and not _is_led_in(claim)):
        return False
    others = fit.without(here)
    shortfall = scores.falls[here] - (fit.falls[here] - others.top) - allowed / 2
    deviations = shortfall / np.sqrt(others.top_variance + scores.scatter[here] ** 2)
    if others.mass[deviations < clear - 1].sum() < 0.05:
        return False
    return claim.top_allows(others, -scores.falls[here]) and claim.odds_allow(fit.belief, lens)


def _is_led_in(claim: Claim) -> bool:
    """Whether the last move was a short one, from a frame that agrees with the fit.

    Noise hides a slip at the top, and also a lens that still rings after a long move.
    """
    evidence, fit = claim.evidence, claim.fit
    if evidence.travel.stops or claim.answer is not None or not fit.track.whole:
        return True
    if fit.track.visits[-2] != len(evidence.visits) - 2:
        return False
    step = (evidence.position - evidence.visits[-2].position) * np.sign(evidence.traits.run_up)
    return bool(0 <= step <= 2 * claim.flank and fit.belief.surprise[-2] < 2)


def _is_outshone(claim: Claim, allowed: float) -> bool:
    """Whether the run has seen far sharper frames, by plain SMSG, which no model or mask can bend.

    Frames that the fit has dropped may be out of place, but still show how sharp focus is. One
    frame may be odd, so it takes two. A change of light can feign sharpness, but not both with
    and without a division by brightness.
    """
    frames = [frame for visit in claim.evidence.history for frame in visit.frames]
    if (
        not claim.fit.track.whole
        or len(frames) < claim.evidence.tuning.plain_places
        or claim.evidence.travel.stops
    ):
        return False
    raw = np.log([frame.smsg + 1e-30 for frame in frames])
    relative = raw - 2 * np.log([frame.spectrum.brightness + 1e-30 for frame in frames])
    last = -len(claim.evidence.history[-1].kept)
    lead = np.minimum(raw - np.median(raw[last:]), relative - np.median(relative[last:]))
    noise = np.hypot(claim.noise, 1.4 * claim.fit.scores.unsteadiness)
    return bool(np.sort(lead)[-2] > 2 * allowed + claim.evidence.tuning.clear * noise + 0.02)


def no_single_frame(claim: Claim) -> Outcome:
    """Leaving out any one of the frames nearest focus moves the answer less than the tolerance."""
    evidence, fit, here = claim.evidence, claim.fit, claim.here
    if claim.top_is_seen:
        return True
    lens = evidence.guesses.lens
    answer = fit.belief.error(lens)[0]
    for row in [row for row in np.argsort(np.abs(claim.places)).tolist() if row != here][:3]:
        visit = evidence.visits[fit.track.visits[row]]
        if len(visit.kept) == 1 and abs(fit.without(row).error(lens)[0] - answer) > claim.reach:
            again = np.count_nonzero(evidence.positions == visit.position) > 1
            return False if again or evidence.travel.stops else Look(visit.position, "again")
    return True


def measured_scatter(claim: Claim) -> Outcome:
    """Enough frames were taken without a move to show that the picture has come to rest, and how
    much it varies. A recording repeats exactly, so its scatter is read off the fitted curve."""
    evidence = claim.evidence
    return True if evidence.travel.stops or is_at_rest(evidence, claim.fit) else REPEAT


CHECKS: dict[Check, Callable[[Claim], Outcome]] = {
    Check.IT_IS_BLUR: it_is_blur,
    Check.FALLS_ON_BOTH_SIDES: falls_on_both_sides,
    Check.THE_MAIN_PEAK: the_main_peak,
    Check.MEASURED_SCATTER: measured_scatter,
    Check.AT_THE_ANSWER: at_the_answer,
    Check.NO_SINGLE_FRAME: no_single_frame,
}
