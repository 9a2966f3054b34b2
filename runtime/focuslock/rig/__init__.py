"""A rig as its rig.toml describes it: `with open_rig(load_config(path)) as rig: rig.focus()`."""

from focuslock.rig.chart import RigResult
from focuslock.rig.config import RigConfig
from focuslock.rig.loading import load_config
from focuslock.rig.opening import open_rig, switch_chart_out
from focuslock.rig.rig import Rig

__all__ = ["Rig", "RigConfig", "RigResult", "load_config", "open_rig", "switch_chart_out"]
