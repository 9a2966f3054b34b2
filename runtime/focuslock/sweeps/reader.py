"""The one reader of sweeps, as people store them."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from focuslock.errors import InputError
from focuslock.frames import to_grey
from focuslock.sweeps import metadata, table
from focuslock.sweeps.files import (
    SUFFIXES,
    TIFF_SUFFIXES,
    VIDEO_SUFFIXES,
    FrameFile,
    blame,
    check_count,
    open_file,
)
from focuslock.sweeps.names import in_order, positions_from_names, some, without_strays

# Aligned or hand-cropped frames differ by a few percent; more is another picture altogether.
LEAST_COMMON_SHARE = 0.8

log = logging.getLogger(__name__)


class Slot(NamedTuple):
    """Where one frame is stored."""

    position: float
    file: FrameFile
    page: int

    @property
    def name(self) -> str:
        return self.file.path.name + (f"[{self.page}]" if len(self.file.shapes) > 1 else "")


class Sweep:
    """Grey frames of one size, in ascending order of position, decoded only when asked for.

    Positions may repeat. `source` says where they came from: "positions.csv", "names" or "order".
    `metadata` is empty unless `focuslock sweep` recorded the frames.
    """

    def __init__(
        self, path: Path, slots: Sequence[Slot], source: str, metadata: Mapping[str, Any]
    ) -> None:
        self.path, self.source, self.metadata = path, source, metadata
        self._slots = sorted(slots, key=lambda slot: slot.position)
        self.positions = tuple(slot.position for slot in self._slots)
        self.names = tuple(slot.name for slot in self._slots)
        self.shape = _common_shape(self._slots)

    def __len__(self) -> int:
        return len(self._slots)

    def __iter__(self) -> Iterator[np.ndarray]:
        return map(self.frame, range(len(self)))

    def frame(self, index: int) -> np.ndarray:
        """Return uint8, uint16 or float32, with the values as stored."""
        slot = self._slots[index]
        with blame(slot.file.path.with_name(slot.name)):
            frame = slot.file.read(slot.page)
            height, width = self.shape
            top, left = (frame.shape[0] - height) // 2, (frame.shape[1] - width) // 2
            if min(top, left) < 0:
                raise InputError("the frame is smaller than its header said")
            return to_grey(frame[top : top + height, left : left + width])


def open_sweep(path: str | os.PathLike[str]) -> Sweep:
    """Open a folder of frames, its positions.csv, a multi-page TIFF or a video."""
    path = Path(path)
    with blame(path):
        path.stat()
        folder = path if path.is_dir() else path.parent
        listing = [entry.name for entry in os.scandir(folder) if entry.is_file()]
    with blame(folder / metadata.NAME):
        recorded = metadata.read_metadata(folder)
    media = [name for name in listing if name[0] != "." and Path(name).suffix.lower() in SUFFIXES]
    table_path = next((folder / name for name in listing if name.lower() == table.NAME), None)
    if path.suffix.lower() == ".csv" and path != folder:
        table_path = path
    elif path != folder:
        # A table beside a file that was named outright is its own only if nothing else is there.
        table_path, media = table_path if media == [path.name] else None, [path.name]
    entries = []
    if table_path:
        with blame(table_path):
            entries = table.read_table(table_path)
    if table_path and entries[0].file is not None:
        slots, source = _listed(table_path, entries, in_order(media)), table.NAME
    else:
        slots, source = _found(folder, in_order(media), by_name=not entries)
        if table_path:
            slots, source = _placed(table_path, slots, entries), table.NAME
    if table_path and len(slots) < (planned := recorded.get("planned_frames", 0)):
        log.warning("%s holds %d of the %d frames planned", folder, len(slots), planned)
    return Sweep(path, slots, source, recorded)


def _listed(table_path: Path, entries: list[table.Entry], media: list[str]) -> list[Slot]:
    """A multi-page file is listed once for each of its frames, in order."""
    by_case = {name.casefold(): table_path.parent / name for name in media}
    listed: dict[Path, list[table.Entry]] = {}
    for entry in entries:
        name = (entry.file or "").replace("\\", "/")
        path = table_path.parent / name
        with blame(f"{table_path}: line {entry.line}"):
            if not path.is_file():
                path = by_case.get(path.name.casefold(), path)
            if not path.is_file():
                raise InputError(f"there is no file {name!r}")
        listed.setdefault(path, []).append(entry)
    if unlisted := [name for name in media if table_path.parent / name not in listed]:
        log.warning("left out %s: not in %s", some(unlisted), table_path.name)
    slots = []
    for path, rows in listed.items():
        file = open_file(path)
        if len(rows) != len(file.shapes):
            raise InputError(
                f"{table_path}: line {rows[-1].line}: {path.name} is listed {len(rows)} time(s), "
                f"but holds {len(file.shapes)} frame(s)"
            )
        slots += [Slot(row.position, file, page) for page, row in enumerate(rows)]
    return slots


def _found(folder: Path, media: list[str], by_name: bool) -> tuple[list[Slot], str]:
    """Several still pictures are the sweep; failing that, the one file with many frames."""
    with blame(folder):
        check_count(len(media))
        if not media:
            raise InputError("no PNG, JPEG, BMP, TIFF or video files here")
    tiffs = {
        name: open_file(folder / name)
        for name in media
        if Path(name).suffix.lower() in TIFF_SUFFIXES
    }
    many = {name for name in media if Path(name).suffix.lower() in VIDEO_SUFFIXES}
    many |= {name for name, file in tiffs.items() if len(file.shapes) > 1}
    stills, stacks = [name for name in media if name not in many], in_order(list(many))
    whole = len(stills) <= len(stacks)
    if whole and len(stacks) > 1:
        raise InputError(f"{folder}: several sweeps are here ({some(stacks)}): name one")
    if left_out := stills if whole else stacks:
        log.warning("left out %s: reading %s", some(left_out), some(stacks if whole else stills))
    with blame(folder):
        names = stacks if whole else without_strays(stills)
        positions = positions_from_names(names) if by_name else None
    files = [tiffs.get(name) or open_file(folder / name) for name in names]
    pages = [(file, page) for file in files for page in range(len(file.shapes))]
    numbers = positions or map(float, range(len(pages)))
    slots = [Slot(number, *page) for number, page in zip(numbers, pages, strict=True)]
    return slots, "names" if positions else "order"


def _placed(table_path: Path, slots: list[Slot], entries: list[table.Entry]) -> list[Slot]:
    if len(entries) != len(slots):
        raise InputError(
            f"{table_path}: {len(entries)} positions for {len(slots)} frames: add a 'file' column"
        )
    return [slot._replace(position=row.position) for slot, row in zip(slots, entries, strict=True)]


def _common_shape(slots: Sequence[Slot]) -> tuple[int, int]:
    for slot in slots:
        if slot.file.dtype != slots[0].file.dtype:
            raise InputError(
                f"{slot.file.path} holds {slot.file.dtype} pixels, but {slots[0].name} holds "
                f"{slots[0].file.dtype}: their scores cannot be compared"
            )
    shapes = np.array([slot.file.shapes[slot.page] for slot in slots])
    least = shapes.min(axis=0)
    if (least < LEAST_COMMON_SHARE * shapes.max(axis=0)).any():
        usual = np.median(shapes, axis=0)
        odd = int(np.abs(shapes - usual).sum(axis=1).argmax())
        raise InputError(
            f"{slots[odd].file.path.with_name(slots[odd].name)} is {shapes[odd, 1]}x"
            f"{shapes[odd, 0]}, but the other frames are about {usual[1]:.0f}x{usual[0]:.0f}"
        )
    return int(least[0]), int(least[1])
