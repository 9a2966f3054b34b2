"""The blur fit: best focus and blur per unit from how the bands fall between frames.

A band's power is the scene's power times |OTF(frequency x blur)|^2. In the ratio to the strongest
frame the scene cancels, and blur = blur_per_unit x |position - focus| is all that is left.
"""

from dataclasses import dataclass

import numpy as np

from focuslock.search.fit import grids
from focuslock.search.fit.hints import Hints, learned_cost
from focuslock.search.fit.otf import blur_row
from focuslock.search.fit.powers import Powers
from focuslock.search.fit.ratios import Ratios
from focuslock.search.fit.scene import own_blur_cost

TRAVEL_BLUR_PX = np.array([2.0, 6000.0])  # the blur that the whole travel may span
FOCI, SLOPES = 52, 18  # the size of each grid
COARSE_WEIGHT, FINE_WEIGHT = 0.25, 1.25  # of the likelihood: a coarse grid steps over sharp peaks
SMOOTH_MISFIT, MOST_ROUGHNESS = 0.65, 1.5
GLINT_FREE_PX = 6  # of blur, within which glints have not yet spoilt a spectrum


@dataclass(frozen=True, eq=False)
class BlurFit:
    """`mass[focus, slope]` is the posterior. The rest is at its peak.

    `gain` is each frame's change of log power that its brightness did not explain, and `misfit`
    is the typical residual in units of the errors allowed for.
    """

    foci: np.ndarray
    log_slopes: np.ndarray
    mass: np.ndarray
    focus: float
    blur_per_unit: float
    gain: np.ndarray
    gain_scatter: np.ndarray
    misfit: float

    @property
    def roughness(self) -> float:
        """How far the rig is from one flat scene behind an ideal lens; 0 where it is close."""
        return min(max(self.misfit - SMOOTH_MISFIT, 0), MOST_ROUGHNESS)


def fit_blur(positions: np.ndarray, powers: Powers, hints: Hints) -> BlurFit:
    """Search a coarse grid, then a fine one where the mass is."""
    ratios = Ratios(powers)
    own_cost = own_blur_cost(powers, ratios.anchor) if len(positions) <= 3 else None

    def rows_at(foci: np.ndarray, log_slopes: np.ndarray) -> np.ndarray:
        log_distance = np.log(np.abs(positions[:, None] - foci) + 1e-12).astype(np.float32)
        log_blur = log_distance[..., None] + log_slopes.astype(np.float32)
        return blur_row(log_blur).reshape(len(positions), -1)

    def density(foci: np.ndarray, log_slopes: np.ndarray, weight: float) -> np.ndarray:
        rows = rows_at(foci, log_slopes)
        cost = weight * ratios.cost(rows)
        if own_cost is not None:
            cost += own_cost[rows[ratios.anchor]]
        cost = cost.reshape(len(foci), -1)
        if hints.learned is not None:
            blurriest_px = np.sort(hints.learned[:, 1])[len(positions) - 1]
            cost /= 1 + (blurriest_px / GLINT_FREE_PX) ** 2
            cost += weight * learned_cost(hints.learned, foci, log_slopes)
        log_density = hints.log_prior(foci, log_slopes) - cost
        return np.asarray(np.exp(log_density - log_density.max()))

    strongest = positions[ratios.anchor]
    finest = max(np.sort(np.abs(positions - strongest))[1] / 8, hints.span * 1e-4)
    foci = grids.around(strongest, finest, hints.travel, FOCI)
    slowest, fastest = np.log(TRAVEL_BLUR_PX / hints.span)
    log_slopes = grids.even(slowest, fastest, SLOPES + 4)
    mass = density(foci, log_slopes, COARSE_WEIGHT) * grids.cells(foci)[:, None]
    foci = grids.refined(foci, mass.sum(1), FOCI)
    log_slopes = grids.refined(log_slopes, mass.sum(0), SLOPES)
    fine = density(foci, log_slopes, FINE_WEIGHT)
    mass = fine * np.outer(grids.cells(foci), grids.cells(log_slopes))

    row, column = divmod(int(fine.argmax()), SLOPES)
    at_peak = ratios.review(rows_at(foci[[row]], log_slopes[[column]]))
    focus, slope = float(foci[row]), float(np.exp(log_slopes[column]))
    return BlurFit(foci, log_slopes, mass / mass.sum(), focus, slope, *at_peak)
