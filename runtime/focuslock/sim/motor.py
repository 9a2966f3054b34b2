"""The virtual clock, a focus motor with the usual faults, and thermal drift of focus."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


class VirtualClock:
    """Time that passes only when a simulated device, or its user, says so."""

    def __init__(self) -> None:
        self._now_s = 0.0

    def monotonic(self) -> float:
        return self._now_s

    def sleep(self, seconds: float) -> None:
        self._now_s += seconds


@dataclass(frozen=True)
class Motor:
    """Distances are in axis units. The defaults are the maritime paper's."""

    limits: tuple[float, float] = (0.0, 512.0)
    resolution: float = 0.1
    move_s: float = 0.045
    repeatability: float = 0.1  # the lens stops within this of where it should
    backlash: float = 0.0  # width of the dead band between motor and lens
    steps_short: int = 0
    ringing: float = 0.0  # amplitude of the lens's oscillation as a move returns
    ringing_s: float = 0.05
    coupled: bool = True


class SimAxis:
    """An `Axis`. `position()` is the encoder's reading; the lens may be somewhere else."""

    def __init__(self, motor: Motor, start: float, clock: VirtualClock, rng: np.random.Generator):
        self.motor, self.limits, self.resolution = motor, motor.limits, motor.resolution
        self._clock, self._rng = clock, rng
        self._encoder = start
        self._lens = start + rng.uniform(-0.5, 0.5) * motor.backlash
        self._scatter = 0.0
        self._moved_s = -math.inf

    def position(self) -> float:
        return self._encoder

    def move_to(self, position: float) -> None:
        motor = self.motor
        if not self.limits[0] <= position <= self.limits[1]:
            raise OSError(f"position {position:g} is outside the travel {self.limits}")
        steps = round((position - self._encoder) / motor.resolution)
        if abs(steps) > motor.steps_short:
            steps -= int(math.copysign(motor.steps_short, steps))
        reached = round(self._encoder + steps * motor.resolution, 9)
        self._encoder = min(max(reached, self.limits[0]), self.limits[1])
        if motor.coupled:
            slack = motor.backlash / 2
            self._lens = min(max(self._lens, self._encoder - slack), self._encoder + slack)
            self._scatter = self._rng.uniform(-1, 1) * motor.repeatability
        self._clock.sleep(motor.move_s)
        self._moved_s = self._clock.monotonic()

    def lens_position(self) -> float:
        """Where the lens really is: for the simulated camera, benchmarks and tests only."""
        age = (self._clock.monotonic() - self._moved_s) / self.motor.ringing_s
        swing = (1 - age) * math.cos(4 * math.pi * age) if age < 1 else 0.0
        return self._lens + self._scatter + self.motor.ringing * swing


class Thermal:
    """Focus follows the lens's temperature, which lags the sensor's."""

    STEP_S = 5.0

    def __init__(
        self,
        clock: VirtualClock,
        ambient_c: Callable[[float], float] = lambda seconds: 20.0,
        units_per_c: float = 1.5,
        lag_s: float = 300.0,
    ) -> None:
        self._clock, self._ambient_c = clock, ambient_c
        self._units_per_c, self._lag_s = units_per_c, lag_s
        self._time_s = clock.monotonic()
        self._first_c = self._lens_c = self.read()

    def read(self) -> float:
        """What a temperature sensor on the housing says, in degrees Celsius."""
        return self._ambient_c(self._clock.monotonic())

    def shift(self) -> float:
        """How far focus has moved since this object was made."""
        while (step_s := min(self._clock.monotonic() - self._time_s, self.STEP_S)) > 1e-6:
            gap_c = self._ambient_c(self._time_s + step_s / 2) - self._lens_c
            self._lens_c -= gap_c * math.expm1(-step_s / self._lag_s)
            self._time_s += step_s
        return self._units_per_c * (self._lens_c - self._first_c)
