"""Where the lens may be, under each guess at slip, or at backlash that was not rightly stated."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from focuslock.motion.travel import Travel
from focuslock.search.fit import grids
from focuslock.search.tuning import Tuning

WIDTHS = 1.6 ** -np.arange(9.0)  # of the dead band, as shares of the most backlash
OVERSTATED = np.array([1, 0.5, 0.25, 0.12])  # as shares of the stated backlash
DRIFTS = np.array([-0.025, -0.01, 0.01, 0.025])  # from slipping more one way, per unit travelled


@dataclass(frozen=True, eq=False)
class LensGuesses:
    """The lens should be at `position`. Under each guess, slip has put the gear `shift` from
    there, and the `lens` trails the gear by up to `slack`.

    Nobody knows where in a dead band the lens starts, so until it has moved it is in the middle,
    give or take `doubt`.
    """

    slack: np.ndarray
    drift: np.ndarray
    prior: np.ndarray
    shift: np.ndarray
    lens: np.ndarray
    doubt: np.ndarray
    position: float
    heading: int  # of the last move
    likeliest: int = 0

    @classmethod
    def at_start(
        cls, travel: Travel, position: float, stated: float, tuning: Tuning, heading: int = 0
    ) -> Self:
        """Guess 0 is a true mechanism. A `heading` says that the dead band is taken up."""
        rows = [(0.0, 0.0)]
        if not travel.stops and tuning.uses("backlash guesses"):
            widths = [*WIDTHS * tuning.most_backlash * travel.full_span, *OVERSTATED * -stated]
            rows += [(width / 2, 0.0) for width in widths if width]
        if not travel.stops and tuning.uses("slip guesses"):
            rows += [(0.0, drift) for drift in DRIFTS]
        slack, drift = np.array(rows).T
        prior = np.full(len(rows), (1 - tuning.true_mechanism) / len(rows))
        prior[0] = tuning.true_mechanism
        prior[slack < 0] *= 5  # A stated width is a rough measurement, or out of date.
        doubt = (0.35 if heading else 0.7) * (slack + stated / 2)
        return cls(
            slack, drift, prior, 0 * slack, position - heading * slack, doubt, position, heading
        )

    def shifted(self, shifts: np.ndarray) -> Self:
        """Return guesses that the lens follows the axis exactly, but at one of `shifts` from it."""
        middle = len(shifts) // 2
        prior = grids.cells(shifts) + 1e-9
        prior /= 1 + ((shifts - shifts[middle]) / (np.ptp(shifts) + 1e-9) * 4) ** 2
        # The last guess is that nothing has slipped.
        shifts, prior = np.append(shifts, 0), np.append(prior, prior.sum())
        lens, none = self.position + shifts, np.zeros(len(shifts))
        return type(self)(
            none, none, prior, shifts, lens, none, self.position, self.heading, middle
        )

    def after(self, position: float) -> Self:
        heading, distance = int(np.sign(position - self.position)), abs(position - self.position)
        if not heading:
            return self
        shift = self.shift + self.drift * distance
        pushed = position + shift - heading * self.slack
        lens = np.maximum(self.lens, pushed) if heading > 0 else np.minimum(self.lens, pushed)
        doubt = np.maximum(self.doubt - distance / 2, 0)
        return replace(
            self, shift=shift, lens=lens, doubt=doubt, position=position, heading=heading
        )
