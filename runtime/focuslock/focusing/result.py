"""What a run reports."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from focuslock.search import Check, Reason, SearchResult


@dataclass(frozen=True)
class Step:
    """One frame of a run. `score` is its SMSG; the times are those spent to get and judge it."""

    position: float
    score: float
    purpose: str
    move_s: float
    capture_s: float
    inference_s: float
    compute_s: float
    thumbnail: np.ndarray | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True, kw_only=True)
class FocusResult(SearchResult):
    """The outcome of one run. `position` is where the axis is now, locked or not.

    `stage_s` totals "move", "capture", "inference" and "compute", the way back included.
    """

    trace: tuple[Step, ...]
    strategy: str
    start: float
    moves: int
    inferences: int
    stage_s: Mapping[str, float]
    backend: str | None = None
    backend_reason: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the result as JSON types, without thumbnails."""
        steps = [asdict(replace(step, thumbnail=None)) for step in self.trace]
        for step in steps:
            del step["thumbnail"]
        fields = asdict(replace(self, trace=()))
        return fields | _verdict(self) | {"trace": steps}


@dataclass(frozen=True)
class Sphere:
    """The ball's outline in the oblique view, from the middle of the frame's top-left pixel."""

    x_px: float
    y_px: float
    radius_px: float
    x_um: float | None = None
    y_um: float | None = None
    radius_um: float | None = None


@dataclass(frozen=True)
class PairResult:
    """`oblique` is None if the horizontal camera did not lock; `sphere`, if no outline was seen."""

    horizontal: FocusResult
    oblique: FocusResult | None = None
    sphere: Sphere | None = None

    @property
    def runs(self) -> tuple[FocusResult, ...]:
        """The runs that were made, in order. The last one gives the verdict."""
        return (self.horizontal, self.oblique) if self.oblique else (self.horizontal,)

    @property
    def reason(self) -> Reason:
        return self.runs[-1].reason

    @property
    def failed_check(self) -> Check | None:
        return self.runs[-1].failed_check

    @property
    def message(self) -> str:
        return self.runs[-1].message

    @property
    def locked(self) -> bool:
        return self.oblique is not None and self.oblique.locked

    @property
    def frames(self) -> int:
        return sum(run.frames for run in self.runs)

    def to_dict(self) -> dict[str, Any]:
        return {
            "locked": self.locked,
            **_verdict(self.runs[-1]),
            "position": [self.horizontal.position, self.oblique and self.oblique.position],
            "frames": self.frames,
            "horizontal": self.horizontal.to_dict(),
            "oblique": self.oblique and self.oblique.to_dict(),
            "sphere": self.sphere and asdict(self.sphere),
        }


def _verdict(result: FocusResult) -> dict[str, str | None]:
    check = result.failed_check and str(result.failed_check)
    return {"reason": str(result.reason), "failed_check": check, "message": result.message}
