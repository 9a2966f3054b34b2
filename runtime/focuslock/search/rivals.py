"""Signs that a peak is only a side lobe, and where the main one would then be."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from focuslock.motion.travel import Travel
from focuslock.search.claim import Claim
from focuslock.search.fit.blur import fit_blur
from focuslock.search.fit.hints import Hints
from focuslock.search.fit.otf import attenuation, blur_row
from focuslock.search.fit.peak import PeakFit
from focuslock.search.sample import Sample

PERIODIC = 0.75  # the share of the power that two neighbouring bands hold in a regular pattern
OTHER_FOCUS = 0.7  # half-widths: a band that peaks further away than this shows another layer
STEEPEST = 0.5  # periods of blur, at which a band's power changes fastest
NEGATIVE = -0.35  # the correlation of two frames, below which one is a negative of the other
WEAKEST_NEGATIVE = 0.3  # of the strongest detail: the rings of a blur reverse less than that
LEAST_RISE, ROUGH_RISE = (
    0.004,
    0.0,
)  # errors of a low band's log power: at least; per unit of roughness
CLEAR = 3.5  # standard deviations


class Rival(NamedTuple):
    """A higher peak may stand at `position`, unless a frame within `radius` of it says not."""

    position: float
    radius: float


def rivals(claim: Claim) -> list[Rival]:
    fit, (focus, _), ends = claim.fit, claim.focus, claim.evidence.travel.ends
    found = (
        _rings(fit, focus)
        or _stronger_frame(fit, focus, claim.evidence.travel)
        or _other_layer(fit, focus)
    )
    if len(fit.scores.positions) >= 5 and ends[0] < fit.blur.focus < ends[1]:
        found.append(Rival(fit.blur.focus, 2 * fit.depth_of_field))
    return found


def contrast_reverses(samples: Sequence[Sample]) -> bool:
    """A transparent subject vanishes at focus, and its peaks on each side are negatives."""
    details = np.array([sample.coarse_detail.ravel() for sample in samples])
    strength = np.linalg.norm(details, axis=1)
    strong = details[strength > WEAKEST_NEGATIVE * strength.max()]
    return len(strong) > 1 and bool(np.corrcoef(strong).min() < NEGATIVE)


def _rings(fit: PeakFit, focus: float) -> list[Rival]:
    """A regular pattern comes back into contrast at each ring of the OTF: see both neighbours."""
    power = np.maximum(fit.powers.signal[fit.scores.best], 0) * fit.powers.terms
    band = int(power.argmax())
    if band < 3 or power[: band - 1].sum() > 0.05 * power.sum():
        return []
    if (power[1:] + power[:-1]).max() <= PERIODIC * power.sum():
        return []
    return [Rival(focus + side * 4 * fit.half_width, 1.6 * fit.half_width) for side in (-1, 1)]


def _stronger_frame(fit: PeakFit, focus: float, travel: Travel) -> list[Rival]:
    """At true focus every band is at its strongest. Climb toward a frame that beats it in one."""
    positions = fit.scores.positions
    ratio, variance = _against_the_best(fit)
    lead = ratio - fit.blur.gain[:, None]
    beats = lead > 0.1 + 3 * np.sqrt(variance + 2 * fit.powers.drift**2)
    # Steps as wide as the peak can hide a second one between two frames.
    coarse = travel.resolution if travel.resolution > fit.half_width else np.inf
    beats &= np.abs(positions - focus)[:, None] > min(
        2.5 * fit.half_width, max(fit.half_width, 0.5 * coarse)
    )
    if not beats.any():
        return []
    band = np.flatnonzero(beats.any(0))[-1]
    place = positions[np.where(beats[:, band], lead[:, band], 0).argmax()]
    step = 0.9 * STEEPEST / (fit.blur.blur_per_unit * fit.powers.frequency[band])
    inward = np.sign(focus - place) * step
    beyond = (positions - focus) / (place - focus) > 0.5
    if len(set(positions[beyond])) >= 2:
        # Those frames see mostly the other layer, so it can be fitted alone.
        other = fit_blur(positions[beyond], fit.powers.only(beyond), Hints(travel.ends))
        if (other.focus - focus) / (place - focus) > 0.3:
            radius = 0.6 * fit.half_width * min(fit.blur.blur_per_unit / other.blur_per_unit, 1)
            return [Rival(other.focus, radius), Rival(place + inward / 2, 0.2 * step)]
    return [Rival(place + inward, 0.4 * step), Rival(place - inward, 0.4 * step)]


def _other_layer(fit: PeakFit, focus: float) -> list[Rival]:
    """A layer far out of focus shows only in the low bands, which go on rising toward it."""
    powers, scores, slope = fit.powers, fit.scores, fit.blur.blur_per_unit
    rows = blur_row(np.log(slope * np.abs(scores.positions - focus) + 1e-9))
    model = attenuation(powers.bands)[rows]
    expected = model - model[scores.best]
    ratio, variance = _against_the_best(fit)
    trust = 1 / (
        variance + (LEAST_RISE + ROUGH_RISE * scores.roughness) ** 2 + (0.25 * expected) ** 2
    )
    # Each band against the mean of those below it, which takes out the gain.
    gain_trust = 1 / (0.02**2 + powers.gain_doubt(scores.best)[:, None] ** 2)
    excess, below = (ratio - expected) * trust, np.cumsum(trust, axis=1) - trust + gain_trust
    rise = ratio - expected - (np.cumsum(excess, axis=1) - excess) / below
    apart = (scores.positions - scores.best_position)[:, None]
    # How far from the peak a band's own focus would have to be, to rise like that.
    offset = 2 * rise * apart / ((np.pi * slope * powers.frequency * apart) ** 2 + 1e-300)
    clear = np.abs(rise) / np.sqrt(1 / trust + 1 / below)
    clear *= (np.abs(offset) > OTHER_FOCUS * fit.half_width) & (model > -1.5)
    if clear.max() < CLEAR:
        return []
    frame, band = np.unravel_index(clear.argmax(), clear.shape)
    distance = max(abs(offset[frame, band]), 1.1 * STEEPEST / (slope * powers.frequency[band]))
    return [Rival(focus + np.sign(offset[frame, band]) * distance, 0.4 * distance)]


def _against_the_best(fit: PeakFit) -> tuple[np.ndarray, np.ndarray]:
    """Return each band's log power over the best frame's, and the variance of that."""
    powers, best = fit.powers, fit.scores.best
    signal = np.maximum(powers.signal, powers.scatter)
    noise = ((powers.scatter + powers.floor) / signal) ** 2
    return np.log(signal / signal[best]), noise + noise[best] + powers.drift**2
