"""The configs that `--sim` stands for."""

from dataclasses import asdict
from typing import Any

from focuslock.config import RigConfig, check_config
from focuslock.errors import InputError
from focuslock.sim import Motor
from focuslock.sim.microassembly import GEOMETRY, MOTOR


def simulated_config(
    name: str, sim: dict[str, Any], tolerance: float | None = None, model: str | None = None
) -> RigConfig:
    """`sim` is the [sim] table, in which None stands for a key that is left out."""
    given = {key: value for key, value in sim.items() if value is not None}
    low, high = limits = (Motor() if name == "aerial" else MOTOR).limits
    if given.get("seed", 0) < 0:
        raise InputError(f"--seed must be 0 or more, not {given['seed']}")
    if not low <= given.get("start", low) <= high:
        raise InputError(f"--start {given['start']:g} is outside the travel, {low:g} to {high:g}")
    axis = {"driver": "sim", "limits": limits, "tolerance": tolerance}
    devices = {"camera": {"driver": "sim"}, "axis": axis}
    tables = {"name": f"simulated {name}", "temperature": {"driver": "sim"}, "sim": given}
    if name == "microassembly":
        tables |= {"oblique": devices, "geometry": asdict(GEOMETRY)}
    return check_config({**devices, **tables, "model": model and {"path": model}})
