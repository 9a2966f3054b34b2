"""What a strategy is: a generator that asks for frames, and returns where to end."""

from collections.abc import Callable, Generator
from dataclasses import dataclass

from focuslock.search.evidence import Evidence
from focuslock.search.result import Reason
from focuslock.search.sample import Sample
from focuslock.search.settings import Prior


@dataclass(frozen=True)
class Look:
    """Take a frame at `position`, going by way of `via` to take up any backlash."""

    position: float
    purpose: str
    via: float | None = None


@dataclass(frozen=True)
class Verdict:
    """The end of a search. A lock says where to go, and how sure that is."""

    reason: Reason
    position: float | None = None
    via: float | None = None
    uncertainty: float | None = None
    tolerance: float | None = None


@dataclass(frozen=True)
class Brief:
    """What a strategy may use. `defocus` gives a CNN's estimate for a frame, with its spread."""

    evidence: Evidence
    tolerance: float | None
    prior: Prior | None
    defocus: Callable[[Sample], tuple[float, float] | None] | None
    score: Callable[[Sample], float]


type Search = Generator[Look, Sample, Verdict | float]
"""A strategy that returns a bare position has it checked by the loop."""

type Strategy = Callable[[Brief], Search]
