"""How runs on faulty rigs are judged, spread over the cores, and counted."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from typing import Self

import cv2

from benchmarks.tables import Row
from focuslock import FocusResult

WIDEST_TOLERANCE = 2.5
FALSE_TOLERANCES = 3
JUDGING = (
    f"A lock is judged by the tolerance that it reports, but by no more than {WIDEST_TOLERANCE}"
    f" times the rig's. It is right within one tolerance, near within {FALSE_TOLERANCES}, and false"
    " beyond that or where there is no focus. Only even seeds state the tolerance."
)


@dataclass(frozen=True)
class Verdict:
    """`miss` is the lens's distance from focus in tolerances, or None if the run did not lock."""

    seed: int
    faults: tuple[str, ...]
    frames: int
    miss: float | None
    reason: str | None = None

    @classmethod
    def of(
        cls,
        result: FocusResult,
        *,
        seed: int,
        faults: tuple[str, ...],
        frames: int,
        error: float,
        tolerance: float,
    ) -> Self:
        """Judge a result by the rig's own count of frames, true error and tolerance."""
        if not result.locked:
            return cls(seed, faults, frames, None, str(result.reason))
        allowed = min(result.tolerance or tolerance, WIDEST_TOLERANCE * tolerance)
        return cls(seed, faults, frames, float(abs(error) / allowed))

    @property
    def right(self) -> bool:
        return self.miss is not None and self.miss <= 1

    @property
    def false(self) -> bool:
        return self.miss is not None and self.miss > FALSE_TOLERANCES


def in_parallel[Job](trial: Callable[[Job], Verdict], jobs: Iterable[Job]) -> list[Verdict]:
    """Run a picklable `trial` for each job, on every core, and keep the order."""
    # A forked worker would inherit the locks of threads that earlier benchmarks started.
    context = get_context("spawn")
    with ProcessPoolExecutor(mp_context=context, initializer=_use_one_thread) as pool:
        return list(pool.map(trial, jobs, chunksize=8))


def _use_one_thread() -> None:
    cv2.setNumThreads(1)


def tally(verdicts: Sequence[Verdict]) -> Row:
    right, false = sum(v.right for v in verdicts), sum(v.false for v in verdicts)
    refused, frames = sum(v.miss is None for v in verdicts), [v.frames for v in verdicts]
    return {
        "runs": len(verdicts),
        "right %": 100 * right / len(verdicts),
        "near": len(verdicts) - right - false - refused,
        "false locks": false,
        "refused": refused,
        "frames": sum(frames) / len(frames),
        "most frames": max(frames),
    }


def false_seeds(verdicts: Iterable[Verdict]) -> str:
    """Return a sentence that names the seed and the faults of each false lock."""
    seeds = [f"{v.seed} ({' and '.join(v.faults)})" for v in verdicts if v.false]
    return f"Seeds of false locks: {', '.join(seeds)}." if seeds else "No lock was false."
