"""What a move costs beyond the motion itself, through pyserial and a pty, on the wall clock.

A pty takes no time on the wire, so the cost is the time that `move_to` takes less the time that
the emulated motor is moving. It includes the emulator's own computing.
"""

import random
import time

import numpy as np

from benchmarks.tables import Options, Row, Table
from focuslock_bridge import CONTROLLERS, DRIVERS, SerialAxis, open_controller
from focuslock_bridge.emulators import EMULATORS, serve_on_pty

LIMITS = (1.0, 500.0)
FULL_TRAVEL_S = 0.05


def _measure(kind: str, moves: int, seed: int) -> Row:
    emulator, rng = EMULATORS[kind](), random.Random(seed)
    scale, motor = emulator.step * DRIVERS[kind].least_move_steps, emulator.motor
    motor.speed = LIMITS[1] * scale / FULL_TRAVEL_S
    motor.place(250 * scale)
    costs_ms = []
    with serve_on_pty(emulator) as port, open_controller(kind, port) as controller:
        axis = SerialAxis(controller, LIMITS, scale=scale, speed=motor.speed / scale)
        for _ in range(moves):
            start, began_s = motor.physical, time.perf_counter()
            axis.move_to(rng.uniform(*LIMITS))
            taken_s = time.perf_counter() - began_s
            costs_ms.append(1000 * (taken_s - abs(motor.physical - start) / motor.speed))
    median, p99 = np.percentile(costs_ms, [50, 99]).tolist()
    return {"controller": kind, "moves": moves, "median ms": median, "p99 ms": p99}


def run(options: Options) -> list[Table]:
    rows = [_measure(kind, len(options.seeds(0.4)), options.seed) for kind in CONTROLLERS]
    note = (
        "Wall time of `move_to` less the emulated motor's time in motion, over random moves "
        "through pyserial and a pty, which has no time on the wire. The target is under 5 ms."
    )
    return [Table("Cost of a serial move beyond its motion", rows, note)]
