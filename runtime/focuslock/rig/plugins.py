"""A user's own camera, axis or thermometer, named in rig.toml by its import path."""

import inspect
import sys
from contextlib import AbstractContextManager, ExitStack
from importlib import import_module
from pathlib import Path
from typing import Any

from focuslock.devices import Axis
from focuslock.errors import InputError
from focuslock.rig.device_config import AxisConfig, DeviceTable
from focuslock_bridge.clock import WALL_CLOCK, Clock


def open_plugin(
    config: DeviceTable, folder: Path, members: tuple[str, ...], stack: ExitStack
) -> Any:
    """Call the named class or function with `options`. Its module may lie beside rig.toml."""
    module_name, _, name = config.driver.partition(":")
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    try:
        factory = getattr(import_module(module_name), name)
        inspect.signature(factory).bind(**config.options)
    except (ImportError, AttributeError, SyntaxError, TypeError) as error:
        raise InputError(f"cannot use the driver {config.driver}: {error}") from error
    device = factory(**config.options)
    if isinstance(device, AbstractContextManager):
        device = stack.enter_context(device)
    elif hasattr(device, "close"):
        stack.callback(device.close)
    if missing := [member for member in members if not hasattr(device, member)]:
        raise InputError(f"the driver {config.driver} lacks {', '.join(missing)}")
    return device


class LimitedAxis:
    """Holds an axis that knows nothing of rig.toml to its limits and settling time."""

    def __init__(self, axis: Axis, config: AxisConfig, clock: Clock = WALL_CLOCK) -> None:
        own = getattr(axis, "limits", config.limits)
        if config.limits[0] < own[0] or config.limits[1] > own[1]:
            raise InputError(
                f"axis.limits: {list(config.limits)} reach beyond {list(own)}, "
                f"the travel of {config.driver}"
            )
        self.limits, self._axis, self._settle_s = config.limits, axis, config.settle_s
        self._clock = clock
        for member in ("resolution", "stop", "home"):
            if hasattr(axis, member):
                setattr(self, member, getattr(axis, member))
        if hasattr(axis, "start_move") and hasattr(axis, "wait"):
            start_move, wait = axis.start_move, axis.wait
            self.start_move = lambda position: start_move(self._checked(position))
            self.wait = lambda: self._settle(wait())

    def position(self) -> float:
        return self._axis.position()

    def move_to(self, position: float) -> None:
        self._axis.move_to(self._checked(position))
        self._settle()

    def _checked(self, position: float) -> float:
        if not self.limits[0] <= position <= self.limits[1]:
            raise ValueError(f"position {position:g} is outside the limits {self.limits}")
        return position

    def _settle(self, _: object = None) -> None:
        self._clock.sleep(self._settle_s)
