"""The fixed geometry between two cameras: equations 6 to 8 of the micro-assembly paper."""

import math
from dataclasses import dataclass

from focuslock.errors import InputError

type Vector = tuple[float, float, float]


@dataclass(frozen=True)
class Geometry:
    """A reference pair: where both axes stood when both cameras focused on a ball of `radius_um`.

    The two axis directions are those in which positions grow. A larger ball's centre lies further
    along `radius_direction`. `um_per_pixel` is the oblique camera's scale at the ball.
    """

    horizontal_position: float
    oblique_position: float
    radius_um: float
    horizontal_direction: Vector = (1.0, 0.0, 0.0)
    oblique_direction: Vector = (1.0, 0.0, 1.0)
    radius_direction: Vector = (0.0, 0.0, 1.0)
    horizontal_um_per_unit: float = 1.0
    oblique_um_per_unit: float = 1.0
    um_per_pixel: float | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name.endswith("_direction"):
                if len(value) != 3 or not 0 < math.hypot(*value) < math.inf:
                    raise InputError(f"{name} must be three numbers, not all zero, not {value}")
            elif name.endswith("_position"):
                if not math.isfinite(value):
                    raise InputError(f"{name} must be a finite number, not {value}")
            elif value is not None and not 0 < value < math.inf:
                raise InputError(f"{name} must be above 0, not {value}")

    def oblique_prior(self, horizontal_position: float, radius_um: float) -> float:
        """Equation 8, whose vectors are projected onto the oblique camera's one axis."""
        moved_um = (horizontal_position - self.horizontal_position) * self.horizontal_um_per_unit
        along_um = moved_um * self._cosine(self.horizontal_direction)
        along_um += (radius_um - self.radius_um) * self._cosine(self.radius_direction)
        return self.oblique_position + along_um / self.oblique_um_per_unit

    def _cosine(self, direction: Vector) -> float:
        dot = sum(a * b for a, b in zip(direction, self.oblique_direction, strict=True))
        return dot / math.hypot(*direction) / math.hypot(*self.oblique_direction)
