"""What a strategy is: a generator that asks for frames, and returns how it ended."""

from collections.abc import Callable, Generator
from dataclasses import dataclass

from focuslock.search.evidence import Evidence
from focuslock.search.prior import Prior
from focuslock.search.result import Check, Reason
from focuslock.search.sample import Sample


@dataclass(frozen=True)
class Look:
    """Take a frame at `position`. With None for it, take another frame without a move."""

    position: float | None
    purpose: str


REPEAT = Look(None, "repeat")


@dataclass(frozen=True)
class Verdict:
    """How a stage ended. `final` says that the frames it has can never lead to a lock."""

    reason: Reason
    failed_check: Check | None = None
    tolerance: float | None = None
    final: bool = False


@dataclass(frozen=True)
class Context:
    """What a strategy may use. `defocus` gives a CNN's estimate for a frame, with its spread."""

    evidence: Evidence
    prior: Prior | None
    defocus: Callable[[Sample], tuple[float, float] | None] | None
    score: Callable[[Sample], float]


type Looking[Outcome] = Generator[Look, Sample, Outcome]
type Answering = Looking[float]
"""A strategy that returns a bare position, which is then checked."""

type Strategy = Callable[[Context], Looking[Verdict] | Answering]
