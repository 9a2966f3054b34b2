"""What is known of a run besides its spectra. Each has a heavy tail, so frames can overrule it."""

from dataclasses import dataclass

import numpy as np

from focuslock.search.fit import grids

USUAL_TRAVEL_BLUR_PX = 120.0  # the blur that a lens's whole travel spans
SHARPEST_PX = 1.5  # what the learned score reads at focus


@dataclass(frozen=True, eq=False)
class Hints:
    travel: tuple[float, float]
    walls: tuple[float, float] = (-np.inf, np.inf)  # that focus is unlikely to be outside
    blur_per_unit: float | None = None
    sighting: tuple[float, float] | None = None  # a CNN's focus from the first frame; its spread
    learned: np.ndarray | None = None  # rows of position and blur in pixels, by the learned score

    @property
    def span(self) -> float:
        return self.travel[1] - self.travel[0]

    def log_prior(self, foci: np.ndarray, log_slopes: np.ndarray) -> np.ndarray:
        """Return the log density at [focus, slope]."""
        low, high = max(self.travel[0], self.walls[0]), min(self.travel[1], self.walls[1])
        outside = np.maximum(np.maximum(low - foci, foci - high), 0) / self.span
        focus = np.exp(-100 * outside) + 0.03 / (1 + 4 * outside) ** 2
        slope = 1 / (1 + ((log_slopes + np.log(self.span / USUAL_TRAVEL_BLUR_PX)) / 2) ** 4)
        if self.blur_per_unit:
            width = np.hypot(0.08, grids.cells(log_slopes) / 2)
            apart = (log_slopes - np.log(self.blur_per_unit)) / width
            slope = 0.02 * slope + np.exp(-0.5 * apart**2) / width
        return np.add.outer(np.log(focus), np.log(slope))


def learned_cost(learned: np.ndarray, foci: np.ndarray, log_slopes: np.ndarray) -> np.ndarray:
    """Return the negative log likelihood of the learned scores at [focus, slope]."""
    positions, blur_px = learned.T[..., None, None]
    expected = np.hypot((positions - foci[:, None]) * np.exp(log_slopes), SHARPEST_PX)
    error_px = 1 + 0.1 * np.abs(blur_px)
    return np.asarray(2 * np.log1p(((expected - blur_px) / error_px) ** 2 / 3).sum(0))
