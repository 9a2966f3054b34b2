"""Where focus is expected."""

import math
from dataclasses import dataclass

from focuslock.errors import check_number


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
