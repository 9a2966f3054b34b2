"""Backlash that nobody stated: where the lens would be under each of a few guesses at it."""

from dataclasses import dataclass

import numpy as np

# Dead bands as shares of the travel, each with the first frame at either side of it.
WIDTHS = np.array([0, 0.008, 0.008, 0.016, 0.016, 0.04, 0.04])
SIDES = np.array([0, -1, 1, -1, 1, -1, 1])
PRIOR = np.array([0.89, 0.025, 0.025, 0.025, 0.025, 0.005, 0.005])


@dataclass(frozen=True, eq=False)
class Play:
    """`lens[guess]` trails the axis by up to `slack[guess]`."""

    slack: np.ndarray
    lens: np.ndarray

    @classmethod
    def unknown(cls, position: float, span: float) -> "Play":
        slack = WIDTHS * span / 2
        return cls(slack, position + SIDES * slack)

    def after(self, *positions: float) -> "Play":
        lens = self.lens
        for position in positions:
            lens = np.clip(lens, position - self.slack, position + self.slack)
        return Play(self.slack, lens)
