"""Running a `Search` on a camera and a `Drive`."""

from focuslock.focusing.one_camera import autofocus
from focuslock.focusing.result import FocusResult, PairResult, Sphere, Step
from focuslock.focusing.two_cameras import focus_pair

__all__ = ["FocusResult", "PairResult", "Sphere", "Step", "autofocus", "focus_pair"]
