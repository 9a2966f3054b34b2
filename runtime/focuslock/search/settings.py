"""The options of one run, checked before anything moves."""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from focuslock.errors import InputError, check_number
from focuslock.frames import as_roi
from focuslock.inference import DefocusModel
from focuslock.motion.travel import Travel as Travel
from focuslock.search.result import Step


@dataclass(frozen=True)
class Prior:
    """Where focus is expected, give or take `sigma`. It steers a search, but is never evidence."""

    position: float
    sigma: float
    blur_per_unit: float | None = None

    def __post_init__(self) -> None:
        check_number("the prior's position", self.position, above=-math.inf)
        check_number("the prior's sigma", self.sigma)
        if self.blur_per_unit is not None:
            check_number("the prior's blur_per_unit", self.blur_per_unit)


@dataclass(frozen=True)
class Settings:
    """See `autofocus`."""

    tolerance: float | None = None
    backlash: float = 0
    roi: Sequence[int] | None = None
    window: Sequence[float] | None = None
    cancel: threading.Event | None = None
    model: DefocusModel | None = None
    prior: Prior | None = None
    max_frames: int | None = None
    timeout_s: float | None = None
    on_step: Callable[[Step], object] | None = None

    def __post_init__(self) -> None:
        for name in ("tolerance", "max_frames", "timeout_s"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name))
        if self.backlash != 0:
            check_number("backlash", self.backlash)
        if self.roi is not None:
            as_roi(self.roi)
        if self.model is not None and not hasattr(self.model, "defocus"):
            raise InputError(f"model must come from load_defocus_model(), not be {self.model!r}")
