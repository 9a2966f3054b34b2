"""How much of each band a blur disc lets through."""

from functools import lru_cache

import numpy as np

from focuslock.measures.spectrum import Bands

DIFFRACTION_PX = 0.7  # a typical wavelength x f-number: it slows the fall of the top bands
STEPS_PER_OCTAVE = 48
LEAST_BLUR_PX = 2.0**-5
BLURS_PX = LEAST_BLUR_PX * 2 ** (np.arange(18 * STEPS_PER_OCTAVE) / STEPS_PER_OCTAVE)


def blur_row(log_blur: np.ndarray) -> np.ndarray:
    """Return rows of `BLURS_PX` for natural logs of blur."""
    steps = log_blur * (STEPS_PER_OCTAVE / 0.693147) + (0.5 + 5 * STEPS_PER_OCTAVE)
    return np.minimum(np.maximum(steps, 0), len(BLURS_PX) - 1).astype(np.intp)


@lru_cache(maxsize=4)
def attenuation(bands: Bands) -> np.ndarray:
    """Return log |OTF|^2, averaged over each band, as [BLURS_PX, band]."""
    product = 2.0 ** np.arange(-14, 16, 1 / STEPS_PER_OCTAVE)  # of blur and frequency
    chord = np.linspace(0, 1, 48, endpoint=False) + 1 / 96
    height = np.sqrt(1 - chord**2)
    power = 4 / np.pi**4 / product**3  # the mean of the rings, far out
    near = product < 5
    power[near] = (np.cos(np.pi * np.outer(product[near], chord)) @ height / height.sum()) ** 2
    around = 2.0 ** np.arange(-2, 2.001, 1 / STEPS_PER_OCTAVE)
    columns = []
    for centre, low, high in zip(bands.frequency, bands.edges, bands.edges[1:], strict=False):
        # The window smears a band's edges, and real lenses fill in the OTF's zeros.
        softness, frequency = (
            np.hypot(0.55 / min(bands.window.shape), 0.05 * centre),
            centre * around,
        )
        share = np.tanh((high - frequency) / softness) - np.tanh((low - frequency) / softness)
        smooth = np.correlate(power, share / share.sum(), "same")
        wanted = BLURS_PX * centre * (1 - DIFFRACTION_PX * centre)
        columns.append(np.interp(wanted, product[100:-100], np.log(smooth[100:-100])))
    return np.array(columns, np.float32).T.copy()
