"""Uneven grids, which spend their points where the answer may be."""

import numpy as np

BEYOND = 2.5  # of the travel: focus may lie this far outside it


def even(low: float, high: float, count: int) -> np.ndarray:
    """`np.linspace` in a tenth of its time."""
    return low + np.arange(count) * ((high - low) / (count - 1))


def around(centre: float, finest: float, travel: tuple[float, float], count: int) -> np.ndarray:
    """Return positions whose spacing grows with the distance from `centre`, as errors do."""
    margin = BEYOND * (travel[1] - travel[0])
    low, high = np.arcsinh(
        np.array([travel[0] - margin - centre, travel[1] + margin - centre]) / finest
    )
    return np.asarray(centre + finest * np.sinh(even(low, high, count)))


def refined(grid: np.ndarray, mass: np.ndarray, count: int) -> np.ndarray:
    """Return a grid over the same range, with most of its points where the mass is."""
    weight = np.sqrt(mass[1:] + mass[:-1])
    total = np.concatenate([[0], np.cumsum(weight + 0.1 * weight.mean())])
    return np.asarray(np.interp(even(0, total[-1], count), total, grid))


def edges(grid: np.ndarray) -> np.ndarray:
    return np.concatenate([grid[:1], (grid[1:] + grid[:-1]) / 2, grid[-1:]])


def cells(grid: np.ndarray) -> np.ndarray:
    """Return the width that each point stands for."""
    bounds = edges(grid)
    return np.asarray(bounds[1:] - bounds[:-1])
