"""The files that hold frames. Opening one reads its headers; `read` decodes one frame."""

import logging
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np
import tifffile
from PIL import Image, ImageFile, UnidentifiedImageError

from focuslock.errors import InputError
from focuslock.frames import MAX_PIXELS

MAX_FRAMES = 100_000
PICTURE_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".pgm", ".ppm"}
TIFF_SUFFIXES = {".tif", ".tiff"}
VIDEO_SUFFIXES = {".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpg", ".mts", ".webm", ".wmv"}
SUFFIXES = PICTURE_SUFFIXES | TIFF_SUFFIXES | VIDEO_SUFFIXES

log = logging.getLogger(__name__)
# Whatever damage tifffile logs is raised here as one error that names the file.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)


class FrameFile(Protocol):
    path: Path
    shapes: list[tuple[int, int]]  # one for each frame
    dtype: np.dtype

    def read(self, page: int) -> np.ndarray:
        """Return a grey or BGR frame, with its values as stored."""


def open_file(path: Path) -> FrameFile:
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"{path}: not a PNG, JPEG, BMP, PNM, TIFF or video file")
    with blame(path):
        if not path.stat().st_size:
            raise InputError("the file is empty")
        if suffix in VIDEO_SUFFIXES:
            return Video(path)
        return Tiff(path) if suffix in TIFF_SUFFIXES else Picture(path)


@contextmanager
def blame(name: object) -> Iterator[None]:
    """Turn a failure to read a user's file into one line that names it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    except UnidentifiedImageError as error:
        raise InputError(f"{name}: truncated, or not an image") from error
    except Exception as error:  # Decoders raise a dozen kinds of error on damaged data.
        cause = getattr(error, "strerror", None) or f"truncated or damaged ({error})"
        raise InputError(f"{name}: {' '.join(cause.split())}") from error


def _checked_shape(height: int, width: int) -> tuple[int, int]:
    if height * width > MAX_PIXELS:
        raise InputError(f"{width}x{height} is past the limit of {MAX_PIXELS:,} pixels")
    return height, width


def check_count(count: int) -> None:
    if count > MAX_FRAMES:
        raise InputError(f"more than the limit of {MAX_FRAMES:,} frames")


class Picture:
    """EXIF rotation is ignored: a camera that points down flips it from shot to shot."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as image:
            self.shapes = [_checked_shape(image.height, image.width)]
            stored = image.tile[0][3]
            self._deep_colour = image.mode in ("RGB", "RGBA") and (
                ";16B" in str(stored) or (image.format == "PPM" and _above_8_bits(stored))
            )
            deep = self._deep_colour or image.mode.startswith("I")
        self.dtype = np.dtype(np.uint16 if deep else np.uint8)

    def _open(self) -> ImageFile.ImageFile:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", Image.DecompressionBombWarning)
                return Image.open(self.path, formats=("PNG", "JPEG", "BMP", "PPM"))
        except Image.DecompressionBombError as error:
            raise InputError(f"past the limit of {MAX_PIXELS:,} pixels") from error

    def read(self, page: int) -> np.ndarray:
        with self._open() as image:
            image.load()
            if self._deep_colour:  # Pillow would keep only the top 8 bits.
                data = np.fromfile(self.path, np.uint8)
                return np.asarray(cv2.imdecode(data, cv2.IMREAD_UNCHANGED))
            return np.array(image if self.dtype == np.uint16 else image.convert("L"), self.dtype)


def _above_8_bits(pnm_arguments: object) -> bool:
    return isinstance(pnm_arguments, tuple) and pnm_arguments[-1] > 255


