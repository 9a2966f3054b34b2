"""The micro-assembly rig under varied light: our default beside the paper's Algorithm 1."""

import math
import time

from benchmarks.contenders import FRAME_MS, Metered, Outcome, as_printed, mean
from benchmarks.tables import Options, Row, Table
from focuslock import focus_pair
from focuslock.sim import microassembly_rig
from focuslock.sim.microassembly import MOTOR

TOLERANCE_UM = 30
PAPER: Row = {
    "method": "the paper, on its own rig",
    "success %": 98.33,
    "frames": 38,
    "total s": 18.23,
}


def run(options: Options) -> list[Table]:
    rows = [_row("predictive", "predictive", options), _row("Algorithm 1", "cma", options), PAPER]
    note = (
        f"Success is the oblique camera within {TOLERANCE_UM} um. Total time is {MOTOR.move_s} s a"
        f" move and {FRAME_MS} ms a frame, plus inference and computing as measured. Algorithm 1"
        " stands as printed: the frames of the final check are not counted against it."
    )
    return [Table("Two cameras", rows, note)]


def _row(name: str, strategy: str, options: Options) -> Row:
    # As printed, Algorithm 1 goes on to the oblique camera whatever the horizontal one found.
    tolerance = None if strategy == "predictive" else MOTOR.limits[1]
    errors, centres, frames, moves, total_s = [], [], [], [], []
    for rig in map(microassembly_rig, options.seeds(0.6)):
        halves = rig.horizontal, rig.oblique
        first, second = (Metered(half.camera, half.axis) for half in halves)
        began = time.perf_counter()
        pair = focus_pair(
            (first, first),
            (second, second),
            rig.geometry,
            rig.radius_um,
            strategy=strategy,
            tolerance=tolerance,
        )
        host_s = time.perf_counter() - began - first.device_s - second.device_s
        outcomes = [
            as_printed(
                Outcome(r.locked, half.error(), r.frames, r.moves, 0, result=r), half.true_focus()
            )
            for r, half in zip((pair.horizontal, pair.oblique), halves, strict=True)
            if r
        ]
        if pair.oblique and outcomes[1].locked:
            errors.append(abs(outcomes[1].error))
        if pair.sphere:
            centres.append(
                math.hypot(pair.sphere.x_px - rig.outline.x, pair.sphere.y_px - rig.outline.y)
            )
        frames.append(sum(outcome.frames for outcome in outcomes))
        moves.append(sum(outcome.moves for outcome in outcomes))
        total_s.append(
            moves[-1] * MOTOR.move_s + frames[-1] * (FRAME_MS / 1e3 + host_s / pair.frames)
        )
    return {
        "method": name,
        "runs": len(frames),
        "success %": 100 * sum(error <= TOLERANCE_UM for error in errors) / len(frames),
        "false locks": sum(error > 3 * TOLERANCE_UM for error in errors),
        "mean error um": mean(errors) if errors else None,
        "frames": mean(frames),
        "moves": mean(moves),
        "total s": mean(total_s),
        "spheres fitted": len(centres),
        "worst centre px": max(centres, default=None),
    }
