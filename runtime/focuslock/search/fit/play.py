"""Backlash beyond what was stated: where the lens would be under each of a few guesses at it."""

from dataclasses import dataclass, replace

import numpy as np

from focuslock.search.fit.tune import p

# (dead band as a share of the travel, prior chance). Nobody knows where in it the lens starts.
GUESSES = ((0.008, 0.04), (0.017, 0.04), (0.04, 0.004))
RUN_UP = 0.05  # of the travel: more than any guess


@dataclass(frozen=True, eq=False)
class Play:
    """The lens should be at `position`; `lens[guess]` trails that by up to `slack[guess]`."""

    position: float
    slack: np.ndarray
    prior: np.ndarray
    lens: np.ndarray

    @classmethod
    def at_start(cls, position: float, span: float, backlash: float) -> "Play":
        sides = (0, -1, 1) if backlash else (0,)
        rows = [(0.0, 0.9 / len(sides), side) for side in sides]
        rows += [(share * span / 2, p("bp", 1) * chance / 2, side) for share, chance in GUESSES for side in (-1, 1)]
        if backlash:  # it may also be less than was stated
            rows.append((-backlash / 2, 0.04, 0))
        slack, prior, side = np.array(rows).T
        return cls(position, slack, prior, position + side * (slack + backlash / 2))

    def after(self, position: float) -> "Play":
        if position == self.position:
            return self
        if position > self.position:
            lens = np.maximum(self.lens, position - self.slack)
        else:
            lens = np.minimum(self.lens, position + self.slack)
        return replace(self, position=position, lens=lens)
