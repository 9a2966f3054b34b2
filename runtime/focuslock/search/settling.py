"""Frames that still show the move before them: late, blended, or from a lens not yet at rest."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from focuslock.search.evidence import Evidence
from focuslock.search.fit.peak import PeakFit
from focuslock.search.fit.powers import Powers
from focuslock.search.fit.scatter import excess_variance, log_scores
from focuslock.search.result import Check
from focuslock.search.sample import Sample
from focuslock.search.strategy import REPEAT, Looking
from focuslock.search.visit import Visit

STEADY_FRAMES = 4  # in a row, to show what the picture is like at rest
UNSEEN_SETTLING = 2  # frames to pass over where scatter could hide that they are late
NEGLIGIBLE = 0.012  # of the log score


def watch(evidence: Evidence) -> Looking[bool]:
    """Stay until the picture is steady. Return whether that took longer than was known."""
    visit, tuning, traits = evidence.history[-1], evidence.tuning, evidence.traits
    while len(visit.frames) < tuning.most_settling_frames + STEADY_FRAMES and (
        len(visit.frames) < max(tuning.most_late_frames, visit.late) + STEADY_FRAMES
        or _still_changing(visit.frames)
    ):
        yield REPEAT
    visit.watched, evidence.moving = True, evidence.moving or _is_moving(visit.frames[-2:])
    visit.late = 0 if evidence.moving else max(late_frames(visit), traits.late_frames)
    if visit.late and not Powers.of([evidence.history[-2].sample.spectrum]).textured:
        visit.late = max(visit.late, tuning.most_late_frames)  # Blank frames all look alike.
    scatter = math.sqrt(max(excess_variance([frame.spectrum for frame in visit.kept]), 0))
    if scatter > tuning.unsteady and not evidence.moving:
        visit.late = max(visit.late, UNSEEN_SETTLING)
    spectra = [one.sample.spectrum for one in evidence.history[-2:]]
    evidence.timed = evidence.timed or late_frames(visit) > 0 or Powers.of(spectra).changed
    evidence.traits = replace(
        traits,
        late_frames=visit.late * tuning.uses("waiting"),
        scatter=max(scatter, traits.scatter) if tuning.uses("averaging") else 0.0,
    )
    evidence.changed()
    return evidence.traits.late_frames > traits.late_frames


def late_frames(visit: Visit) -> int:
    """Return how many of a visit's first frames differ from its last ones."""
    if len(visit.frames) < 2:
        return 0
    scores, noise = log_scores([frame.spectrum for frame in visit.frames])
    rest = (
        scores[-STEADY_FRAMES:]
        if len(scores) > STEADY_FRAMES + visit.late
        else scores[visit.late :]
    )
    spread = max(rest.std(ddof=1) if len(rest) > 1 else 0, noise[-1])
    off = np.abs(scores[: -len(rest)] - np.median(rest))
    late = np.flatnonzero(off > max(4.5 * spread, NEGLIGIBLE))
    # An unsteady rig throws up an odd frame anywhere, but lateness starts with the first ones.
    is_quiet = spread < 3 * noise[-1]
    return int(late.max(initial=-1)) + 1 if is_quiet else int((late == np.arange(len(late))).sum())


def has_settled_early(evidence: Evidence) -> bool:
    """Whether the picture has left the last place behind and come to rest, in fewer frames than
    the rig may need. Short moves often do."""
    if len(evidence.history) < 2 or len(frames := evidence.history[-1].frames) < 2:
        return False
    before = evidence.history[-2].frames[-1]
    (old, previous, now), noise = log_scores([f.spectrum for f in (before, *frames[-2:])])
    is_steady = abs(now - previous) < max(NEGLIGIBLE, 2 * noise[-1])
    return bool(is_steady and abs(now - old) > 6 * max(abs(now - previous), noise[-1]))


def _still_changing(frames: Sequence[Sample]) -> bool:
    scores, noise = log_scores([frame.spectrum for frame in frames[-STEADY_FRAMES:]])
    steps = np.diff(scores)
    one_way = abs(steps.sum()) > 0.9 * np.abs(steps).sum()
    return bool(one_way and abs(steps.sum()) > max(4 * noise[-1], NEGLIGIBLE))


def _is_moving(frames: Sequence[Sample]) -> bool:
    """Whether two frames show different ground, and not merely different noise."""
    return frames[0].likeness(frames[1]) < 0.3


def is_restless(evidence: Evidence) -> bool:
    """Whether the frames since the last move differ by more than this rig is known to."""
    visit = evidence.history[-1]
    if len(visit.kept) < 2 or visit.watched:
        return False
    scores, noise = log_scores([frame.spectrum for frame in visit.kept])
    usual = np.hypot(noise.mean(), evidence.traits.scatter)
    return bool(np.ptp(scores) > 1.5 * evidence.tuning.clear * usual) or _is_moving(visit.kept[-2:])


def first_move_showed(evidence: Evidence) -> bool:
    """A camera that hands out old frames shows no change after the first move."""
    return Powers.of([visit.sample.spectrum for visit in evidence.history[:2]]).changed


def needs_testing(evidence: Evidence, fit: PeakFit) -> bool:
    """Whether no frame has been repeated yet, and one here would show any lag behind the move.

    That takes a place near focus, reached from one that looked clearly different.
    """
    if evidence.travel.stops or any(len(visit.kept) > 1 for visit in evidence.visits):
        return False
    rows, last = fit.track.visits, len(evidence.visits) - 1
    if rows[-2:] != (last - 1, last) or not evidence.tuning.uses(Check.MEASURED_SCATTER):
        return False
    if not (evidence.timed or first_move_showed(evidence)):  # The first detail may be a late frame.
        return fit.scores.best == len(rows) - 1 and len(rows) > 2
    before, now = fit.scores.falls[-2:]
    move, spread = fit.belief.error(evidence.guesses.lens)
    return bool(
        abs(before - now) > 0.15 and now < 0.7 and abs(move) + spread < 1.5 * fit.half_width
    )


def is_at_rest(evidence: Evidence, fit: PeakFit) -> bool:
    """Whether enough frames were repeated to trust the last one.

    One pair will do on a rig that has behaved. Any other rig repeats the answer too, and one that
    fits the model poorly does so twice, as two frames can agree by chance.
    """
    *earlier, last = evidence.visits
    smooth = fit.blur.roughness == 0
    if not (evidence.timed or first_move_showed(evidence)):
        return len(last.frames) > evidence.tuning.most_late_frames
    behaved = smooth and evidence.is_plain
    return len(last.kept) >= 3 - smooth - (behaved and any(len(v.kept) > 1 for v in earlier))
