"""Byte-level emulators of the controllers, so that the real drivers run without hardware."""

from focuslock_bridge.emulators.base import Emulator, Motor
from focuslock_bridge.emulators.grbl import GrblEmulator
from focuslock_bridge.emulators.marlin import MarlinEmulator
from focuslock_bridge.emulators.moonlite import MoonliteEmulator
from focuslock_bridge.emulators.ports import MemoryPort, serve_descriptor, serve_on_pty
from focuslock_bridge.emulators.simplefoc import SimpleFocEmulator

EMULATORS: dict[str, type[Emulator]] = {
    "grbl": GrblEmulator,
    "marlin": MarlinEmulator,
    "moonlite": MoonliteEmulator,
    "simplefoc": SimpleFocEmulator,
}

__all__ = ["EMULATORS", "Emulator", "MemoryPort", "Motor", "serve_descriptor", "serve_on_pty"]
