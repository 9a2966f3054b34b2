"""Highlights far above full scale.

Clipping hides most of their light at focus and lets it out as they blur, into bright discs with
sharp rims: every gradient score then peaks beside focus. So once a run shows that, the fit sees
only the frames in which the highlights are small, with the highlights painted over.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from focuslock.measures.masking import CELL_PX, Cover, cells
from focuslock.measures.spectrum import Spectrum, spectrum
from focuslock.search.fit.powers import Powers
from focuslock.search.sample import Sample

CLIPPED = 0.96  # of the level at which the camera clips
HALO_PX = 10
MOST_HIDDEN = 0.5  # of the frame
LEAST_ENERGY_LEFT = 0.002  # below this share, the highlights are all there is to focus on


@dataclass(frozen=True, eq=False)
class Selection:
    """The frames that a fit may use. Focus is nearer to the first than to any of `spilled`."""

    samples: Sequence[Sample]
    powers: Powers
    spilled: Sequence[Sample] = ()
    tightest: Sample | None = None
    trusted: bool = True


class Glare:
    """Chooses, through one run, what the fit sees."""

    def __init__(self) -> None:
        self._cover: Cover | None = None
        self._covered: dict[Sample, Spectrum] = {}

    def select(self, samples: Sequence[Sample], powers: Powers) -> Selection:
        plain = Selection(samples, powers)
        level = _clipping_level(samples)
        if level is None:
            return plain
        clipped = [cv2.compare(sample.clean, level, cv2.CMP_GE) for sample in samples]
        areas = np.array([cv2.countNonZero(mask) for mask in clipped])
        sharper = _sharper_with_less_light(powers, areas)
        if not sharper.any():
            return plain
        tightest = int(np.where(sharper, areas, np.inf).argmin())
        order = [i for i in np.argsort(areas) if areas[i] >= 0.5 * areas[tightest]]
        chosen, hidden = _hide([cells(clipped[i]) > 0 for i in order])
        kept = sorted(order[:chosen])
        spilled = [sample for i, sample in enumerate(samples) if i not in kept]
        if hidden is None or chosen < 2:
            return Selection(samples, powers, spilled, samples[tightest], trusted=hidden is None) if chosen else plain
        if self._cover is None or (hidden & ~self._cover.hidden).any():
            self._cover, self._covered = Cover(hidden, samples[0].grey.shape), {}
        for sample in (samples[i] for i in kept):
            if sample not in self._covered:
                self._covered[sample] = spectrum(self._cover(sample.clean))
        rest = Powers.of([self._covered[samples[i]] for i in kept])
        if not rest.textured or rest.energy.max() < LEAST_ENERGY_LEFT * powers.energy[tightest]:
            return plain
        return Selection([samples[i] for i in kept], rest, spilled, samples[tightest])


def _clipping_level(samples: Sequence[Sample]) -> float | None:
    """Cameras clip at the top of their range, or at a lower value that many pixels then share."""
    brightest = max(samples, key=lambda sample: sample.brightest)
    top = brightest.brightest
    if top < CLIPPED * max(sample.white for sample in samples):
        if top < 1.5 * brightest.spectrum.brightness:
            return None
        if cv2.countNonZero(cv2.compare(brightest.clean, top, cv2.CMP_GE)) < 12:
            return None
    return CLIPPED * top


def _sharper_with_less_light(powers: Powers, areas: np.ndarray) -> np.ndarray:
    """Flag clipped frames that are sharper than another, yet hold less of the highlights' light."""
    coarse = np.maximum(powers.signal[:, :5], powers.scatter[:, :5]) @ powers.terms[:5]
    shape = powers.energy / coarse
    lost = (areas > 1.3 * areas[:, None] + 10) | (coarse > 1.3 * coarse[:, None])
    return np.asarray((lost & (shape[:, None] > shape)).any(1) & (areas >= 4))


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
        if wider.mean() > MOST_HIDDEN:
            break
        count, hidden = count + 1, wider
    return count, hidden


def _depth(mask: np.ndarray) -> np.ndarray:
    """Return each cell's distance from the outside of the mask."""
    return cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 5)
