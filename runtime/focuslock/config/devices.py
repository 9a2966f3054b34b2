"""The tables of rig.toml that name a device: [camera], [axis] and [temperature]."""

import math
import re
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from focuslock.config.tables import (
    Count,
    FilePath,
    Flag,
    NonNegative,
    Number,
    Positive,
    Range,
    Table,
    Text,
    Whole,
)
from focuslock.devices.pixel_formats import fourcc_of
from focuslock.frames import as_roi
from focuslock_bridge import DRIVERS
from focuslock_bridge.travel import check_travel

IMPORT_PATH = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)*:[^\W\d]\w*")
PLUGIN = "module:Class"
UNIT_SIZES = {
    "mm": {"mm": 1.0, "um": 1e-3, "µm": 1e-3, "μm": 1e-3},
    "rad": {"rad": 1.0, "deg": math.pi / 180},
    "steps": {"steps": 1.0},
}

Box = Annotated[tuple[Whole, Whole, Whole, Whole], AfterValidator(as_roi)]
Name = Annotated[Text, BeforeValidator(lambda value: str(value) if type(value) is int else value)]
Command = Annotated[Text, Field(pattern=r"^[ -~]+$", max_length=70)]


class DeviceTable(Table):
    """`keys` lists, for each driver, those it takes of the keys that not all drivers take."""

    keys: ClassVar[dict[str, tuple[str, ...]]]
    needs: ClassVar[dict[str, str]] = {}

    driver: Text
    options: dict[str, Any] = Field(default_factory=dict)

    @property
    def is_plugin(self) -> bool:
        return self.driver not in self.keys

    @field_validator("driver")
    @classmethod
    def _known_driver(cls, driver: str) -> str:
        if IMPORT_PATH.fullmatch(driver):
            return driver
        if (name := driver.strip().lower()) not in cls.keys:
            choices = ", ".join(cls.keys)
            raise ValueError(f'{driver!r} is unknown; use one of {choices}, or "{PLUGIN}"')
        return name

    @model_validator(mode="after")
    def _keys_suit_the_driver(self) -> Self:
        particular = {"options"}.union(*self.keys.values())
        allowed = self.keys.get(self.driver, ("options",))
        if stray := sorted(self.model_fields_set & particular - set(allowed)):
            fix = "move it into options" if self.is_plugin else "remove it"
            raise ValueError(f"{stray[0]}: the {self.driver} driver has no such setting; {fix}")
        if (needed := self.needs.get(self.driver)) and getattr(self, needed) is None:
            raise ValueError(f"{needed}: missing, and the {self.driver} driver needs it")
        return self


class CameraConfig(DeviceTable):
    keys = {  # noqa: RUF012
        "v4l2": ("device", "controls_device", "width", "height", "format", "latency_s"),
        "genicam": ("producer", "serial", "format", "sensor_roi"),
        "sim": (),
    }
    needs = {"v4l2": "device", "genicam": "producer"}  # noqa: RUF012

    roi: Box | None = None
    device: Name | None = None
    controls_device: Text | None = None
    width: Count | None = None
    height: Count | None = None
    format: Text | None = None
    latency_s: Annotated[NonNegative, Field(le=5)] | None = None
    producer: FilePath | None = None
    serial: Name | None = None
    sensor_roi: Box | None = None

    @model_validator(mode="after")
    def _picture_is_possible(self) -> Self:
        if (self.width is None) != (self.height is None):
            raise ValueError(f"{'height' if self.width else 'width'}: missing; give both sides")
        size = self.sensor_roi[2:] if self.sensor_roi else (self.width, self.height)
        if self.roi and size[0] and size[1]:
            x, y, width, height = self.roi
            if x + width > size[0] or y + height > size[1]:
                raise ValueError(f"roi: it reaches outside the {size[0]}x{size[1]} frame")
        if self.driver == "v4l2" and self.format:
            fourcc_of(self.format)
        return self


_SERIAL = ("port", "baud", "dtr", "channel", "scale", "step", "unknown_position")


class AxisConfig(DeviceTable):
    keys = {  # noqa: RUF012
        "grbl": (*_SERIAL, "speed", "home_command"),
        "marlin": (*_SERIAL, "speed", "home_command"),
        "moonlite": (*_SERIAL, "speed"),
        "simplefoc": (*_SERIAL, "home_command"),
        "sim": (),
    }
    needs = dict.fromkeys(DRIVERS, "port")

    limits: Range
    window: Range | None = None
    units: Text | None = None
    tolerance: Positive | None = None
    backlash: NonNegative = 0.0
    settle_s: Annotated[NonNegative, Field(le=10)] = 0.0
    port: Text | None = None
    baud: Annotated[Whole, Field(ge=300, le=12_000_000)] | None = None
    dtr: Flag = True
    channel: Name | None = None
    scale: Number | None = None
    speed: Positive | None = None
    step: Positive | None = None
    unknown_position: Literal["refuse", "home", "trust"] = "refuse"
    home_command: Command | None = None

    @property
    def allowed(self) -> tuple[float, float]:
        """The range that a focus run may use."""
        return self.window or self.limits

    @property
    def motor(self) -> str:
        return (self.channel or DRIVERS[self.driver].channels[0]).upper()

    @property
    def controller_per_unit(self) -> float:
        """`scale`, or else what `units` implies."""
        native = DRIVERS[self.driver].unit
        size = UNIT_SIZES[native].get(self.units or native) if self.scale is None else self.scale
        if not size:
            raise ValueError(
                f"scale: give the {native} of the controller in one unit of "
                f"{self.units or 'the axis'}, and not 0"
            )
        return size

    @property
    def um_per_unit(self) -> float | None:
        """None where the units are not known to be a length."""
        if size_mm := UNIT_SIZES["mm"].get(self.units or ""):
            return size_mm * 1000
        if self.driver in DRIVERS and DRIVERS[self.driver].unit == "mm":
            return abs(self.controller_per_unit) * 1000
        return 1.0 if self.driver == "sim" else None

    @model_validator(mode="after")
    def _travel_is_possible(self) -> Self:
        (low, high), (first, last) = self.limits, self.allowed
        if first < low or last > high:
            raise ValueError(f"window: it must lie inside the limits {list(self.limits)}")
        for key in ("tolerance", "backlash", "step"):
            if (getattr(self, key) or 0) >= (last - first) / 2:
                raise ValueError(f"{key}: it is over half the travel; is it in the axis's units?")
        if kind := DRIVERS.get(self.driver):
            check_travel(kind, self.motor, self.limits, self.controller_per_unit)
            if self.unknown_position == "home" and not kind.can_home:
                raise ValueError(f'unknown_position: {self.driver} cannot home; use "trust"')
        return self


class TemperatureConfig(DeviceTable):
    keys = {  # noqa: RUF012
        "hwmon": ("name", "device", "channel"),
        "iio": ("name", "device", "channel"),
        "w1": ("name", "device"),
        "controller": (),
        "sim": (),
    }

    name: Text | None = None
    device: FilePath | None = None
    channel: Annotated[str, Field(pattern=r"^\w+$")] | None = None

    @model_validator(mode="after")
    def _sensor_is_named(self) -> Self:
        if self.driver in ("hwmon", "iio") and not (self.name or self.device):
            raise ValueError("name: missing; give the name of the sensor on the lens, such as lm75")
        return self
