"""A simulated day of unattended work, on the virtual clock, beside two simpler policies."""

import logging
import math
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from benchmarks.tables import Options, Row, Table
from focuslock.devices.temperature import CheckedThermometer
from focuslock.rig import Rig, RigConfig, open_rig
from focuslock.service import Supervisor
from focuslock.sim import SimRig, Thermal

HOUR_S = 3600.0
GROUND_C, CRUISE_C, C_PER_S, CRUISE_S = 25.0, -40.0, 1 / 60, HOUR_S
TAKE_OFFS_S = tuple(hours * HOUR_S for hours in (1, 6, 12, 18))
UNITS_PER_C, LAG_S = 1.5, 300.0
TOLERANCE = {"wide": 2.0, "narrow": 1.0}
# The paper's 100 um at 5 um a unit; the narrow lens blurs six times as fast.
DEPTH_OF_FIELD = {"wide": 20.0, "narrow": 20.0 / 6}
SENSOR_NOISE_C, SENSOR_STEP_C = 0.05, 0.0625
SPIKE_EVERY_S = 1700
# Hours at which each begins and ends. All but the first fall in a climb or a descent.
SENSOR_NAN, SENSOR_MISSING, UNPLUGGED = (5.0, 5.2), (12.4, 12.55), (18.5, 18.6)

POLICIES: dict[str, dict[str, Any]] = {
    "serve": {},
    "serve, compensate = true": {"compensate": True},
    "refocus every 5 degrees": {"drift_c": 5.0},
    "focus once at boot": {"on_drift": False, "retry": False},
}
# Each rig's lens, whether it has the CNN, and the policies that fly it.
RIGS = {
    "wide, CNN": ("wide", True, [name for name in POLICIES if "compensate" not in name]),
    "wide": ("wide", False, ["serve"]),
    "narrow": ("narrow", False, list(POLICIES)),
}


def ambient_c(time_s: float) -> float:
    climb_s = (GROUND_C - CRUISE_C) / C_PER_S
    flown_s = time_s - max((start for start in TAKE_OFFS_S if start <= time_s), default=time_s)
    return GROUND_C - C_PER_S * max(min(flown_s, climb_s, 2 * climb_s + CRUISE_S - flown_s), 0)


@dataclass
class FaultyDevices:
    """The simulator's sensor and axis, with the day's faults."""

    sim: SimRig
    rng: np.random.Generator
    next_spike_s: float = SPIKE_EVERY_S

    def __post_init__(self) -> None:
        self.limits, self.resolution = self.sim.axis.limits, self.sim.axis.resolution

    def during(self, *spells: tuple[float, float]) -> bool:
        return any(start <= self.sim.clock.monotonic() / HOUR_S < end for start, end in spells)

    def read(self) -> float:
        if self.during(SENSOR_MISSING):
            raise FileNotFoundError("temp1_input")
        if self.during(SENSOR_NAN):
            return math.nan
        if self.sim.clock.monotonic() >= self.next_spike_s:
            self.next_spike_s += SPIKE_EVERY_S
            return 85.0
        reading_c = self.sim.thermal.read() + self.rng.normal(0, SENSOR_NOISE_C)
        return round(reading_c / SENSOR_STEP_C) * SENSOR_STEP_C

    def position(self) -> float:
        if self.during(UNPLUGGED):
            raise OSError("the port is unplugged")
        return self.sim.axis.position()

    def move_to(self, position: float) -> None:
        self.position()
        self.sim.axis.move_to(position)


@contextmanager
def flying_rig(seed: int, lens: str, model: bool, service: dict[str, Any]) -> Iterator[Rig]:
    tables = {
        "camera": {"driver": "sim"},
        "axis": {
            "driver": "sim",
            "limits": [0, 512],
            "tolerance": TOLERANCE[lens],
        },
        "temperature": {"driver": "sim"},
        "sim": {"seed": seed, "lens": lens, "focus": 300.0},
        "model": {"path": "aerial"} if model else None,
        "service": service,
    }
    with open_rig(RigConfig.model_validate(tables)) as rig:
        sim = rig.simulation[0]
        sim.thermal = Thermal(sim.clock, ambient_c, UNITS_PER_C, LAG_S)
        devices = FaultyDevices(sim, np.random.default_rng(seed))
        yield replace(rig, axes=(devices,), thermometer=CheckedThermometer(devices.read))


def fly(seed: int, lens: str, model: bool, service: dict[str, Any], hours: float = 24) -> Row:
    """Each pause of the loop counts as in focus only if the lens is so at both of its ends."""
    with flying_rig(seed, lens, model, service) as rig, tempfile.TemporaryDirectory() as folder:
        sim, devices, half = rig.simulation[0], rig.axis, DEPTH_OF_FIELD[lens] / 2
        assert isinstance(devices, FaultyDevices)
        clock, lock_errors, learnt_frames = sim.clock, [], []
        working_s = focused_s = moving_s = worst = 0.0
        learnt = False

        def note(event: dict[str, Any]) -> None:
            nonlocal moving_s, learnt
            moving_s += event["monotonic_s"] * (1 if event["event"] == "end" else -1)
            if event.get("locked"):
                lock_errors.append(abs(sim.error()))
            if "frames" in event and learnt:
                learnt_frames.append(event["frames"])
            learnt = bool(supervisor.status()["thermal"])

        with Supervisor(rig, folder, clock=clock) as supervisor, supervisor.following(note):
            while clock.monotonic() < hours * HOUR_S:
                pause_s, before = supervisor.step(), abs(sim.error())
                broken = devices.during(SENSOR_NAN, SENSOR_MISSING, UNPLUGGED)
                clock.sleep(pause_s)
                if pause_s and not broken:
                    error = max(before, abs(sim.error()))
                    working_s, focused_s = (
                        working_s + pause_s,
                        focused_s + pause_s * (error <= half),
                    )
                    worst = max(worst, error)
            status = supervisor.status()
    thermal = status["thermal"] or {}
    return {
        "in focus %": 100 * focused_s / working_s,
        "worst error": worst,
        "moving %": 100 * moving_s / clock.monotonic(),
        "runs": status["runs"],
        "locks": len(lock_errors),
        "false locks": sum(error > 3 * TOLERANCE[lens] for error in lock_errors),
        "frames once learnt": float(np.mean(learnt_frames)) if learnt_frames else None,
        "units per C": thermal.get("units_per_c"),
        "lag s": thermal.get("lag_s"),
    }


def run(options: Options) -> list[Table]:
    logging.disable(logging.ERROR)
    try:
        rows = [
            {"lens": name, "policy": policy} | fly(options.seed, lens, model, POLICIES[policy])
            for name, (lens, model, policies) in RIGS.items()
            for policy in policies
        ]
    finally:
        logging.disable(logging.NOTSET)
    note = (
        "One virtual day a row, starting with nothing learnt: four flights from +25 to -40 C and "
        "back at 1 C a minute, with an hour's cruise; 1.5 units of focus a degree; the lens 5 "
        "minutes behind a noisy sensor. The sensor reads 85 every 28 minutes, NaN for 12 minutes "
        "and is missing for 9; the axis is unplugged for 6. In focus is within half the depth of "
        "field (10 units wide, 1.67 narrow), as a share of the time when the devices work and "
        "nothing moves; the time to recover from a fault counts. A false lock is over three "
        "tolerances (2 units wide, 1 narrow) out. Moves and exposures take the simulator's time, "
        "and computing takes none. Every policy runs in the same supervisor, with its priors."
    )
    return [Table("A simulated day", rows, note)]
