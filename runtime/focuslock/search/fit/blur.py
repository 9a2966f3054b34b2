"""The blur fit: best focus and blur per unit from how the bands fall between frames.

A band's power is the scene's power times |OTF(frequency x blur)|^2. In the ratio to the strongest
frame the scene cancels, and blur = blur_per_unit x |position - focus| is all that is left.
"""

from dataclasses import dataclass

import numpy as np

from focuslock.search.fit import grids
from focuslock.search.fit.otf import attenuation, blur_row
from focuslock.search.fit.powers import Powers
from focuslock.search.fit.ratios import Ratios
from focuslock.search.fit.scene import own_blur_cost
from focuslock.search.fit.tune import p

TRAVEL_BLUR_PX = (2.0, 6000.0)  # the blur that the whole travel may span
USUAL_TRAVEL_BLUR_PX = 120.0
FOCI, SLOPES = 56, 20  # the grid's size


@dataclass(frozen=True, eq=False)
class Hints:
    """What else is known. Each has a heavy tail, so that frames can overrule it."""

    likely: tuple[float, float]
    blur_per_unit: float | None = None
    learned_blur_px: np.ndarray | None = None  # per frame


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


def fit_blur(positions: np.ndarray, powers: Powers, travel: tuple[float, float], hints: Hints) -> BlurFit:
    """Search a coarse grid, then a fine one where the mass is."""
    ratios, span = Ratios(powers), travel[1] - travel[0]
    table = attenuation(powers.bands)
    own_cost = own_blur_cost(powers, ratios.anchor, table) if len(positions) <= p("sn", 3) else None

    def log_density(foci: np.ndarray, log_slopes: np.ndarray, cooling: float) -> np.ndarray:
        log_distance = np.log(np.abs(positions[:, None] - foci) + 1e-12)
        log_blur = (log_distance[..., None] + log_slopes).astype(np.float32).reshape(len(positions), -1)
        rows = blur_row(log_blur)
        cost = ratios.cost(table, rows) / cooling
        if own_cost is not None:
            cost += own_cost[rows[ratios.anchor]]
        if hints.learned_blur_px is not None:
            learned = np.maximum(hints.learned_blur_px, 0)[:, None]
            cost += p('lw', 1) * np.log1p(((np.exp(log_blur) - learned) / (2 + 0.3 * learned)) ** 2).sum(0)
        prior = _focus_prior(foci, hints.likely, span)[:, None] + _slope_prior(log_slopes, span, hints.blur_per_unit)
        return prior - cost.reshape(len(foci), -1)

    nearest = np.partition(np.abs(positions - positions[ratios.anchor]), 1)[1]
    foci = grids.around(positions[ratios.anchor], max(nearest / 8, span * 1e-4), travel, FOCI)
    log_slopes = np.linspace(*np.log(np.array(TRAVEL_BLUR_PX) / span), SLOPES + 4)
    coarse = log_density(foci, log_slopes, p("cool1", 4))
    mass = np.exp(coarse - coarse.max()) * grids.cells(foci)[:, None]
    foci = grids.refined(foci, mass.sum(1), FOCI)
    log_slopes = grids.refined(log_slopes, mass.sum(0), SLOPES)
    fine = log_density(foci, log_slopes, p("cool2", 1))
    mass = np.exp(fine - fine.max()) * np.outer(grids.cells(foci), grids.cells(log_slopes))

    row, column = np.unravel_index(fine.argmax(), fine.shape)
    rows = blur_row(np.log(np.abs(positions - foci[row]) + 1e-12) + log_slopes[column])
    residuals, gain = (a[..., 0] for a in ratios.residuals(table, rows[:, None], np.arange(len(rows))))
    counted = (ratios.measured | (residuals != 0))[ratios.others]
    squares = np.minimum(residuals[ratios.others] ** 2, 25)
    off = ratios.ratio - gain[:, None] - table[rows] + table[rows[ratios.anchor]]
    return BlurFit(
        foci,
        log_slopes,
        mass / mass.sum(),
        focus=float(foci[row]),
        blur_per_unit=float(np.exp(log_slopes[column])),
        gain=gain,
        gain_scatter=np.sqrt((off**2 * ratios.gain_weights).sum(1) / 2),
        misfit=float(np.sqrt(squares[counted].sum() / max(counted.sum() - 2, 1))),
    )


def _focus_prior(foci: np.ndarray, likely: tuple[float, float], span: float) -> np.ndarray:
    outside = np.maximum(np.maximum(likely[0] - foci, foci - likely[1]), 0)
    return np.log(0.03 + 0.97 * np.exp(-outside / (0.01 * span)))


def _slope_prior(log_slopes: np.ndarray, span: float, expected: float | None) -> np.ndarray:
    prior = 1 / (1 + ((log_slopes + np.log(span / USUAL_TRAVEL_BLUR_PX)) / 2) ** 4)
    if expected:
        width = np.hypot(0.08, grids.cells(log_slopes) / 2)
        prior = 0.02 * prior + np.exp(-0.5 * ((log_slopes - np.log(expected)) / width) ** 2) / width
    return np.log(prior)
