"""Labelled frames from users' sweeps, split so that the test is of sweeps never trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from focuslock import FocusResult, autofocus
from focuslock.errors import InputError
from focuslock.frames import Roi, full_scale, resolve_roi
from focuslock.inference import BLUR_RANGE_PX, DefocusModel, load_score_model
from focuslock.sweeps import Replay, Sweep, open_sweep
from focuslock.sweeps.scoring import score_sweep
from focuslock_models.examples import NEAR_PX, Example

LEAST_POSITIONS, MOST_FRAMES = 9, 10_000
MOST_PIXELS = 2_700_000_000  # all are held in memory: 10,000 frames of 512x512
SLOPE_STARTS = 6
CLIPPED_SHARE = 1e-4
PEAK_TOP, LEAST_RISE = 1.1, 1.5  # times the least cost
HELD_OUT_SHARE = 5  # one in this many


@dataclass(frozen=True)
class Labelled:
    sweep: Sweep
    roi: Roi
    focus: float
    examples: list[Example]


@dataclass(frozen=True)
class Split:
    """`held_out` has no frame of `training`. `note` says how it was chosen."""

    training: list[Example]
    held_out: list[Labelled]
    note: str


def read_sweeps(
    paths: Sequence[Path], roi: Sequence[int] | None, foci: Sequence[float] | None, learned: bool
) -> list[Labelled]:
    """Label frames for the CNN or, with `learned`, for WaveMamba.

    Without `foci`, best focus is where SMSG peaks. For WaveMamba, on frames with glints that
    mislead SMSG, it is where the shipped score does.
    """
    if foci is not None and len(foci) != len(paths):
        raise InputError(f"--focus has {len(foci)} positions for {len(paths)} sweeps")
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("a sweep is named twice, so it would be tested after being trained on")
    sweeps = [open_sweep(path) for path in paths]
    if roi is None and sweeps[0].metadata.get("roi"):  # Already cut to the rig's region.
        roi = (0, 0, *sweeps[0].shape[::-1])
    box = resolve_roi(sweeps[0].shape, roi)
    _check_sizes(sweeps, box)
    model, found, slopes = load_score_model() if learned else None, [], []
    for index, sweep in enumerate(sweeps):
        frames = [box.cut(frame).copy() for frame in tqdm(sweep, sweep.path.name, leave=False)]
        scores = score_sweep(sweep, ["smsg"], frames=frames)
        costs = 1 / np.maximum([frame.score for frame in scores.frames], 1e-30)
        if model:
            blurs_px = np.array([model.blur_px(frame) for frame in frames])
            best = frames[scores.best.index]
            if np.mean(best == full_scale(best)) > CLIPPED_SHARE:
                costs = np.maximum(blurs_px, 1) ** 2
        focus = foci[index] if foci else _lowest(sweep, costs)
        if model:
            slopes.append(_learned_slope(sweep, focus, blurs_px))
        else:
            slopes += [run.blur_per_unit or 0 for run in replays(sweep, box, SLOPE_STARTS)]
        found.append((sweep, focus, frames))
    if not any(slopes):
        raise InputError("blur does not grow with the distance from focus in these sweeps")
    slope = float(np.median([slope for slope in slopes if slope]))
    return [
        Labelled(
            sweep,
            box,
            focus,
            [Example(f, at - focus, slope) for f, at in zip(frames, sweep.positions, strict=True)],
        )
        for sweep, focus, frames in found
    ]


def replays(
    sweep: Sweep, roi: Roi, starts: int, model: DefocusModel | None = None
) -> list[FocusResult]:
    """Focus on the sweep from evenly spread starts."""
    places = np.linspace(sweep.positions[0], sweep.positions[-1], starts).tolist()
    rigs = [Replay(sweep, start) for start in places]
    return [autofocus(rig, rig, roi=roi, model=model) for rig in rigs]


def _check_sizes(sweeps: Sequence[Sweep], box: Roi) -> None:
    for sweep in sweeps:
        if sweep.shape != sweeps[0].shape:
            raise InputError(f"the frames of {sweep.path} and {sweeps[0].path} differ in size")
        if len(set(sweep.positions)) < LEAST_POSITIONS:
            raise InputError(f"{sweep.path}: training needs {LEAST_POSITIONS} positions or more")
    count = sum(map(len, sweeps))
    most = min(MOST_FRAMES, MOST_PIXELS // (box.width * box.height))
    if count > most:
        raise InputError(f"the sweeps have {count} frames; the limit at this size is {most}")


def _lowest(sweep: Sweep, costs: np.ndarray) -> float:
    """Return the vertex of a parabola through the least costs."""
    positions, stop = np.unique(sweep.positions, return_inverse=True)
    costs = np.bincount(stop, costs) / np.bincount(stop)
    best = int(costs.argmin())
    if costs.max() <= LEAST_RISE * costs[best]:
        raise InputError(f"{sweep.path}: sharpness hardly changes, so there is no focus to learn")
    if best in (0, len(costs) - 1):
        raise InputError(
            f"{sweep.path}: the sharpest frame is at an end; sweep through focus, or give --focus"
        )
    low, high = best - 1, best + 1
    while low > 0 and costs[low - 1] < PEAK_TOP * costs[best]:
        low -= 1
    while high < len(costs) - 1 and costs[high + 1] < PEAK_TOP * costs[best]:
        high += 1
    offsets = positions[low : high + 1] - positions[best]
    curvature, slope, _ = np.polyfit(offsets, costs[low : high + 1] / costs[best], 2)
    vertex = -slope / (2 * curvature) if curvature > 0 else 0
    return float(positions[best] + np.clip(vertex, offsets[0], offsets[-1]))


def _learned_slope(sweep: Sweep, focus: float, blurs_px: np.ndarray) -> float:
    """Read the slope off the shipped score, where that is surest, or else off the far frames."""
    distances = np.abs(np.subtract(sweep.positions, focus))
    sure = (blurs_px > NEAR_PX) & (blurs_px < BLUR_RANGE_PX) & (distances > 0)
    chosen = sure if sure.sum() >= 3 else distances >= np.median(distances[distances > 0])
    return float(np.median(blurs_px[chosen] / distances[chosen]))


def split(labelled: Sequence[Labelled]) -> Split:
    if len(labelled) == 1:
        only = labelled[0]
        stops = np.unique(only.sweep.positions, return_inverse=True)[1]
        tested = stops % HELD_OUT_SHARE == 1
        parts = [[only.examples[i] for i in np.flatnonzero(part)] for part in (~tested, tested)]
        note = (
            "With one sweep, only every fifth position could be held out, which flatters the model:"
            " record several, under different light."
        )
        return Split(parts[0], [Labelled(only.sweep, only.roi, only.focus, parts[1])], note)
    count = max(1, len(labelled) // HELD_OUT_SHARE)
    training = [example for one in labelled[:-count] for example in one.examples]
    names = ", ".join(str(one.sweep.path) for one in labelled[-count:])
    return Split(training, list(labelled[-count:]), f"Held out from training: {names}.")
