"""The search for focus. It has no device, clock or thread: frames go in, and requests come out."""

from focuslock.search.prior import Prior
from focuslock.search.result import Check, Reason, SearchResult, Traits
from focuslock.search.search import STRATEGIES, Search

__all__ = ["STRATEGIES", "Check", "Prior", "Reason", "Search", "SearchResult", "Traits"]
