"""Keeping a rig in focus, unattended.

`Client` needs only the standard library. The other names load on first use, so that it stays so.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from focuslock.service.client import Client

if TYPE_CHECKING:
    from focuslock.service.server import listening
    from focuslock.service.supervisor import Supervisor

__all__ = ["Client", "Supervisor", "listening"]
_HOMES = {"Supervisor": "supervisor", "listening": "server"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
