"""Seeded, simulated rigs on a virtual clock: the demo, the training source and the test rig."""

from focuslock.sim.aerial import LENSES, aerial_rig
from focuslock.sim.microassembly import MicroRig, microassembly_rig
from focuslock.sim.motor import Motor, Thermal, VirtualClock
from focuslock.sim.optics import Lens
from focuslock.sim.rig import SimRig, View, scene_shape
from focuslock.sim.scenes import SCENES, Layer
from focuslock.sim.sensor import Sensor

__all__ = [
    "LENSES",
    "SCENES",
    "Layer",
    "Lens",
    "MicroRig",
    "Motor",
    "Sensor",
    "SimRig",
    "Thermal",
    "View",
    "VirtualClock",
    "aerial_rig",
    "microassembly_rig",
    "scene_shape",
]
