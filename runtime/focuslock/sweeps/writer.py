"""Recording a sweep. At every moment the folder is a sweep that `open_sweep` can read."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from focuslock.atomic import write_atomically
from focuslock.errors import InputError
from focuslock.sweeps import metadata, table


class SweepWriter:
    """Refuses a `folder` that holds anything, and creates it only for the first frame."""

    def __init__(self, folder: Path, planned_frames: int, details: Mapping[str, Any]) -> None:
        self.folder, self.frames = folder, 0
        self._digits = max(len(str(planned_frames - 1)), 3)
        self._metadata = {
            "format": metadata.FORMAT,
            "version": metadata.VERSION,
            "recorded": datetime.now(UTC).isoformat(timespec="seconds"),
            "planned_frames": planned_frames,
            **details,
        }
        with self._writing():
            if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
                raise InputError(f"{folder} exists and is never overwritten: name a new folder")

    def add(self, frame: np.ndarray, position: float, temperature_c: float | None) -> None:
        """Store `frame` without loss: integers as PNG, anything else as float TIFF."""
        whole = frame.dtype in (np.uint8, np.uint16)
        name = f"{self.frames:0{self._digits}}.{'png' if whole else 'tif'}"
        _, data = cv2.imencode(name, frame if whole else frame.astype(np.float32))
        temperature = "" if temperature_c is None else f"{temperature_c:.2f}"
        with self._writing():
            if not self.frames:
                self._begin()
            write_atomically(self.folder / name, data.tobytes())
            with (self.folder / table.NAME).open("a", encoding="utf-8") as rows:
                rows.write(f"{name},{position:.12g},{temperature}\n")
        self.frames += 1

    def _begin(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / table.NAME).open("x", encoding="utf-8") as rows:
            rows.write("file,position,temperature_c\n")
        write_atomically(self.folder / metadata.NAME, json.dumps(self._metadata, indent=1).encode())

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"cannot write to {self.folder}: {error.strerror}") from error
