"""A driver and its emulator on a virtual clock, in units of ten least moves."""

from dataclasses import dataclass

from focuslock_bridge import DRIVERS, SerialAxis
from focuslock_bridge.clock import VirtualClock
from focuslock_bridge.emulators import EMULATORS, Emulator, MemoryPort

LIMITS = (0.0, 100.0)
RESOLUTION = 0.1


def scale_of(kind):
    """Grbl's machine coordinates are negative, so its axis is turned round."""
    scale = EMULATORS[kind].step * DRIVERS[kind].least_move_steps / RESOLUTION
    return -scale if kind == "grbl" else scale


def emulator_at(kind, start, *clock, **options):
    emulator = EMULATORS[kind](*clock, **options)
    for motor in emulator.motors.values():
        motor.place(start * scale_of(kind))
    return emulator


@dataclass
class Bench:
    emulator: Emulator
    axis: SerialAxis

    @property
    def clock(self):
        return self.emulator.clock

    @property
    def physical(self):
        return self.emulator.motor.physical / self.axis.scale


def connect(kind, emulator, open_port=None, **options):
    open_port = open_port or (lambda: MemoryPort(emulator))
    controller = DRIVERS[kind](open_port, "bench", emulator.clock)
    return Bench(emulator, SerialAxis(controller, LIMITS, scale=scale_of(kind), **options))


def bench(kind, start=50.0, **options):
    return connect(kind, emulator_at(kind, start, VirtualClock()), **options)
