"""Through-focus sequences on disk: the one reader, and a sweep that acts as a rig."""

from focuslock.sweeps.reader import Sweep, open_sweep
from focuslock.sweeps.replay import Replay

__all__ = ["Replay", "Sweep", "open_sweep"]
