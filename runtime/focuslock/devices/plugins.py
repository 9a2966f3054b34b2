"""A user's own camera, axis or thermometer, named in rig.toml by its import path."""

import inspect
import sys
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from importlib import import_module
from pathlib import Path
from typing import Any

from focuslock.errors import InputError


def open_plugin(
    driver: str, options: Mapping[str, Any], folder: Path, members: Sequence[str], stack: ExitStack
) -> Any:
    """Call the `module:Class` named by `driver` with `options`. The module may lie in `folder`."""
    module_name, _, name = driver.partition(":")
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    try:
        factory = getattr(import_module(module_name), name)
        inspect.signature(factory).bind(**options)
    except (ImportError, AttributeError, SyntaxError, TypeError) as error:
        raise InputError(f"cannot use the driver {driver}: {error}") from error
    device = factory(**options)
    if isinstance(device, AbstractContextManager):
        device = stack.enter_context(device)
    elif hasattr(device, "close"):
        stack.callback(device.close)
    if missing := [member for member in members if not hasattr(device, member)]:
        raise InputError(f"the driver {driver} lacks {', '.join(missing)}")
    return device
