"""How well `calibrate` finds a simulated rig's hidden values, and what a search gains by them.

The out-of-date cases change the rig after it was calibrated, and then search with the old figures.
"""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.tables import Options, Row, Table
from focuslock.calibrate import Measurement, MeasuringRig, NotMeasured, measure_rig
from focuslock.calibrate.whole_rig import figures_of
from focuslock.config.devices import AxisConfig
from focuslock.focusing.loop import FocusRun
from focuslock.rig.drives import build_drive
from focuslock.sim import Lens, Motor, SimRig, aerial_rig

SCENES = ("chart", "texture", "sea")
TOLERANCE = 2.0


@dataclass(frozen=True)
class Hidden:
    lens: Lens
    motor: Motor
    scene: str
    focus: float

    def rig(self, seed: int) -> SimRig:
        return aerial_rig(seed, self.lens, self.scene, focus=self.focus, motor=self.motor)


def hidden_rig(seed: int) -> Hidden:
    rng = np.random.default_rng([seed, 1])
    lens = Lens(
        blur_per_unit=float(np.exp(rng.uniform(np.log(0.15), np.log(0.9)))),
        diffraction_px=float(rng.choice([0.5, 0.8, 1.2, 1.6])),
        spherical_waves=float(rng.choice([0, 0.2, 0.4])),
    )
    motor = Motor(
        backlash=rng.uniform(0, 16) * (rng.random() < 0.8),
        ringing=4.0 * (rng.random() < 0.5),
        ringing_s=rng.uniform(0.03, 0.2),
    )
    return Hidden(lens, motor, SCENES[seed % len(SCENES)], rng.uniform(20, 492))


def run(options: Options) -> list[Table]:
    seeds = options.seeds()
    errors: dict[str, list[float]] = defaultdict(list)
    searches: dict[str, list[tuple[bool, float, int, int]]] = defaultdict(list)
    for seed in seeds:
        hidden = hidden_rig(seed)
        rig = hidden.rig(seed)
        try:
            found = measure_rig(MeasuringRig(rig.camera, rig.axis, clock=rig.clock))
        except NotMeasured:
            continue
        errors["backlash error, units"].append(abs(found.backlash - hidden.motor.backlash))
        errors["blur per unit error, %"].append(
            100 * abs(found.blur_per_unit / hidden.lens.blur_per_unit - 1)
        )
        errors["best focus error, units"].append(
            abs(found.best_focus - hidden.motor.backlash / 2 - hidden.focus)
        )
        errors["frames"].append(found.frames)
        for case, changed in _later(hidden, np.random.default_rng([seed, 2])).items():
            searches[case].append(search(changed.rig(seed + len(seeds)), found))
    limits = {"backlash error, units": 1, "blur per unit error, %": 5, "frames": 60}
    accuracy: list[Row] = [
        {
            "figure": name,
            "mean": float(np.mean(values)),
            "worst": float(max(values)),
            "target": limits.get(name),
            "rigs on target, %": 100 * sum(v <= limits[name] for v in values) / len(seeds)
            if name in limits
            else None,
        }
        for name, values in errors.items()
    ]
    rigs = (
        f"{len(errors['frames'])} of {len(seeds)} simulated rigs were calibrated: 0.15 to 0.9 px "
        "of blur per unit, 0.5 to 1.6 px of diffraction, up to 0.4 waves of spherical aberration, "
        "backlash up to 16 units, ringing for up to 0.2 s in half of them; chart, texture and sea."
    )
    method = (
        "`predictive` with no network and a tolerance of 2 units, from a random start on a new "
        "scene, with that rig's prior, backlash and settling time. A false lock is 6 units out."
    )
    return [
        Table("Calibration against hidden values", accuracy, rigs),
        Table("Focusing with a calibration", [_row(*item) for item in searches.items()], method),
    ]


def _later(hidden: Hidden, rng: np.random.Generator) -> dict[str, Hidden]:
    lens, motor = hidden.lens, hidden.motor
    moved = replace(hidden, focus=rng.uniform(20, 492))
    other_lens = replace(lens, blur_per_unit=lens.blur_per_unit * rng.choice([0.5, 2]))
    return {
        "as calibrated": hidden,
        "focus drifted by up to 15 units": replace(
            hidden, focus=hidden.focus + rng.uniform(-15, 15)
        ),
        "focus anywhere": moved,
        "another lens, focus anywhere": replace(moved, lens=other_lens),
        "backlash gone": replace(hidden, motor=replace(motor, backlash=0)),
        "backlash 8 units wider": replace(
            hidden, motor=replace(motor, backlash=motor.backlash + 8)
        ),
    }


def search(rig: SimRig, found: Measurement) -> tuple[bool, float, int, int]:
    """Return whether it locked, the distance from best focus, the frames and the moves."""
    figures, config = figures_of(found), AxisConfig(driver="sim", limits=rig.axis.limits)
    drive = build_drive(rig.axis, config, figures, rig.clock)
    result = FocusRun(
        rig.camera, drive, tolerance=TOLERANCE, prior=figures.prior(), traits=figures.traits
    ).execute()
    rig.clock.sleep(1)
    return result.locked, abs(rig.error()), result.frames, result.moves


def _row(case: str, runs: list[tuple[bool, float, int, int]]) -> Row:
    locked, error, frames, moves = map(np.array, zip(*runs, strict=True))
    return {
        "rig": case,
        "locked within 2 units, %": 100 * float(np.mean(locked & (error <= TOLERANCE))),
        "not locked": int(np.sum(~locked)),
        "false locks": int(np.sum(locked & (error > 3 * TOLERANCE))),
        "frames": float(frames.mean()),
        "moves": float(moves.mean()),
    }
