"""Where the lens may be, under each guess at backlash that nobody stated, or stated wrongly."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from focuslock.motion.travel import Travel
from focuslock.search.fit import grids
from focuslock.search.tuning import Tuning

WIDTHS = 1.6 ** -np.arange(9.0)  # as shares of the most backlash
OVERSTATED = np.array([1, 0.5, 0.25, 0.12])  # as shares of the stated backlash


@dataclass(frozen=True, eq=False)
class DeadBand:
    """The lens should be at `position`. `lens[guess]` trails that by up to `slack[guess]`.

    Guess 0 is that there is no such error. Nobody knows where in a dead band the lens starts, so
    until the first move it is in the middle, give or take `doubt[guess]`.
    """

    slack: np.ndarray
    prior: np.ndarray
    lens: np.ndarray
    doubt: np.ndarray
    position: float
    heading: int = 0  # of the last move
    shift: np.ndarray | float = 0.0  # of the lens from the axis, besides

    @classmethod
    def at_start(cls, travel: Travel, position: float, stated: float, tuning: Tuning) -> Self:
        widths = [0.0]
        if not travel.stops and tuning.uses("backlash guesses"):
            widths += [*WIDTHS * tuning.most_backlash * travel.full_span]
            widths += [*OVERSTATED * -stated] if stated else []
        slack = np.array(widths) / 2
        prior = np.where(slack, (1 - tuning.no_backlash) / len(slack), tuning.no_backlash)
        doubt = 0.7 * (slack + stated / 2)
        return cls(slack, prior, np.full(len(slack), position), doubt, position)

    @property
    def likeliest(self) -> int:
        return len(self.prior) // 2 if np.ndim(self.shift) else 0

    def engaged(self, heading: int) -> Self:
        """Return the same guesses, with the dead band taken up in that direction."""
        lens = self.position - heading * self.slack
        return replace(self, lens=lens, doubt=self.doubt / 2, heading=heading)

    def shifted(self, shifts: np.ndarray) -> Self:
        """Return guesses that the lens follows the axis exactly, but at one of `shifts` from it."""
        prior, none = np.diff(grids.edges(shifts)) + 1e-9, np.zeros(len(shifts))
        prior /= 1 + ((shifts - np.median(shifts)) / (np.ptp(shifts) + 1e-9) * 4) ** 2
        lens = self.position + shifts
        return type(self)(none, prior, lens, none, self.position, self.heading, shifts)

    def after(self, position: float) -> Self:
        heading = int(position > self.position) - int(position < self.position)
        if not heading:
            return self
        lens = (np.maximum if heading > 0 else np.minimum)(
            self.lens, position + self.shift - heading * self.slack
        )
        doubt = np.maximum(self.doubt - abs(position - self.position) / 2, 0)
        return replace(self, lens=lens, doubt=doubt, position=position, heading=heading)
