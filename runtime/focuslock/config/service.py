"""The [service] table of rig.toml: when the service may move the lens, and what forbids it."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from focuslock.config.devices import DeviceTable, Name
from focuslock.config.tables import Count, FilePath, Flag, NonNegative, Number, Positive, Table


class InterlockConfig(DeviceTable):
    """A file that must hold `allow`, or a class of the user's with `allows_move()`."""

    keys = {"file": ("path", "allow")}  # noqa: RUF012
    needs = {"file": "path"}  # noqa: RUF012

    path: FilePath | None = None
    allow: Name = "1"


class ServiceConfig(Table):
    """Left out, `at_start`, `on_drift` and `retry` are on with one camera and off with two."""

    at_start: Flag | None = None
    on_drift: Flag | None = None
    retry: Flag | None = None
    drift_c: Positive | None = None
    every_s: Annotated[Number, Field(ge=1)] | None = None
    min_interval_s: NonNegative = 20.0
    poll_s: Annotated[Number, Field(ge=0.01, le=10)] = 1.0
    share_camera: Flag = False
    tracking: Flag = False
    tracking_loss: Annotated[Number, Field(ge=0.05, lt=1)] = 0.25
    tracking_s: Positive = 3.0
    units_per_c: Number | None = None
    compensate: Flag = False
    dead_band: Positive | None = None
    max_correction: Positive | None = None
    history: Annotated[Count, Field(le=10_000)] = 200
    interlock: InterlockConfig | None = None

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.tracking and self.share_camera:
            raise ValueError("tracking: it watches the camera, so it cannot go with share_camera")
        if self.dead_band and self.max_correction and self.dead_band >= self.max_correction:
            raise ValueError("dead_band: it must be below max_correction")
        return self
