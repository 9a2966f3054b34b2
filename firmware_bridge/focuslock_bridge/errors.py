"""Faults of a serial controller. Each is an `OSError`, as every device fault is."""


class NoReply(OSError):
    """One request went unanswered, or its answer was unreadable. It may have been carried out."""


class Refused(OSError):
    """The controller answered that it did not carry out a request."""


class PositionUnknown(OSError):
    """The controller's count may not match the mechanism, so the travel limits mean nothing."""
