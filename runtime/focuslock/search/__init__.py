"""Strategies that decide where to look, and the one loop that drives the hardware."""

from focuslock.search.api import STRATEGIES, autofocus
from focuslock.search.result import FocusResult, Reason, Step
from focuslock.search.settings import Prior

__all__ = ["STRATEGIES", "FocusResult", "Prior", "Reason", "Step", "autofocus"]
