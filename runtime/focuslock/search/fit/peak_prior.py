"""Where the peak may be before its scores are weighed: near the blur fit's focus, with doubts."""

import numpy as np

from focuslock.search.fit import grids
from focuslock.search.fit.blur import BlurFit
from focuslock.search.fit.hints import Hints
from focuslock.search.fit.scores import Scores

FOCI = 80
# The blur fit's error, in half-widths of the peak: where it is good, and more for its roughness.
WIDTH_DOUBT = (0.028, 0.55)
# And as shares of its distance from the nearest two frames, since no lens is quite linear.
REACH_DOUBT = np.array([0.07, 0.005])
# The odds left on a peak that the blur fit misses, or outside the bracket, the walls or a CNN's.
LOST, UNBRACKETED, WALLED, UNSIGHTED = 0.011, 0.01, 0.003, 0.002


def peak_prior(
    blur: BlurFit, scores: Scores, slips: np.ndarray, half_width: float, hints: Hints
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a grid of foci, the log slope to expect at each, and the mass [guess, focus].

    `slips[frame, guess]` is how far the lens was from where the blur fit took it to be.
    """
    best, (low, high) = scores.best_position, scores.bracket
    if not low < blur.focus < high:
        centre = best
    else:
        centre = (best + blur.focus) / 2 if abs(best - blur.focus) < half_width else blur.focus
    foci = grids.around(centre, half_width / 12, hints.travel, FOCI)
    density, log_slopes = _spread_blur_fit(blur, scores, slips, half_width, foci)
    cells = grids.cells(foci)
    mass = density * (cells / (density[0] @ cells))

    width = np.sort(np.abs(scores.positions - best))[1] / 4 + half_width
    mass += (
        LOST * (0.1 + scores.roughness) * cells / width / (1 + ((foci - best) / width) ** 2) ** 2
    )
    slack = np.abs(slips).max(0)[:, None]
    mass *= np.where((foci > low - slack) & (foci < high + slack), 1, UNBRACKETED)
    mass *= np.where((foci > hints.walls[0]) & (foci < hints.walls[1]), 1, WALLED)
    if hints.sighting is not None:
        apart = (foci - slips[0, :, None] - hints.sighting[0]) / hints.sighting[1]
        mass *= (1 + apart**2 / 4) ** -2.5 + UNSIGHTED
    return foci, log_slopes, mass


def _spread_blur_fit(
    blur: BlurFit, scores: Scores, slips: np.ndarray, half_width: float, foci: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return its density at [guess, focus], and its mean log slope at each focus."""
    reach = REACH_DOUBT @ np.sort(np.abs(scores.positions - blur.focus))[:2]
    variance = (half_width * (WIDTH_DOUBT[0] + WIDTH_DOUBT[1] * scores.roughness)) ** 2
    variance += (reach * (1 + 2 * scores.roughness)) ** 2
    # It took every frame to be where the axis said, and leant most on the sharpest.
    lean = np.exp(-scores.falls / 2)
    variance += 4 * lean @ slips**2 / lean.sum()
    softness = np.sqrt(variance[:, None, None] + grids.cells(blur.foci) ** 2 / 4, dtype=np.float32)
    apart = (foci[:, None] - blur.foci).astype(np.float32) / softness
    kernel = 1 / (softness * np.square(3 + apart * apart))
    density = kernel @ blur.mass.sum(1).astype(np.float32)
    return density, kernel[0] @ (blur.mass @ blur.log_slopes) / density[0]
