"""The simulator as a rig's devices, for a config that names it."""

from dataclasses import dataclass

import numpy as np

from focuslock.config.rig import RigConfig, SimConfig
from focuslock.devices import Axis
from focuslock.errors import InputError
from focuslock.sim import Motor, SimRig, aerial_rig, microassembly_rig


def simulate(config: RigConfig) -> tuple[SimRig, ...]:
    """Return one simulated camera and lens for each of the rig's axes."""
    sim = config.sim or SimConfig()
    if config.oblique:
        pair = microassembly_rig(sim.seed, sim.radius_um)
        return pair.horizontal, pair.oblique
    low, high = Motor().limits
    if sim.start is not None and not low <= sim.start <= high:
        raise InputError(f"sim.start: the simulator's travel is {low:g} to {high:g}")
    return (aerial_rig(sim.seed, sim.lens, sim.scene, start=sim.start, focus=sim.focus),)


@dataclass(frozen=True)
class FollowingCamera:
    """A simulated camera whose lens follows a real axis: one's limits map onto the other's."""

    rig: SimRig
    axis: Axis

    def capture(self) -> np.ndarray:
        position = float(np.interp(self.axis.position(), self.axis.limits, self.rig.axis.limits))
        if abs(position - self.rig.axis.position()) >= self.rig.axis.resolution / 2:
            self.rig.axis.move_to(position)
        return self.rig.camera.capture()