class Tiff:
    """One page or many. Each is found by its offset, so any order of reading is linear."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.shapes: list[tuple[int, int]] = []
        self._offsets: list[int] = []
        with tifffile.TiffFile(path) as tiff:
            self.dtype = np.dtype(tiff.pages.first.dtype)
            for count, entry in enumerate(tiff.pages, 1):
                check_count(count)
                page = entry.aspage()
                if count == 1 or not page.is_reduced:
                    self.shapes.append(_checked_shape(page.imagelength, page.imagewidth))
                    self._offsets.append(page.offset)
            _check_whole(tiff)
            if len(self.shapes) > 1:
                _check_one_axis(tiff.series[0])

    def read(self, page: int) -> np.ndarray:
        with tifffile.TiffFile(self.path, is_ome=False, is_scanimage=False) as tiff:
            tiff.filehandle.seek(self._offsets[page])
            found = tifffile.TiffPage(tiff, index=page)
            if found.imagedepth > 1 or found.samplesperpixel > 4:
                raise InputError(f"a page of shape {found.shape} is neither grey nor colour")
            if found.photometric == tifffile.PHOTOMETRIC.PALETTE and found.colormap is not None:
                return _through_palette(found.asarray(), found.colormap)
            pixels = found.asarray(maxworkers=1)
            if "S" not in found.axes:
                return pixels
            pixels = np.moveaxis(pixels, found.axes.index("S"), -1)
            return np.ascontiguousarray(
                pixels[..., 2::-1] if pixels.shape[2] > 2 else pixels[..., 0]
            )


def _through_palette(indices: np.ndarray, palette: np.ndarray) -> np.ndarray:
    grey = palette.mean(axis=0)
    # A rising palette is a display table over true intensities, as ImageJ writes.
    if (np.diff(grey) >= 0).all():
        return indices
    return (grey / max(grey.max(), 1) * 255).round().astype(np.uint8)[indices]


def _check_whole(tiff: tifffile.TiffFile) -> None:
    """A whole file's chain of pages ends in zero; a truncated file's points past its end."""
    pages = len(tiff.pages)
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    (following,) = struct.unpack(tiff.tiff.offsetformat, tiff.filehandle.read(tiff.tiff.offsetsize))
    if following:
        raise InputError(f"truncated or damaged after page {pages}")
    stated = (tiff.imagej_metadata or {}).get("images", pages)
    if pages == 1 < stated:
        raise InputError(f"only 1 of its {stated} images is a page: save it as an image sequence")


def _check_one_axis(series: tifffile.TiffPageSeries) -> None:
    sizes = {
        tifffile.TIFF.AXES_NAMES.get(code, code): size
        for code, size in zip(series.axes, series.shape, strict=True)
        if size > 1 and code not in "YXS"
    }
    if len(sizes) > 1:
        axes = " x ".join(f"{size} {name}" for name, size in sizes.items())
        raise InputError(f"a hyperstack ({axes}): save one channel at one time")


class Video:
    """Frame counts in headers are estimates and seeks are inexact, so one pass lists the frames'
    time stamps, and those show where a later seek has landed."""

    NEAR_FRAMES = 32

    def __init__(self, path: Path) -> None:
        self.path, self.dtype = path, np.dtype(np.uint8)
        capture = self._rewind()
        height, width = (cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FRAME_WIDTH)
        shape = _checked_shape(int(capture.get(height)), int(capture.get(width)))
        stated = int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
        stamps: list[float] = []
        while capture.grab():
            stamps.append(capture.get(cv2.CAP_PROP_POS_MSEC))
            check_count(len(stamps))
        # Reopened on the first read, so that a forked data loader gets a decoder of its own.
        self._capture: cv2.VideoCapture | None = None
        shortfall = f"only {len(stamps)} of its {stated} frames can be decoded"
        if not stamps or len(stamps) < 0.97 * stated - 2:
            raise InputError(f"truncated or damaged: {shortfall}")
        if len(stamps) < stated:
            log.warning("%s: %s", path, shortfall)
        self.shapes = [shape] * len(stamps)
        unique = len(set(stamps)) == len(stamps)
        self._page_at = {stamp: page for page, stamp in enumerate(stamps) if unique}

    def _rewind(self) -> cv2.VideoCapture:
        # An absolute path cannot be taken for one of FFmpeg's protocols.
        capture = cv2.VideoCapture(str(self.path.absolute()), cv2.CAP_FFMPEG)
        if not capture.isOpened():
            raise InputError("truncated, or not a video that OpenCV can decode")
        self._capture, self._page = capture, -1
        return capture

    def read(self, page: int) -> np.ndarray:
        capture = self._capture or self._rewind()
        if not 0 <= page - self._page <= self.NEAR_FRAMES and self._page_at:
            capture.set(cv2.CAP_PROP_POS_FRAMES, page)
            stamp = capture.get(cv2.CAP_PROP_POS_MSEC) if capture.grab() else -1
            self._page = self._page_at.get(stamp, len(self.shapes))
        if self._page > page:
            capture = self._rewind()
        while self._page < page and capture.grab():
            self._page += 1
        decoded, frame = capture.retrieve()
        if not decoded or self._page != page:
            raise InputError("the frame cannot be decoded")
        return frame
