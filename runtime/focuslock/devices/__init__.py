"""What focuslock needs from a device, and the drivers. Each driver loads only when it is used.

No camera driver returns a frame that was exposed before `capture` was called.
"""

from focuslock.devices.protocols import Axis, BackgroundAxis, Camera, Thermometer

__all__ = ["Axis", "BackgroundAxis", "Camera", "Thermometer"]
