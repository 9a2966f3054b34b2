"""Signs that a peak is only a side lobe, and where the main one would then be."""

import numpy as np

from focuslock.search.fit.blur import Hints, fit_blur
from focuslock.search.fit.otf import attenuation, blur_row
from focuslock.search.fit.peak import HALF_HEIGHT_FALL, PeakFit
from focuslock.search.fit.powers import Powers
from focuslock.search.fit.tune import p

PERIODIC = 0.6  # the share of the energy that two neighbouring bands hold in a regular pattern


def rivals(fit: PeakFit, powers: Powers, focus: float, travel) -> list[float]:
    """Return offsets from `focus` at which a higher peak may stand."""
    half_width = fit.distance_at(HALF_HEIGHT_FALL)
    best = int(fit.scores.argmax())
    power = np.maximum(powers.signal[best], 0) * powers.terms
    pairs = (power[1:] + power[:-1]) / power.sum()
    below = np.cumsum(power) / power.sum()
    peak = int(power.argmax())
    if peak >= 3 and pairs.max() > p("per", 0.75) and below[peak - 2] < 0.05:
        # A regular pattern comes back into contrast at each ring of the OTF.
        return [(-4 * half_width, 4 * half_width), (4 * half_width, 4 * half_width)]
    return _beside_a_stronger_frame(fit, powers, focus, best, half_width, travel) or _other_layer(fit, powers, focus, best, half_width)


def _beside_a_stronger_frame(fit: PeakFit, powers: Powers, focus: float, best: int, half_width: float, travel) -> list[float]:
    """At true focus every band is at its strongest. Climb toward a frame that beats it in one."""
    signal = np.maximum(powers.signal, powers.scatter)
    lead = np.log(signal / signal[best]) - fit.blur.gain[:, None]
    doubt = ((powers.scatter + powers.floor) / signal) ** 2
    beats = lead > p("b0", 0.1) + 3 * np.sqrt(doubt + doubt[best] + p("bd", 0.25) ** 2 / powers.terms)
    beats &= np.abs(fit.positions - focus)[:, None] > p("bw", 2.5) * half_width
    if not beats.any():
        return []
    band = np.flatnonzero(beats.any(0))[-1]
    frame = np.where(beats[:, band], lead[:, band], 0).argmax()
    step = p("bs", 0.45) / (fit.blur.blur_per_unit * powers.frequency[band])
    offset = fit.positions[frame] - focus
    beyond = (fit.positions - focus) / offset > p("bb", 0.5)
    if len(set(fit.positions[beyond])) >= 2:
        # Those frames see mostly the other layer, so it can be fitted alone.
        other = fit_blur(fit.positions[beyond], powers.only(beyond), travel, Hints(travel))
        if (other.focus - focus) / offset > 0.3:
            width = half_width * fit.blur_per_unit / other.blur_per_unit
            return [(other.focus - focus, p("bo", 1.5) * min(width, half_width)), (offset - np.sign(offset) * step / 2, step / 2)]
    return [(offset + side * step, step) for side in np.sign(offset) * np.array([-1, 1])]


def _other_layer(fit: PeakFit, powers: Powers, focus: float, best: int, half_width: float) -> list[float]:
    """A layer that is far out of focus shows only in the low bands, which go on rising toward it."""
    slope = fit.blur.blur_per_unit
    model = attenuation(powers.bands)[blur_row(np.log(slope * np.abs(fit.positions - focus) + 1e-9))]
    signal = np.maximum(powers.signal, powers.scatter)
    excess = np.log(signal / signal[best]) - (model - model[best])
    doubt = ((powers.scatter + powers.floor) / signal) ** 2
    variance = doubt + doubt[best] + p("rd", 0.15) ** 2 / powers.terms + 0.004**2 + (p("rm", 0.25) * (model - model[best])) ** 2
    # Each band against the mean of those below it, which takes out the gain.
    gain_variance = p("rg", 0.02) ** 2 + powers.gain_doubt(best)[:, None] ** 2
    weight = np.cumsum(1 / variance, axis=1) - 1 / variance + 1 / gain_variance
    rise = excess - (np.cumsum(excess / variance, axis=1) - excess / variance) / weight
    clear = np.abs(rise) / np.sqrt(variance + 1 / weight)
    apart = (fit.positions - fit.positions[best])[:, None]
    curvature = (np.pi * slope * powers.frequency) ** 2 / 4
    offset = rise * apart / (2 * curvature * apart**2 + 1e-300)
    clear *= (np.abs(offset) > p("ro", 0.7) * half_width) & (model > -p("rf", 1.5))
    if clear.max() < p("rz", 3.5):
        return []
    frame, band = np.unravel_index(clear.argmax(), clear.shape)
    # That band rises fastest where its blur is about half a period.
    distance = max(abs(offset[frame, band]), p("rk", 0.55) / (slope * powers.frequency[band]))
    return [(float(np.sign(offset[frame, band]) * distance), distance)]
