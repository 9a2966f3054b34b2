"""Frames that still show the move before them: late, blended, or from a lens not yet at rest."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from focuslock.search.evidence import Evidence, Visit
from focuslock.search.fit.peak import PeakFit
from focuslock.search.fit.powers import Powers
from focuslock.search.fit.scatter import log_scores
from focuslock.search.sample import Sample
from focuslock.search.strategy import Look, Looking

STEADY_FRAMES = 4  # in a row, to show what the picture is like at rest
NEGLIGIBLE = 0.012  # of the log score


def watch(evidence: Evidence) -> Looking[bool]:
    """Stay until the picture is steady. Return whether that took longer than was known."""
    visit, tuning, traits = evidence.history[-1], evidence.tuning, evidence.traits
    while len(visit.frames) < tuning.most_settling_frames + STEADY_FRAMES and (
        len(visit.frames) < max(tuning.most_late_frames, visit.late) + STEADY_FRAMES
        or _still_changing(visit.frames)
    ):
        yield Look(None, "repeat")
    visit.late, visit.watched = max(late_frames(visit), visit.late), True
    scores, noise = log_scores([frame.spectrum for frame in visit.kept])
    scatter = float(np.sqrt(max(scores.var(ddof=1) - 2 * np.mean(noise**2), 0)))
    evidence.traits = replace(
        traits,
        late_frames=max(visit.late, traits.late_frames) if tuning.uses("waiting") else 0,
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
    return int(late.max(initial=-1)) + 1


def _still_changing(frames: Sequence[Sample]) -> bool:
    scores, noise = log_scores([frame.spectrum for frame in frames[-STEADY_FRAMES:]])
    steps = np.diff(scores)
    one_way = abs(steps.sum()) > 0.9 * np.abs(steps).sum()
    return bool(one_way and abs(steps.sum()) > max(4 * noise[-1], NEGLIGIBLE))


def is_restless(evidence: Evidence) -> bool:
    """Whether the frames since the last move differ by more than this rig is known to."""
    visit = evidence.history[-1]
    if len(visit.kept) < 2 or visit.watched:
        return False
    scores, noise = log_scores([frame.spectrum for frame in visit.kept])
    usual = np.hypot(noise.mean(), evidence.traits.scatter)
    return bool(np.ptp(scores) > 1.5 * evidence.tuning.clear * usual)


def first_move_showed(evidence: Evidence) -> bool:
    """A camera that hands out old frames shows no change after the first move."""
    return Powers.of([visit.sample.spectrum for visit in evidence.history[:2]]).changed


def frames_needed(evidence: Evidence, fit: PeakFit) -> int:
    """Return how many frames at the answer show that the picture is at rest.

    Two can agree by chance, so a rig that fits the model poorly gives a third.
    """
    needed = 2 + (fit.blur.roughness > 0)
    if not (first_move_showed(evidence) or any(visit.watched for visit in evidence.history)):
        return max(needed, evidence.tuning.most_late_frames + 1 - evidence.traits.late_frames)
    return needed
