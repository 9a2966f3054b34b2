"""What one frame says about its own blur.

Most scenes' spectra are near a power law, and a blur disc puts a knee in it. This is weak
evidence, but it is what separates "near focus" from "far, on a slow lens" after two frames.
"""

import numpy as np

from focuslock.search.fit.otf import BLURS_PX
from focuslock.search.fit.powers import Powers
from focuslock.search.fit.tune import p

EVERY = 6  # rows of BLURS_PX
SLOPE, SLOPE_SPREAD = -2.4, 0.7  # of log power against log frequency
SOFTNESS, SOFTNESS_SPREAD = -15.0, 15.0  # of log power against squared frequency, in focus


def own_blur_cost(powers: Powers, frame: int, table: np.ndarray) -> np.ndarray:
    """Return a negative log likelihood for each of `BLURS_PX`."""
    signal, scatter = powers.signal[frame], powers.scatter[frame]
    frequency, log_frequency = powers.frequency, np.log(powers.frequency / 0.03)
    table = table[::EVERY]
    clear = signal > 3 * scatter + 1.5 * powers.floor
    if clear.sum() < 4:
        return np.zeros(len(BLURS_PX))
    fall = np.log(np.maximum(signal, 0) + scatter) - SLOPE * log_frequency - SOFTNESS * frequency**2 - table
    shapes = np.array([np.full_like(frequency, 30), SLOPE_SPREAD * log_frequency, SOFTNESS_SPREAD * frequency**2]).T
    variance = p("s0", 0.25) ** 2 + 3 / powers.terms + (p("s1", 0.1) * table) ** 2
    weights = np.where(clear, 1 / variance, 0)
    normal = np.einsum("gb,bi,bj->gij", weights, shapes, shapes) + np.eye(3)
    fitted = np.linalg.solve(normal, ((weights * fall) @ shapes)[..., None])[..., 0]
    residual = fall - fitted @ shapes.T
    # A band lost in noise only says that the scene was no stronger there.
    residual = np.where(clear, residual, np.minimum(residual, 0))
    squares = (residual**2 / variance).sum(1) + (fitted[:, 1:] ** 2).sum(1)
    likelihood = ((4 + squares.min()) / (4 + squares)) ** p("sp", 4)
    # A soft lens looks defocused at its best, so any less blur stays possible.
    likelihood += p("ss", 0.1) * np.maximum.accumulate(likelihood[::-1])[::-1] + 1e-3
    return np.interp(np.arange(len(BLURS_PX)), np.arange(0, len(BLURS_PX), EVERY), -np.log(likelihood))
