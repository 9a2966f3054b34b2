"""The schema of rig.toml. Checking it touches no device."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PrivateAttr, field_validator, model_validator

from focuslock.config.devices import AxisConfig, CameraConfig, Command, TemperatureConfig
from focuslock.config.service import ServiceConfig
from focuslock.config.tables import Count, NonNegative, Number, Positive, Table, Text, Whole
from focuslock.errors import InputError
from focuslock.geometry import Geometry
from focuslock_bridge import CONTROLLERS

VERSION = 1

type Vector = tuple[Number, Number, Number]
Commands = Annotated[
    tuple[Command, ...],
    Field(min_length=1),
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]


class FocusConfig(Table):
    strategy: Text = "predictive"
    max_frames: Annotated[Count, Field(ge=3)] | None = None
    timeout_s: Positive | None = None

    @field_validator("strategy")
    @classmethod
    def _known_strategy(cls, strategy: str) -> str:
        from focuslock.search import STRATEGIES

        if strategy not in STRATEGIES:
            raise ValueError(f"{strategy!r} is unknown; use one of {', '.join(STRATEGIES)}")
        return strategy


class ModelConfig(Table):
    path: Text
    backend: Literal["auto", "rknn", "onnx"] = "auto"
    cores: Text = "auto"


class ChartConfig(Table):
    """A built-in chart, seen through a mirror, and the step from its focus to the scene's."""

    switch_in: Commands
    switch_out: Commands
    settle_s: Annotated[NonNegative, Field(le=60)] = 0.5
    offset: Number = 0.0
    focal_length_mm: Positive | None = None
    um_per_unit: Number | None = None
    subject_distance_m: Positive | None = None

    @model_validator(mode="after")
    def _lens_is_described(self) -> Self:
        if self.um_per_unit == 0:
            raise ValueError("um_per_unit: it cannot be 0")
        self.scene_offset(None)
        return self

    def scene_offset(self, subject_distance_m: float | None) -> float:
        """Return `offset`, which leads to infinity focus, plus the thin-lens term f² / (u - f)."""
        distance_m = self.subject_distance_m if subject_distance_m is None else subject_distance_m
        if distance_m is None or distance_m == math.inf:
            return self.offset
        if self.focal_length_mm is None or self.um_per_unit is None:
            raise InputError(
                "subject_distance_m: it needs focal_length_mm and um_per_unit in [chart]"
            )
        beyond_focus_mm = distance_m * 1000 - self.focal_length_mm
        if not beyond_focus_mm > 0:
            raise InputError(f"subject_distance_m: {distance_m:g} is not beyond the focal length")
        return self.offset + self.focal_length_mm**2 / beyond_focus_mm * 1000 / self.um_per_unit


class ObliqueConfig(Table):
    camera: CameraConfig
    axis: AxisConfig


class GeometryConfig(Table):
    horizontal_position: Number
    oblique_position: Number
    radius_um: Positive
    horizontal_direction: Vector | None = None
    oblique_direction: Vector | None = None
    radius_direction: Vector | None = None
    horizontal_um_per_unit: Positive | None = None
    oblique_um_per_unit: Positive | None = None
    um_per_pixel: Positive | None = None

    @model_validator(mode="after")
    def _is_a_geometry(self) -> Self:
        Geometry(**self.model_dump(exclude_none=True))
        return self


class SimConfig(Table):
    """What `driver = "sim"` simulates. With [oblique], it is the micro-assembly rig."""

    seed: Annotated[Whole, Field(ge=0)] = 0
    lens: Text = "wide"
    scene: Text = "chart"
    start: Number | None = None
    focus: Number | None = None
    radius_um: Positive | None = None
    controller: Text | None = None

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        from focuslock.sim import LENSES, SCENES

        for key, names in (("lens", LENSES), ("scene", SCENES), ("controller", CONTROLLERS)):
            if getattr(self, key) not in (None, *names):
                raise ValueError(f"{key}: use one of {', '.join(names)}")
        return self


