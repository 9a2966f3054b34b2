"""Errors that a user can mend. Device faults are plain `OSError`s."""

import math
from numbers import Real


class InputError(ValueError):
    """An option, file or image that cannot be used. The message is one line and names the cause."""


class FrameError(InputError):
    """A frame that is empty, not finite, of an unknown layout, or unlike the one before."""


def check_number(name: str, value: object, above: float = 0.0) -> None:
    if not isinstance(value, Real) or not above < float(value) < math.inf:
        bound = f" above {above:g}" if math.isfinite(above) else ""
        raise InputError(f"{name} must be a finite number{bound}, not {value!r}")
