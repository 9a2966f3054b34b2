"""From a verdict to the result that the caller sees."""

import math
from dataclasses import replace

import numpy as np

from focuslock.search.claim import Claim
from focuslock.search.diagnosis import diagnose
from focuslock.search.evidence import Evidence
from focuslock.search.fit.peak import PeakFit
from focuslock.search.lock_checks import first_objection
from focuslock.search.result import Check, Reason, SearchResult, Traits
from focuslock.search.settling import late_frames
from focuslock.search.strategy import Verdict


def result_of(
    evidence: Evidence, verdict: Verdict, frames: int, answer: float | None
) -> SearchResult:
    if verdict == Verdict(Reason.UNCONFIRMED):  # The frames ran out.
        verdict = replace(verdict, failed_check=_check_unmet(evidence))
    result = SearchResult(
        locked=False,
        reason=diagnose(evidence, verdict.reason),
        position=evidence.position,
        uncertainty=None,
        frames=frames,
        answer=answer,
        failed_check=verdict.failed_check,
        traits=evidence.traits,
    )
    if verdict.tolerance is None or (fit := evidence.fit()) is None:
        return result
    return replace(
        result,
        locked=True,
        uncertainty=math.hypot(*fit.belief.error(evidence.guesses.lens)),
        tolerance=verdict.tolerance,
        depth_of_field=fit.depth_of_field,
        blur_per_unit=fit.blur.blur_per_unit,
        traits=_traits_shown(evidence, fit, verdict.tolerance),
    )


def _check_unmet(evidence: Evidence) -> Check:
    if (fit := evidence.fit()) is None:
        return Check.IT_IS_BLUR
    objection = first_objection(Claim(evidence, fit))
    return objection.check if objection else Check.MEASURED_SCATTER


def _traits_shown(evidence: Evidence, fit: PeakFit, tolerance: float) -> Traits:
    """Keep only the lateness that this run has shown again, so that a mended rig is quick again."""
    known, guesses = evidence.traits, evidence.guesses
    late = known.late_frames and min(max(map(late_frames, evidence.history)), known.late_frames)
    widths, mass = 2 * np.abs(guesses.slack), fit.belief.mass.sum((1, 2))
    run_up = known.run_up
    # Moves that no frame checks need a run-up if the frames so much as hint at backlash.
    if not run_up and mass[widths > tolerance].sum() > 0.2:
        run_up = float(2 * widths[mass > 0.02].max(initial=tolerance) * (guesses.heading or 1))
    return Traits(late, run_up, fit.scores.unsteadiness)
