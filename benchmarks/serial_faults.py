"""Seeded moves on each emulated controller, over a link that misbehaves in both directions.

Everything runs on a virtual clock. The emulator's mechanism is the truth that each report is
checked against.
"""

import math
import random
import re
from collections import Counter, deque
from contextlib import suppress
from typing import Self

from benchmarks.tables import Options, Table
from focuslock_bridge import CONTROLLERS, DRIVERS, SerialAxis
from focuslock_bridge.clock import VirtualClock
from focuslock_bridge.emulators import EMULATORS, Emulator, MemoryPort
from focuslock_bridge.emulators.grbl import GrblEmulator
from focuslock_bridge.emulators.simplefoc import SimpleFocEmulator

FAULTS = ("dropped", "split", "delayed", "garbled", "unsolicited", "reset", "disconnect")
LIMITS = (0.0, 500.0)
BYTE_FAULT_RATE = 0.01
HANG_S = 120.0
UNSOLICITED = (b"ok\r\n", b"[MSG:Pgm End]\r\n", b"echo:busy: processing\n", b"00#", b"\xff" * 999)
SENT_TARGET = re.compile(rb"(?:G21 Z|G1 Z|^M)(-?\d+\.\d+)|:SN([0-9A-F]{4})#")


class Hang(Exception):
    """A call outlasted `HANG_S`."""


class FaultyLink:
    """A port to an emulator, with the faults named in `active`."""

    def __init__(self, emulator: Emulator, rng: random.Random) -> None:
        self.emulator, self.rng, self.clock = emulator, rng, emulator.clock
        self.sent_targets: list[float] = []
        self.visited: list[float] = []
        self._port = MemoryPort(emulator)
        self._in_flight: deque[tuple[float, bytes]] = deque()
        self.arm(())

    def arm(self, faults: tuple[str, ...]) -> None:
        self.active, self.unplugged = set(faults), False
        self._calls_to_event = int(self.rng.expovariate(1 / 25))
        self._hangs_at_s = self.clock.monotonic() + HANG_S

    def open(self) -> Self:
        self.emulator.exchange()  # what it said while nobody listened is lost
        return self

    def close(self) -> None:
        self._in_flight.clear()
        self._port.close()

    def write(self, data: bytes) -> None:
        self._pass_time()
        for decimal, hexadecimal in SENT_TARGET.findall(data):
            self.sent_targets.append(float(decimal) if decimal else int(hexadecimal, 16))
        for piece in self._pieces(self._damaged(data)):
            self._port.write(piece)

    def read(self, wait: bool) -> bytes:
        self._pass_time()
        now_s = self.clock.monotonic()
        ready = bool(self._in_flight) and self._in_flight[0][0] <= now_s
        data = self._damaged(self._port.read(wait and not ready))
        if "unsolicited" in self.active and self.rng.random() < 0.1:
            noise = self.rng.choice([*UNSOLICITED, self.rng.randbytes(8)])
            data = self.rng.choice([noise + data, data + noise])
        for piece in self._pieces(data):
            late = "delayed" in self.active and self.rng.random() < 0.2
            self._in_flight.append((now_s + late * self.rng.uniform(0, 1.2), piece))
        if self._in_flight and self._in_flight[0][0] <= self.clock.monotonic():
            return self._in_flight.popleft()[1]
        return b""

    def _pass_time(self) -> None:
        self.clock.sleep(1e-4)
        self.visited.append(self.emulator.motor.physical)
        if self.clock.monotonic() > self._hangs_at_s:
            raise Hang
        self._calls_to_event -= 1
        if self._calls_to_event == -1:
            self.unplugged = "disconnect" in self.active
            if "reset" in self.active:
                self.emulator.reset(boot_s=self.rng.uniform(0.05, 2))
        if self.unplugged:
            raise OSError("unplugged")

    def _damaged(self, data: bytes) -> bytes:
        rng = self.rng
        if "dropped" in self.active:
            whole = rng.random() < 5 * BYTE_FAULT_RATE
            data = bytes(byte for byte in data if not whole and rng.random() > BYTE_FAULT_RATE)
        if "garbled" in self.active:
            data = bytes(b ^ (rng.random() < BYTE_FAULT_RATE) << rng.randrange(8) for b in data)
        return data

    def _pieces(self, data: bytes) -> list[bytes]:
        size = self.rng.randint(1, 5) if "split" in self.active else len(data) or 1
        return [data[start : start + size] for start in range(0, len(data), size)]


