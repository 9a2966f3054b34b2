"""The search's own fit, for frames that were all reached in one direction."""

from collections.abc import Sequence
from typing import NamedTuple

from focuslock.motion.travel import Travel
from focuslock.search.claim import Claim
from focuslock.search.evidence import Evidence
from focuslock.search.sample import Sample
from focuslock.search.tuning import Tuning


class Peak(NamedTuple):
    focus: float
    depth_of_field: float
    blur_per_unit: float


def fit_one_way(samples: Sequence[Sample], travel: Travel) -> Peak | None:
    """Return None if sharpness does not change with position."""
    evidence = Evidence(travel, samples[0].position, tuning=Tuning(without={"backlash guesses"}))
    for sample in samples:
        evidence.moved(sample.position)
        evidence.arrive()
        evidence.add(sample)
    evidence.hide(samples[-1].cover)
    if (fit := evidence.fit()) is None:
        return None
    return Peak(Claim(evidence, fit).focus[0], fit.depth_of_field, fit.blur.blur_per_unit)
