"""The sharpness of every frame of a sweep, and which is best."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import cv2
import numpy as np

from focuslock.frames import MIN_ROI_PX, Roi, full_scale, resolve_roi
from focuslock.measures import MEASURES, sharpness
from focuslock.sweeps.reader import Sweep

LEARNED = "wavemamba"
CLASSICAL = tuple(name for name in MEASURES if name != LEARNED)
# Brightening a nearly black frame any further would rank its noise as detail.
MOST_GAIN = 4.0
EXPOSURE_CHANGE = 1.3
LEAST_PEAK = 1.1


@dataclass(frozen=True)
class FrameScore:
    """`measures` are on the raw values. `score` is the ranking one at the sweep's median
    brightness, so that a longer exposure does not pass for a sharper frame."""

    index: int
    name: str
    position: float
    score: float
    brightness: float
    measures: dict[str, float]


@dataclass(frozen=True)
class Scores:
    """`notes` say, in plain words, why `best` may not be best focus."""

    measure: str
    positions_from: str
    roi: Roi
    frames: tuple[FrameScore, ...]
    best: FrameScore
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def score_sweep(
    sweep: Sweep,
    measures: Sequence[str] = CLASSICAL,
    roi: Sequence[int] | None = None,
    frames: Iterable[np.ndarray] | None = None,
) -> Scores:
    """Rank by the first of `measures`, on `roi` or the whole frame.

    `frames` stands in for iterating over `sweep`, as a progress bar does.
    """
    box = Roi(0, 0, *sweep.shape[::-1]) if roi is None else resolve_roi(sweep.shape, roi)
    centre = resolve_roi(sweep.shape) if roi is None and min(sweep.shape) >= MIN_ROI_PX else box
    values, brightness, central = [], [], []
    for frame in frames or sweep:
        grey = box.cut(frame)
        values.append({measure: sharpness(grey, measure) for measure in measures})
        brightness.append(cv2.norm(grey, cv2.NORM_L1) / grey.size)
        if centre != box:
            central.append(sharpness(centre.cut(frame)))
    # Every classical measure is an energy: it grows with the square of the light.
    usual = float(np.median(brightness))
    factors = [min(usual / light, MOST_GAIN) ** 2 if light and usual else 1 for light in brightness]
    scored = []
    for index, (name, position) in enumerate(zip(sweep.names, sweep.positions, strict=True)):
        score = values[index][measures[0]] * (1 if measures[0] == LEARNED else factors[index])
        scored.append(FrameScore(index, name, position, score, brightness[index], values[index]))
    best = max(scored, key=lambda frame: frame.score)
    notes = list(_doubts(scored, best, measures[0], box.cut(sweep.frame(best.index))))
    if central:
        notes += _central_doubt(np.multiply(central, factors), scored, best)
    return Scores(measures[0], sweep.source, box, tuple(scored), best, tuple(notes))


def _central_doubt(
    central: np.ndarray, frames: Sequence[FrameScore], best: FrameScore
) -> Iterator[str]:
    other = frames[int(central.argmax())]
    if other.position != best.position and central.max() > 1.25 * central[best.index]:
        yield (
            f"The centre, where `focus` looks by default, is sharpest in {other.name}: "
            "the scene has depth, so choose a region."
        )


def _doubts(
    frames: Sequence[FrameScore], best: FrameScore, measure: str, picture: np.ndarray
) -> Iterator[str]:
    ends = frames[0].position, frames[-1].position
    if ends[0] == ends[1]:
        yield "The sweep has one position only, so there is nothing to compare."
        return
    if best.score <= LEAST_PEAK * min(frame.score for frame in frames):
        yield "The scores hardly change with position: the sweep shows no clear focus."
        return
    if best.position in ends:
        yield "The best frame is at an end of the sweep: focus may lie beyond it."
    if rival := _second_peak(frames, best):
        yield (
            f"The scores have a second peak at {rival.name}: the scene has two depths, or "
            "clipping or a change of exposure hides a true peak between them."
        )
    if measure == LEARNED:
        return
    least, most = (pick(frame.brightness for frame in frames) for pick in (min, max))
    if most > EXPOSURE_CHANGE * least:
        raw = max(frames, key=lambda frame: frame.measures[measure])
        other = "the same position" if raw.position == best.position else raw.name
        yield (
            f"Brightness varies from {least:.3g} to {most:.3g}, and the scores are corrected "
            f"for it; uncorrected, {other} would be best."
        )
    if _clipped_edge_share(picture) > 0.5:
        yield (
            "Most of the score comes from the rims of clipped highlights, which grow with blur: "
            "shorten the exposure, or choose a region without them."
        )


def _second_peak(frames: Sequence[FrameScore], best: FrameScore) -> FrameScore | None:
    """Find a frame nearly as good as the best, beyond a deep valley."""
    rivals = []
    for side in (frames[best.index :], frames[best.index :: -1]):
        valley = best.score
        for frame in side:
            valley = min(valley, frame.score)
            if frame.score > max(0.7 * best.score, 2 * valley) and frame.position != best.position:
                rivals.append(frame)
    return max(rivals, key=lambda frame: frame.score, default=None)


def _clipped_edge_share(grey: np.ndarray) -> float:
    clipped = (grey == full_scale(grey)).view(np.uint8)
    if not clipped.any():
        return 0.0
    edges = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    rims = cv2.dilate(clipped, np.ones((5, 5), np.uint8))
    return cv2.norm(edges, cv2.NORM_L2SQR, rims) / (cv2.norm(edges, cv2.NORM_L2SQR) or 1)
