"""rig.toml, read and checked. Nothing here opens a device."""

from focuslock.config.loading import check_config, load_config
from focuslock.config.rig import RigConfig

__all__ = ["RigConfig", "check_config", "load_config"]
