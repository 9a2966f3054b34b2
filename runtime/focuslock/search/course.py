"""Where the lens is and which way it came, allowing for backlash that nobody stated."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from focuslock.search.settings import Travel

# Guesses at the dead band beyond what was stated, as (share of the travel, prior odds).
NO_PLAY, OVERSTATED = 0.9, 0.04
GUESSES = ((0.008, 0.1), (0.017, 0.1), (0.04, 0.025))
LIKELY_PLAY = GUESSES[1][0]
RUN_UP = 0.05  # of the travel: more than any guess


@dataclass(frozen=True, eq=False)
class Course:
    """The lens should be at `position`; `lens[guess]` trails that by up to `slack[guess]`."""

    travel: Travel
    backlash: float  # as stated, which the axis takes up by itself
    slack: np.ndarray
    prior: np.ndarray
    lens: np.ndarray
    position: float
    heading: int = 0  # of the last move

    @classmethod
    def at_start(cls, travel: Travel, position: float, backlash: float) -> Self:
        """Nobody knows where in a dead band the lens starts, so each is tried from both sides."""
        sides = (0, -1, 1) if backlash else (0,)
        rows = [(0.0, NO_PLAY / len(sides), side) for side in sides]
        rows += [
            (share * travel.span / 2, odds / 2, side) for share, odds in GUESSES for side in (-1, 1)
        ]
        rows += [(-backlash / 2, OVERSTATED, 0)] * bool(backlash)
        slack, prior, side = np.array(rows).T
        return cls(
            travel, backlash, slack, prior, position + side * (slack + backlash / 2), position
        )

    def after(self, position: float) -> Self:
        heading = int(position > self.position) - int(position < self.position)
        if not heading:
            return self
        return replace(self, lens=self.lens_at(position), position=position, heading=heading)

    def lens_at(self, position: float, via: float | None = None) -> np.ndarray:
        """Return where a move would leave the lens, under each guess."""
        lens, here = self.lens, self.position
        for stop in (position,) if via is None else (via, position):
            if stop > here:
                lens = np.maximum(lens, stop - self.slack)
            elif stop < here:
                lens = np.minimum(lens, stop + self.slack)
            here = stop
        return lens

    def run_up(self, position: float) -> float | None:
        """Return where to go first, so as to reach `position` the way that the last move went."""
        if (position - self.position) * self.heading >= 0:
            return None
        distance = max(RUN_UP * self.travel.span, self.travel.step)
        return self.travel.clamp(position - self.heading * distance)

    def run_up_if_needed(self, position: float, tolerance: float) -> float | None:
        return self.run_up(position) if self.play_matters(tolerance) else None

    def play_matters(self, tolerance: float) -> bool:
        """Whether turning back could cost more than the tolerance."""
        return max(LIKELY_PLAY * self.travel.span, self.backlash) > self.travel.reach(tolerance)

    def reachable(self, position: float) -> float:
        """Return the nearest place to `position` at which the lens can stop."""
        travel, slack = self.travel, self.backlash / 2
        if travel.stops:
            return min(travel.stops, key=lambda stop: abs(stop - position))
        position = min(max(position, travel.low + slack), travel.high - slack)
        steps = round((position - self.position) / travel.step)
        return travel.clamp(round(self.position + steps * travel.step, 12))

    def end_near(self, position: float) -> int:
        """Return -1 or 1 at an end of travel, as near as the lens can get to it, and else 0."""
        travel = self.travel
        margin = (
            self.backlash / 2 + min(2.5 * travel.step, 0.01 * travel.span) + 0.002 * travel.span
        )
        return int(position >= travel.high - margin) - int(position <= travel.low + margin)
