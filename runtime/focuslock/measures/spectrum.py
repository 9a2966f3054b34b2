"""A frame's power in half-octave bands of spatial frequency: what defocus acts on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np

TOP_FREQUENCY = 0.354  # cycles per pixel
CORNER_FREQUENCY = 0.5  # past this, nearly all the power is noise
MOSAIC_REACH = 0.1  # cycles per pixel
BAND_RATIO = 2**0.5
LEAST_CYCLES = 1.2  # per frame: the narrowest band, and the lowest frequency
HOT = 6  # times the spread of a pixel's neighbours
AROUND = np.mgrid[-1:2, -1:2].reshape(2, 9, 1)
SECTORS = 4  # directions, 45 degrees apart
SHARPER = 0.7  # the quantile of repeated frames that stands for them, as shake only ever blurs
TAPER = 0.1  # share of each side that fades out; the rest counts evenly, as it does in SMSG


@dataclass(frozen=True, eq=False)
class Bands:
    """How frames of one size are cut into bands. `terms` counts Fourier terms [band, sector]."""

    edges: np.ndarray
    frequency: np.ndarray
    terms: np.ndarray
    window: np.ndarray
    padded: tuple[int, int]
    run_starts: np.ndarray
    run_labels: np.ndarray
    corner_terms: int


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Mean power per term [band, sector], and the noise floor, in squared pixel values."""

    bands: Bands
    power: np.ndarray
    noise: float
    brightness: float
    darkest: float
    frames: float = 1  # how many frames' worth of noise has been averaged out


def spectrum(grey: np.ndarray) -> Spectrum:
    bands = _bands(grey.shape)
    brightness = cv2.mean(grey)[0]
    darkest = float(cv2.blur(grey[::8, ::8], (3, 3)).min())
    faded = np.zeros(bands.padded, np.float32)
    inner = faded[: grey.shape[0], : grey.shape[1]]
    np.subtract(grey, np.float32(brightness), out=inner)
    inner *= bands.window
    terms = cv2.dft(faded, dst=faded).ravel()
    runs = np.add.reduceat(np.square(terms, out=terms), bands.run_starts)
    sums = np.bincount(bands.run_labels, runs, bands.terms.size + 2)
    power = sums[:-2].reshape(bands.terms.shape) / np.maximum(bands.terms, 1)
    return Spectrum(bands, power, sums[-2] / bands.corner_terms, brightness, darkest)


def median_spectrum(spectra: Sequence[Spectrum]) -> Spectrum:
    """Merge frames of one view, so that an odd one among three or more has no say."""
    levels = np.array([one.brightness for one in spectra])
    brightness = float(np.median(levels))
    gains = (brightness / levels) ** 2 if levels.min() > 0 else np.ones(len(spectra))
    power = np.array([one.power for one in spectra]) * gains[:, None, None]
    return replace(
        spectra[0],
        power=np.quantile(power, SHARPER, axis=0),
        noise=float(np.median([one.noise for one in spectra] * gains)),
        brightness=brightness,
        darkest=float(np.median([one.darkest for one in spectra])),
        frames=spectra[0].frames * (len(spectra) if len(spectra) < 3 else 0.7 * len(spectra)),
    )


def without_hot_pixels(grey: np.ndarray) -> np.ndarray:
    """Flatten pixels that stand far above their neighbours, alone or in pairs: lenses draw none."""
    median = cv2.medianBlur(grey, 3)
    spread = cv2.subtract(median, cv2.erode(grey, np.ones((5, 5), np.uint8)))
    rounding = 2 if grey.dtype.kind == "u" else 0
    high = cv2.compare(grey, cv2.addWeighted(median, 1, spread, HOT, rounding), cv2.CMP_GT)
    if (found := cv2.findNonZero(high)) is None:
        return grey
    x, y = found.reshape(-1, 2).T.astype(np.intp)
    rows = np.clip(y + AROUND[0], 0, grey.shape[0] - 1)
    columns = np.clip(x + AROUND[1], 0, grey.shape[1] - 1)
    # The flank of a star is high too, but far below its core.
    halfway = median[y, x] / 2 + grey[rows, columns].max(0) / 2
    hot = (np.count_nonzero(high[rows, columns], axis=0) <= 2) & (grey[y, x] > halfway)
    clean = grey.copy()
    clean[y[hot], x[hot]] = median[y[hot], x[hot]]
    return clean


@lru_cache(maxsize=4)
def _bands(shape: tuple[int, int]) -> Bands:
    height, width = (2 * cv2.getOptimalDFTSize((side + 1) // 2) for side in shape)
    # OpenCV packs a real transform: columns pair up as real and imaginary parts, except the
    # first and last, whose rows do.
    across = ((np.arange(width, dtype=np.float32) + 1) // 2) / width
    down = np.repeat(np.fft.fftfreq(height).astype(np.float32)[:, None], width, axis=1)
    down[:, [0, -1]] = ((np.arange(height)[:, None] + 1) // 2) / height
    radius = np.hypot(down, across)
    edges = [TOP_FREQUENCY]
    least = LEAST_CYCLES / min(shape)
    while (edge := min(edges[0] / BAND_RATIO, edges[0] - least)) >= least:
        edges.insert(0, edge)
    count = len(edges) - 1
    band = np.searchsorted(np.array(edges, np.float32), radius) - 1
    sector = np.rint(np.arctan2(down, across) * (SECTORS / np.pi)).astype(np.int16) % SECTORS
    corner = count * SECTORS
    labels = np.where((band >= 0) & (band < count), band * SECTORS + sector, corner + 1)
    # A colour mosaic copies the picture's coarse detail to the middles and ends of the edges.
    from_mosaic = np.hypot(
        np.minimum(np.abs(down), 0.5 - np.abs(down)), np.minimum(across, 0.5 - across)
    )
    labels[(radius > CORNER_FREQUENCY) & (from_mosaic > MOSAIC_REACH)] = corner
    flat = labels.ravel()
    starts = np.flatnonzero(np.diff(flat, prepend=-1))
    terms = np.bincount(flat[starts], np.diff(starts, append=flat.size), corner + 2)
    window = np.outer(*map(_taper, shape))
    return Bands(
        edges=np.array(edges),
        frequency=np.sqrt(np.multiply(edges[1:], edges[:-1])),
        terms=terms[:corner].reshape(count, SECTORS),
        window=window / np.float32(np.sqrt(np.square(window).sum() / 2)),
        padded=(height, width),
        run_starts=starts,
        run_labels=flat[starts],
        corner_terms=int(terms[corner]),
    )


def _taper(size: int) -> np.ndarray:
    edge = (size / 2 - np.abs(np.arange(size) - (size - 1) / 2)) / (TAPER * size)
    return np.sin(np.pi / 2 * np.minimum(edge, 1)).astype(np.float32) ** 2
