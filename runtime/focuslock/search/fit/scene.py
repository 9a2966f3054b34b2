"""What one frame says about its own blur.

Most scenes' spectra are near a power law, and a blur disc puts a knee in it. This is weak
evidence, but it is what separates "near focus" from "far, on a slow lens" after two frames.
"""

import numpy as np

from focuslock.search.fit.otf import BLURS_PX, attenuation
from focuslock.search.fit.powers import Powers

ROWS = np.arange(0, len(BLURS_PX), 8)  # the blurs that are tried
SLOPE, SLOPE_SPREAD = -2.4, 0.7  # of log power against log frequency
SOFTNESS, SOFTNESS_SPREAD = -15.0, 15.0  # of log power against squared frequency, in focus
LEVEL_SPREAD, BAND_SPREAD = 30.0, 0.25
SOFT_LENS_SHARE = 0.1


def own_blur_cost(powers: Powers, frame: int) -> np.ndarray:
    """Return a negative log likelihood for each of `BLURS_PX`."""
    signal, scatter = powers.signal[frame], powers.scatter[frame]
    clear = signal > 3 * scatter + 1.5 * powers.floor
    if clear.sum() < 4:
        return np.zeros(len(BLURS_PX))
    lens = attenuation(powers.bands)[ROWS]
    logs, squares = np.log(powers.frequency / 0.03), powers.frequency**2
    scene = np.log(np.maximum(signal, 0) + scatter) - lens - SLOPE * logs - SOFTNESS * squares
    terms = np.array(
        [np.full_like(logs, LEVEL_SPREAD), SLOPE_SPREAD * logs, SOFTNESS_SPREAD * squares]
    )
    variance = BAND_SPREAD**2 + 3 / powers.terms + (0.1 * lens) ** 2
    weighted = (clear / variance)[:, None] * terms
    fitted = np.linalg.solve(weighted @ terms.T + np.eye(3), weighted @ scene[..., None])[..., 0]
    residual = scene - fitted @ terms
    # A band lost in noise only says that the scene was no stronger there.
    residual = np.where(clear, residual, np.minimum(residual, 0))
    misfit = 4 + (residual**2 / variance).sum(1) + (fitted[:, 1:] ** 2).sum(1)
    cost = 6 * np.log(misfit) + np.log(variance) @ clear / 2
    likelihood = np.exp(cost.min() - cost)
    # A soft lens looks defocused at its best, so any less blur stays possible.
    likelihood += SOFT_LENS_SHARE * np.maximum.accumulate(likelihood[::-1])[::-1] + 1e-3
    return np.asarray(np.interp(np.arange(len(BLURS_PX)), ROWS, -np.log(likelihood)))
