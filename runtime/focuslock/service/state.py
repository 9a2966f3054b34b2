"""What outlives the process: the last confirmed lock, what locks have taught, and recent runs."""

import fcntl
import json
import logging
import os
from collections import deque
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, ValidationError

from focuslock.atomic import write_atomically
from focuslock.config.devices import Box
from focuslock.config.tables import Count, Flag, Number, Positive, Table, Whole
from focuslock.errors import InputError
from focuslock.search import Traits
from focuslock.service.thermal import Point, Temperatures

MAX_BYTES = 4_000_000

log = logging.getLogger(__name__)


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


class Target(Table):
    """What to focus on. What is left out comes from the config."""

    roi: Box | None = None
    radius_um: Positive | None = None
    subject_distance_m: Positive | None = None


class Lock(Table):
    """`positions` are the lenses'. `focus` is the first of them, or the chart's on such a rig.

    `traits` and `approaches` have an entry for each axis, except in a file of version 1. An
    approach lets a Drive arrive as the lock did. `calibration` is the time of the one then in use.
    """

    time: str
    target: Target
    positions: Annotated[tuple[Number, ...], Field(min_length=1, max_length=2)]
    focus: Number
    depth_of_field: Positive
    blur_per_unit: Positive | None
    temperatures_c: Temperatures | None
    series: Whole
    traits: tuple[Traits, ...] = ()
    approaches: tuple[tuple[()] | Annotated[tuple[Number, ...], Field(min_length=2)], ...] = ()
    calibration: str | None = None


class Failure(Table):
    time: str
    reason: str
    failed_check: str | None = None
    message: str


class Stored(Table):
    """The default of `version` is the newest that is read, and the one that is written."""

    version: Count = 1


class State(Stored):
    """`settings` are those of rig.toml that give a position its meaning."""

    version: Count = 2
    settings: dict[str, Any]
    lock: Lock | None = None
    points: tuple[Point, ...] = ()
    failure: Failure | None = None


class Run(Stored):
    """`result` is the search's own account, and is None where a fault cut that short."""

    version: Count = 2
    run: Count
    trigger: str
    time: str
    duration_s: Number
    temperature_c: Number | None
    target: Target
    locked: Flag
    reason: str
    failed_check: str | None = None
    message: str
    position: Number | tuple[Number | None, ...] | None = None
    frames: Whole = 0
    result: dict[str, Any] | None = None

    @property
    def positions(self) -> list[float]:
        each = self.position if isinstance(self.position, tuple) else [self.position]
        return [position for position in each if position is not None]


class StateStore:
    """One service's folder. A full or failing disk is noted in `fault`, and stops nothing."""

    def __init__(self, folder: Path, most_runs: int) -> None:
        self.folder, self._most_runs = folder, most_runs
        self.fault: str | None = None
        try:
            (folder / "runs").mkdir(parents=True, exist_ok=True)
            self._claim = os.open(folder, os.O_RDONLY)
        except OSError as error:
            raise InputError(f"cannot keep state in {folder}: {error.strerror}") from error
        try:
            fcntl.flock(self._claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise InputError(f"another service keeps its state in {folder}") from None
        if os.access(folder, os.W_OK):
            for unfinished in (*folder.glob(".*.partial"), *folder.glob("runs/.*.partial")):
                unfinished.unlink()
        names = (path.stem for path in folder.glob("runs/*.json"))
        self.numbers = deque(sorted(int(name) for name in names if name.isdecimal()))
        self._in_the_way: set[Path] = set()

    def close(self) -> None:
        os.close(self._claim)

    @property
    def next_number(self) -> int:
        return self.numbers[-1] + 1 if self.numbers else 1

    def load_state(self, settings: dict[str, Any]) -> State:
        state = self.load("state.json", State)
        if state and state.settings != settings:
            self._set_aside(self.folder / "state.json", "rig.toml now describes another rig")
            state = None
        return State(**state.model_dump(exclude={"version"})) if state else State(settings=settings)

    def add_run(self, run: Run) -> None:
        self.save(_run_name(run.run), run)
        self.numbers.append(run.run)
        while len(self.numbers) > self._most_runs:
            try:
                (self.folder / _run_name(self.numbers.popleft())).unlink(missing_ok=True)
            except OSError as error:
                self._note_fault(error)

    def run(self, number: int) -> Run | None:
        return self.load(_run_name(number), Run)

    def save(self, name: str, stored: Stored) -> None:
        try:
            if (path := self.folder / name) in self._in_the_way:
                raise OSError(f"{name} is damaged, and could not be set aside")
            write_atomically(path, stored.model_dump_json().encode() + b"\n")
            self.fault = None
        except OSError as error:
            self._note_fault(error)

    def load[Kind: Stored](self, name: str, kind: type[Kind]) -> Kind | None:
        path, newest = self.folder / name, kind.model_fields["version"].default
        try:
            with path.open("rb") as file:
                document = json.loads(file.read(MAX_BYTES))
            version = document.get("version") if isinstance(document, dict) else None
            if not (isinstance(version, int) and version > newest):
                return kind.model_validate(document)
            cause = f"its version, {version}, is newer than this focuslock reads ({newest})"
        except FileNotFoundError:
            return None
        except ValidationError as error:
            fault = error.errors()[0]
            cause = f"it is damaged ({'.'.join(map(str, fault['loc']))}: {fault['msg']})"
        except (OSError, ValueError, RecursionError) as error:
            cause = f"it cannot be read ({error})"
        self._set_aside(path, cause)
        return None

    def _set_aside(self, path: Path, cause: str) -> None:
        names = (path.with_name(f"{path.name}.aside-{number}") for number in count(1))
        aside = next(name for name in names if not name.exists())
        try:
            path.rename(aside)
            log.warning("set %s aside as %s, since %s", path, aside.name, cause)
        except OSError as error:
            self._in_the_way.add(path)
            self._note_fault(error)

    def _note_fault(self, error: OSError) -> None:
        if (fault := f"cannot write in {self.folder}: {error.strerror or error}") != self.fault:
            log.error("%s", fault)
        self.fault = fault


def _run_name(number: int) -> str:
    return f"runs/{number:08}.json"
