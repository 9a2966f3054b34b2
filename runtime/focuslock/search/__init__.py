"""Strategies that decide where to look, and the one loop that drives the hardware."""

from focuslock.search.api import STRATEGIES, autofocus
from focuslock.search.pair import PairResult, Sphere, focus_pair
from focuslock.search.result import FocusResult, Reason, Step
from focuslock.search.settings import Prior

__all__ = [
    "STRATEGIES",
    "FocusResult",
    "PairResult",
    "Prior",
    "Reason",
    "Sphere",
    "Step",
    "autofocus",
    "focus_pair",
]
