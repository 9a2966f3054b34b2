"""Errors that a user can mend. Device faults are plain `OSError`s."""


class InputError(ValueError):
    """An option, file or image that cannot be used. The message is one line and names the cause."""


class FrameError(InputError):
    """A frame that is empty, not finite, of an unknown layout, or unlike the one before."""
