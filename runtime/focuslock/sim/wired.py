"""A simulated rig behind a real driver: pyserial, a pty and an emulated controller."""

from collections.abc import Iterator
from contextlib import contextmanager

from focuslock.sim.rig import SimRig
from focuslock_bridge import DRIVERS, SerialAxis, open_controller
from focuslock_bridge.emulators import EMULATORS, serve_on_pty

FULL_TRAVEL_S = 0.05


@contextmanager
def wired(rig: SimRig, controller: str) -> Iterator[SerialAxis]:
    """Yield an axis in the rig's units, whose emulated motor carries the rig's lens."""
    emulator = EMULATORS[controller]()
    low, high = rig.axis.limits
    scale = emulator.step * DRIVERS[controller].least_move_steps / rig.axis.resolution
    emulator.motor.speed = (high - low) * scale / FULL_TRAVEL_S
    emulator.motor.place(rig.axis.position() * scale)
    emulator.motor.on_rest = lambda at: rig.axis.move_to(min(max(at / scale, low), high))
    with serve_on_pty(emulator) as port, open_controller(controller, port) as link:
        axis = SerialAxis(link, (low, high), scale=scale, step=emulator.step / scale)
        axis.trust()  # the count was set above, so it is right even where it reads zero
        yield axis
