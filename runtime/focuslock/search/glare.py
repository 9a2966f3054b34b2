"""Highlights far above full scale.

Clipping hides most of their light at focus and lets it out as they blur, into bright discs with
sharp rims: every gradient score then peaks beside focus. So once a run shows that, the fit sees
only the frames in which the highlights are small, with the highlights painted over.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from focuslock.measures.masking import CELL_PX, Cover, cells
from focuslock.measures.spectrum import Spectrum, spectrum
from focuslock.search.fit.powers import Powers
from focuslock.search.fit.scores import neighbours
from focuslock.search.sample import Sample

CLIPPED = 0.96  # of the level at which the camera clips
HALO_PX = 10
MOST_GROWTH_PX = 20  # of a highlight's radius, from the tightest frame
MOST_HIDDEN = 0.5  # of the frame
# Shares of the energy left with the highlights hidden: above the first they do no harm, and below
# the second even slight clipping moves the peak.
HARMLESS, OUTSHONE = 0.7, 0.3
LEAST_ENERGY_LEFT = 0.002  # below this share, the highlights are all there is to focus on
CLIPPING_SCATTER = 0.03  # of the log score, when that is so and they clip


@dataclass(frozen=True, eq=False)
class Selection:
    """The frames that a fit may use, and the `walls` that the others put around focus."""

    samples: Sequence[Sample]
    powers: Powers
    walls: tuple[float, float] = (-np.inf, np.inf)
    trusted: bool = True


class Glare:
    """Chooses, through one run, what the fit sees."""

    def __init__(self) -> None:
        self._cover: Cover | None = None
        self._covered: dict[Sample, Spectrum] = {}

    def select(self, samples: Sequence[Sample], powers: Powers, wanted: bool = True) -> Selection:
        level = _clipping_level(samples) if wanted else None
        plain = Selection(samples, powers)
        if level is None:
            return plain
        clipped = [_clipped(sample, level) for sample in samples]
        areas = np.array([cv2.countNonZero(mask) for mask in clipped])
        # More gain clips more of a bright scene too, so growth is judged as if all had the most.
        gains = np.maximum(powers.brightness / powers.brightness[areas > 0].max(initial=1e-30), 0.8)
        alike = [_clipped(s, level * min(gain, 1)) for s, gain in zip(samples, gains, strict=True)]
        order, proven = _usable(powers, areas, np.array([*map(cv2.countNonZero, alike)]))
        count, hidden = _hide([cells(clipped[i]) > 0 for i in order]) if order else (0, None)
        if hidden is None or (count < 2 and not proven):
            return plain
        kept, tightest = sorted(order[:count]), order[0]
        # Focus is nearer to the tightest frame than to any in which the highlights have spilled.
        positions = np.array([sample.position for sample in samples])
        halfway = (np.delete(positions, kept) + positions[tightest]) / 2
        walls = neighbours(halfway, positions[tightest]) if proven else plain.walls
        rest = self._without(hidden, [samples[i] for i in kept])
        left = rest.energy / powers.energy[kept] / (1 - hidden.mean())
        if left.min() > (HARMLESS if proven else OUTSHONE):
            return plain
        if count < 2:
            # Until there is a second, steer by the frames in which nothing clips.
            linear = np.flatnonzero(areas == 0)
            linear = linear if len(linear) >= 2 else np.arange(len(samples))
            return Selection(
                [samples[i] for i in linear.tolist()], powers.only(linear), walls, False
            )
        if left.max() < LEAST_ENERGY_LEFT or rest.energy.max() < 40 * rest.energy_scatter.max():
            return Selection(
                samples, replace(powers, clipping_scatter=CLIPPING_SCATTER * (areas > 0))
            )
        return Selection([samples[i] for i in kept], rest, walls)

    def _without(self, hidden: np.ndarray, samples: Sequence[Sample]) -> Powers:
        if self._cover is None or (hidden & ~self._cover.hidden).any():
            self._cover, self._covered = Cover(hidden, samples[0].clean.shape), {}
        for sample in samples:
            if sample not in self._covered:
                self._covered[sample] = spectrum(self._cover(sample.clean))
        return Powers.of([self._covered[sample] for sample in samples])


def _clipping_level(samples: Sequence[Sample]) -> float | None:
    """Cameras clip at the top of their range, or at a lower value that many pixels then share."""
    brightest = max(samples, key=lambda sample: sample.brightest)
    top = brightest.brightest
    if top < CLIPPED * max(sample.white for sample in samples):
        if top < 1.5 * brightest.spectrum.brightness:
            return None
        if np.count_nonzero(brightest.clean == top) < 12:
            return None
    return CLIPPED * top


def _clipped(sample: Sample, level: float) -> np.ndarray:
    """Return 255 where a patch of pixels clips."""
    mask = cv2.inRange(sample.clean, np.array([level]), np.array([2 * level + 1]))
    return cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))


def _usable(powers: Powers, areas: np.ndarray, alike: np.ndarray) -> tuple[list[int], bool]:
    """Return the frames whose highlights clip, tightest first, and whether they are proven to hide
    light: one is as sharp as another, yet holds less of it."""
    coarse = np.maximum(powers.signal[:, :5], powers.scatter[:, :5]) @ powers.terms[:5]
    light, detail = coarse / coarse[:, None], powers.energy / coarse  # light[frame, other]
    sharper = detail[:, None] / detail
    grown = (alike > 1.3 * alike[:, None] + 10) & (sharper > np.where(light > 1.03, 0.93, 1))
    near = (areas >= 4) & (detail > 0.6 * detail.max())
    proven = near & (grown | ((light > 1.2) & (sharper > 1.5))).any(1)
    if not near.any():
        return [], False
    # Far out, a highlight is spread too thin to clip widely: such a frame is small, but not tight.
    least = areas[near].min()
    return [int(i) for i in np.argsort(areas) if near[i] or areas[i] > 1.3 * least], bool(
        proven.any()
    )


def _hide(masks: Sequence[np.ndarray]) -> tuple[int, np.ndarray | None]:
    """Return how many of the frames, tightest first, one mask can serve, and that mask.

    A highlight too faint to clip in a blurred frame is as wide there as those that do.
    """
    count, hidden, union, widest = 0, None, np.zeros_like(masks[0]), 0.0
    from_cores = _depth(~masks[0])
    core = _depth(masks[0]).max()
    for mask in masks:
        union |= mask
        widest = max(widest, _depth(mask).max() - core)
        wider = _depth(~(union | (from_cores <= widest))) <= HALO_PX / CELL_PX
        if wider.mean() > MOST_HIDDEN or widest * CELL_PX > MOST_GROWTH_PX:
            break
        count, hidden = count + 1, wider
    return count, hidden


def _depth(mask: np.ndarray) -> np.ndarray:
    """Return each cell's distance from the outside of the mask."""
    return cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 5)