def campaign(kind: str, moves: int, seed: int, soft_limits: bool = True) -> Counter[str]:
    """Count outcomes. `soft_limits` sets the limits in Grbl, or in the sketch, as well."""
    rng, emulator = random.Random(seed), EMULATORS[kind](VirtualClock())
    scale = emulator.step * DRIVERS[kind].least_move_steps * (-1 if kind == "grbl" else 1)
    motor, link = emulator.motor, FaultyLink(emulator, rng)
    if soft_limits and isinstance(emulator, GrblEmulator):
        emulator.settings |= {20: 1, 132: LIMITS[1] * -scale}
    if soft_limits and isinstance(emulator, SimpleFocEmulator):
        emulator.limits = (0, LIMITS[1] * scale + 1e-5)
    motor.place(250 * scale)
    axis = SerialAxis(DRIVERS[kind](link.open, "campaign", emulator.clock), LIMITS, scale=scale)
    counts: Counter[str] = Counter()

    def outside(positions: list[float]) -> bool:
        return any(not LIMITS[0] - 0.1 <= at / scale <= LIMITS[1] + 0.1 for at in positions)

    for _ in range(moves):
        target = rng.choice([*LIMITS, *(rng.uniform(*LIMITS) for _ in range(8))])
        link.sent_targets, link.visited = [], []
        link.arm(tuple(rng.sample(FAULTS, rng.randint(1, 2))))
        try:
            axis.move_to(target)
        except OSError:
            counts["reported as a fault"] += 1
        except Hang:
            counts["hangs"] += 1
        else:
            arrived = not motor.moving and abs(motor.physical / scale - target) <= 2.5
            counts["done" if arrived else "falsely done"] += 1
        counts["commanded outside the limits"] += outside(link.sent_targets)
        link.arm(())
        counts["falsely verified"] += not _recover(axis, emulator)
        counts["travelled outside the limits"] += outside(link.visited)
    return counts


def _recover(axis: SerialAxis, emulator: Emulator) -> bool:
    """Mend the rig as its owner would. Return False if a wrong count was believed meanwhile."""
    motor, honest = emulator.motor, True
    emulator.clock.sleep(2)
    with suppress(OSError):
        axis.verify()
        honest = math.isclose(axis.position(), motor.physical / axis.scale, abs_tol=2.5)
        if motor.origin == 0 and LIMITS[0] <= axis.position() <= LIMITS[1]:
            return honest
    emulator.reset()
    axis.controller.connect()
    motor.place(250 * axis.scale)
    if isinstance(emulator, SimpleFocEmulator):
        emulator.enabled = True
    axis.trust()
    return honest


def run(options: Options) -> list[Table]:
    columns = ("done", "reported as a fault", "hangs", "falsely done", "falsely verified")
    limits = ("commanded outside the limits", "travelled outside the limits")
    rigs = [(kind, True) for kind in CONTROLLERS] + [("grbl", False), ("simplefoc", False)]
    table = Table(
        "Moves over a faulty serial link",
        [],
        f"Each move has one or two of these faults, in both directions: {', '.join(FAULTS)}. "
        f"Bytes are dropped, or have a bit flipped, at {BYTE_FAULT_RATE:.0%}. 'Commanded' is what "
        "the host sent; 'travelled' includes targets corrupted on the way. "
        "Emulators, on a virtual clock.",
    )
    for kind, soft_limits in rigs:
        counts = campaign(kind, options.runs, options.seed, soft_limits)
        name = kind if soft_limits else f"{kind}, with no limits of its own"
        outcomes = {column: counts[column] for column in (*columns, *limits)}
        table.rows.append({"controller": name, "moves": options.runs, **outcomes})
    return [table]
