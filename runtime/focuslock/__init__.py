"""Drive a lens to best focus in few frames, prove that it got there, and say so when it did not.

The public names load on first use, so that the command line starts without NumPy or OpenCV.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from focuslock.devices import Axis, Camera
    from focuslock.errors import FrameError, InputError
    from focuslock.focusing import FocusResult, PairResult, autofocus, focus_pair
    from focuslock.geometry import Geometry
    from focuslock.inference import load_defocus_model
    from focuslock.measures import sharpness
    from focuslock.search import Check, Prior, Reason, Search, Traits

__all__ = [
    "Axis",
    "Camera",
    "Check",
    "FocusResult",
    "FrameError",
    "Geometry",
    "InputError",
    "PairResult",
    "Prior",
    "Reason",
    "Search",
    "Traits",
    "autofocus",
    "focus_pair",
    "load_defocus_model",
    "sharpness",
]
_HOMES = ("errors", "geometry", "devices", "inference", "measures", "search", "focusing")


def __getattr__(name: str) -> Any:
    for home in _HOMES if name in __all__ else ():
        if found := getattr(import_module(f"{__name__}.{home}"), name, None):
            globals()[name] = found
            return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