class RigConfig(Table):
    """On a two-camera rig, `camera` and `axis` are the horizontal pair."""

    version: Count = VERSION
    name: Text = "rig"
    camera: CameraConfig
    axis: AxisConfig
    focus: FocusConfig = FocusConfig()
    model: ModelConfig | None = None
    chart: ChartConfig | None = None
    temperature: TemperatureConfig | None = None
    oblique: ObliqueConfig | None = None
    geometry: GeometryConfig | None = None
    service: ServiceConfig = ServiceConfig()
    sim: SimConfig | None = None

    _path: Path = PrivateAttr(Path("rig.toml"))

    @property
    def path(self) -> Path:
        """The file that this was read from."""
        return self._path

    @property
    def cameras(self) -> tuple[CameraConfig, ...]:
        return (self.camera, self.oblique.camera) if self.oblique else (self.camera,)

    @property
    def axes(self) -> tuple[AxisConfig, ...]:
        return (self.axis, self.oblique.axis) if self.oblique else (self.axis,)

    @property
    def simulated(self) -> bool:
        devices = (*self.cameras, *self.axes, self.temperature)
        return any(device and device.driver == "sim" for device in devices)

    def check_subject(self, roi: object, radius_um: object, distance_m: float | None) -> None:
        """Refuse those of a run's options that this kind of rig cannot use."""
        if distance_m is not None and self.chart is None:
            raise InputError("a subject distance needs a [chart]; without one, the scene is seen")
        if self.oblique and roi is not None:
            raise InputError("a two-camera rig finds the sphere itself, and takes no roi")
        if not self.oblique and radius_um is not None:
            raise InputError("a sphere's radius is for two-camera rigs, and this one has one")
        if self.chart:
            self.chart.scene_offset(distance_m)

    def pair_geometry(self) -> Geometry:
        """Return [geometry], with each axis's micrometres per unit filled in from its units."""
        if self.geometry is None:
            raise InputError(f"{self.path}: geometry: missing; record it with focuslock calibrate")
        sizes = {f"{name}_um_per_unit": size for name, size in self._unit_sizes_um().items()}
        given: dict[str, Any] = {**sizes, **self.geometry.model_dump(exclude_none=True)}
        return Geometry(**given)

    def _unit_sizes_um(self) -> dict[str, float]:
        sizes = zip(("horizontal", "oblique"), (a.um_per_unit for a in self.axes), strict=False)
        return {name: size for name, size in sizes if size}

    @model_validator(mode="after")
    def _tables_agree(self) -> Self:
        for conflict in self._conflicts():
            raise ValueError(conflict)
        return self

    def _conflicts(self) -> Iterator[str]:
        controller = self.sim and self.sim.controller if self.axis.driver == "sim" else None
        controller = controller or self.axis.driver
        if self.sim and not self.simulated:
            yield 'sim: no device has driver = "sim"; remove the table'
        if self.chart and controller == "sim":
            yield "chart: its commands need a controller; set one in [sim]"
        probed = self.temperature and self.temperature.driver == "controller"
        if probed and controller not in ("marlin", "moonlite"):
            yield "temperature.driver: only marlin and moonlite controllers have a probe"
        for key in ("on_drift", "drift_c", "compensate"):
            if getattr(self.service, key) and not self.temperature:
                yield f"service.{key}: it needs a sensor, in [temperature]"
        if self.oblique is None:
            if self.geometry:
                yield "geometry: it needs a second camera, in [oblique.camera] and [oblique.axis]"
            return
        for key in ("chart", "model"):
            if getattr(self, key):
                yield f"{key}: it is for one-camera rigs; remove it or [oblique]"
        if self.service.compensate:
            yield "service.compensate: it is for one-camera rigs; remove it"
        if self.camera.roi or self.oblique.camera.roi:
            yield "camera.roi: a two-camera rig finds the sphere in the whole frame; remove it"
        for key in self.focus.model_fields_set - {"strategy"}:
            yield f"focus.{key}: it is for one-camera rigs; remove it"
        for name in ("horizontal", "oblique"):
            key = f"{name}_um_per_unit"
            if self.geometry and not (getattr(self.geometry, key) or name in self._unit_sizes_um()):
                yield f"geometry.{key}: missing, and that axis's units are not a length"
        first, second = self.axes
        if first.port and second.port and Path(first.port).resolve() == Path(second.port).resolve():
            for key in ("driver", "baud", "dtr"):
                if getattr(first, key) != getattr(second, key):
                    yield f"oblique.axis.{key}: it must equal axis.{key}, as they share a port"
            if first.motor == second.motor:
                yield f"oblique.axis.channel: both axes are motor {first.motor} of one controller"
