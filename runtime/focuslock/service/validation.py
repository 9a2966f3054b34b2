"""Checking what a caller asks for, before it is queued."""

import math
from typing import Any

from pydantic import ValidationError

from focuslock.config import RigConfig
from focuslock.config.tables import Table
from focuslock.errors import InputError
from focuslock.frames import as_roi
from focuslock.service.state import Target


def checked[Kind: Table](kind: type[Kind], fields: dict[str, Any]) -> Kind:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"]))
        raise InputError(f"{key!r:.60}: {fault['msg'].removeprefix('Value error, ')}") from None


def checked_target(config: RigConfig, options: dict[str, Any]) -> Target:
    if options["roi"] is not None:
        options = options | {"roi": as_roi(options["roi"])}
    if options["subject_distance_m"] == math.inf:  # JSON cannot store it
        options = options | {"subject_distance_m": 1e12}
    target = checked(Target, options)
    config.check_subject(target.roi, target.radius_um, target.subject_distance_m)
    return target
