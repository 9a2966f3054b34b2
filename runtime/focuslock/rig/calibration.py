"""What `focuslock calibrate` measured, stored beside rig.toml, and how a rig uses it.

Nothing in it is evidence of focus: it only says where to look first, and how to move and wait.
"""

import json
import logging
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, ValidationError

from focuslock.atomic import write_atomically
from focuslock.config.devices import Box
from focuslock.config.rig import GeometryConfig, RigConfig
from focuslock.config.tables import Count, Flag, NonNegative, Number, Positive, Table, Text, Whole
from focuslock.errors import InputError
from focuslock.search import Prior, Traits

VERSION = 2
PRIOR_DEPTHS = 10  # a narrower prior costs a frame more whenever the subject has moved
# The settings that give a measured number its meaning.
AXIS_KEYS = ("driver", "channel", "units", "scale", "limits")
CAMERA_KEYS = ("driver", "width", "height")

log = logging.getLogger(__name__)


class AxisCalibration(Table):
    """One camera and its axis. Distances are in axis units, and `best_focus` is read going up."""

    best_focus: Number
    depth_of_field: Positive
    blur_per_unit: Positive
    backlash: NonNegative
    settle_s: Annotated[NonNegative, Field(le=10)]
    stale_frames: Annotated[Whole, Field(ge=0, le=100)]
    suggested_roi: Box | None = None
    clipped: Flag = False
    scatter: NonNegative = 0.0

    @property
    def traits(self) -> Traits:
        """They hold no run-up, because the rig's Drive takes up the measured backlash."""
        return Traits(late_frames=self.stale_frames, scatter=self.scatter)

    def prior(self, known: Prior | None = None) -> Prior:
        """A caller's own prior is newer than this one, and only gains the blur per unit."""
        lens_position = self.best_focus - self.backlash / 2
        known = known or Prior(lens_position, PRIOR_DEPTHS * self.depth_of_field)
        return replace(known, blur_per_unit=known.blur_per_unit or self.blur_per_unit)


class ReferencePair(Table):
    """Where both axes focus on one sphere."""

    horizontal_position: Number
    oblique_position: Number
    radius_um: Positive


class Calibration(Table):
    """`settings` are those of rig.toml that the figures depend on, as they were then."""

    version: Count = VERSION
    measured: Text
    temperature_c: Number | None = None
    axes: Annotated[tuple[AxisCalibration, ...], Field(min_length=1, max_length=2)]
    reference: ReferencePair | None = None
    settings: dict[str, Any]

    def applied_to(self, config: RigConfig) -> RigConfig:
        """Return `config` with the reference pair in its [geometry]."""
        if self.reference is None:
            return config
        stated = config.geometry.model_dump() if config.geometry else {}
        geometry = GeometryConfig(**stated | self.reference.model_dump())
        return config.model_copy(update={"geometry": geometry})


def settings_of(config: RigConfig) -> dict[str, Any]:
    parts: list[tuple[str, Table, tuple[str, ...]]]
    parts = [("axis", config.axis, AXIS_KEYS), ("camera", config.camera, CAMERA_KEYS)]
    if config.oblique:
        parts += [
            ("oblique.axis", config.oblique.axis, AXIS_KEYS),
            ("oblique.camera", config.oblique.camera, CAMERA_KEYS),
        ]
    if config.geometry:
        parts.append(("geometry", config.geometry, tuple(ReferencePair.model_fields)))
    settings = {
        f"{name}.{key}": value
        for name, table, keys in parts
        for key, value in table.model_dump(mode="json", include=set(keys)).items()
    }
    return settings | {"chart": config.chart is not None}


def calibration_path(config: RigConfig) -> Path | None:
    """Return `NAME.calibration.json` beside the config's file; None if it came from no file."""
    return config.path.with_suffix(".calibration.json") if config.path.is_absolute() else None


def save_calibration(path: Path, calibration: Calibration) -> None:
    try:
        write_atomically(path, calibration.model_dump_json(indent=2).encode() + b"\n")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def load_calibration(config: RigConfig) -> Calibration | None:
    """Return None where there is none, or where rig.toml has since changed its meaning."""
    path = calibration_path(config)
    if path is None or not path.exists():
        return None
    calibration, now = _read(path), settings_of(config)
    for key in sorted(now.keys() | calibration.settings.keys()):
        if now.get(key) != calibration.settings.get(key):
            log.warning("ignoring %s, as %s has changed: run focuslock calibrate", path, key)
            return None
    return calibration


def _read(path: Path) -> Calibration:
    try:
        document = json.loads(path.read_bytes())
        version = document.get("version") if isinstance(document, dict) else None
        if not (isinstance(version, int) and version > VERSION):
            return Calibration.model_validate(document)
        cause = f"version {version} is newer than this focuslock reads ({VERSION})"
    except ValidationError as error:
        fault = error.errors()[0]
        cause = f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or f"not JSON ({error})"
    raise InputError(f"{path}: {cause}; run focuslock calibrate again, or delete the file")
