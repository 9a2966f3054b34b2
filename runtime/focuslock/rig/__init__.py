"""A rig as its rig.toml describes it: `with open_rig(load_config(path)) as rig: rig.focus()`."""

from focuslock.config import RigConfig, load_config
from focuslock.rig.opening import open_rig, switch_chart_out
from focuslock.rig.result import RigResult
from focuslock.rig.rig import Rig

__all__ = ["Rig", "RigConfig", "RigResult", "load_config", "open_rig", "switch_chart_out"]
