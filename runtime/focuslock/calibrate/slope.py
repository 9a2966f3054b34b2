"""Blur per unit, more exactly than a search needs it."""

from collections.abc import Sequence

import numpy as np

from focuslock.measures.spectrum import Spectrum, spectrum
from focuslock.search.fit.otf import DIFFRACTION_PX, attenuation, blur_row
from focuslock.search.fit.powers import Powers
from focuslock.search.sample import Sample

WINGS_PX = 3.5  # beyond this much blur, aberrations hardly add to it


def refine_blur_per_unit(rising: Sequence[Sample], focus: float, rough: float) -> float:
    """Fit the wide blurs of a pass again, allowing for the lens's own softness in focus.

    The search assumes a typical lens, and a softer one makes every blur look smaller by up to a
    tenth. Diffraction moves the zeros of the OTF outwards, and takes from the sharp
    frame's log power in proportion to frequency.
    """
    spectra = [_spectrum(sample.clean) for sample in rising]
    powers, positions = Powers.of(spectra), np.array([sample.position for sample in rising])
    sharp = int(powers.energy.argmax())
    clear = powers.signal > 5 * powers.scatter + powers.noise
    wing = np.abs(positions - focus) * rough > WINGS_PX
    frame, band = np.nonzero(clear & clear[sharp] & wing[:, None])
    if len(frame) < 12:
        return rough
    ratio = np.log(powers.signal[frame, band] / powers.signal[sharp, band])
    weight = 1 / (0.03 + 0.3 / np.sqrt(powers.terms[band]) + 0.1 * np.abs(ratio))

    # Aberrations also put the centre of the wings a little off best focus.
    slopes = rough * np.exp(np.linspace(-0.2, 0.2, 81))
    distance = np.abs(positions[frame] - focus - np.linspace(-2, 2, 17)[:, None] / rough)
    frequency = powers.frequency[band]
    diffraction = np.linspace(0, 2.5, 11)[:, None, None] * frequency
    apparent = distance * (1 - diffraction) / (1 - DIFFRACTION_PX * frequency)
    rows = blur_row(np.log(slopes[:, None, None] * apparent.reshape(-1, len(band))))
    residual = (ratio - attenuation(spectra[0].bands)[rows, band]) * weight
    softness = frequency * weight
    residual -= (residual @ softness / (softness @ softness))[..., None] * softness
    cost = np.log1p(residual**2).sum(2).min(1)
    return float(np.average(slopes, weights=np.exp(cost.min() - cost)))


def _spectrum(grey: np.ndarray) -> Spectrum:
    """The search's flat window leaks low bands into those that blur emptied; Hann's does not."""
    brightness, window = grey.mean(), np.outer(*map(np.hanning, grey.shape))
    return spectrum(((grey - brightness) * window + brightness).astype(np.float32))
