"""`focuslock focus`: one run, on a rig, the simulator or a recorded sweep."""

import argparse
import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from focuslock.cli import NOT_LOCKED, OK
from focuslock.errors import InputError, check_number
from focuslock.focusing import FocusResult, PairResult, Step, autofocus
from focuslock.search import STRATEGIES
from focuslock_bridge import CONTROLLERS

if TYPE_CHECKING:
    from focuslock.config import RigConfig

type Result = FocusResult | PairResult
type Show = Callable[[Step], None] | None

# Which sources each option makes sense with.
APPLIES = {
    "start": ("aerial", "replay"),
    "seed": ("aerial", "microassembly"),
    "controller": ("aerial", "microassembly"),
    "tolerance": ("aerial", "microassembly", "replay"),
    "roi": ("aerial", "replay", "config"),
    "radius": ("microassembly", "config"),
    "distance": ("config",),
}


def configure(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--config", type=Path, metavar="RIG.toml", help="a real rig")
    source.add_argument("--sim", choices=("aerial", "microassembly"), help="a simulated rig")
    source.add_argument("--replay", type=Path, metavar="SWEEP", help="a recorded sweep")
    add = parser.add_argument
    add("--strategy", choices=STRATEGIES, help="default: predictive")
    add("--start", type=float, metavar="P", help="where a simulated or replayed axis starts")
    add("--seed", type=int, metavar="N", help="the simulator's seed (default: 0)")
    add("--controller", choices=CONTROLLERS, help="reach the simulator through this driver")
    add("--tolerance", type=float, metavar="UNITS", help="default: from the depth of field")
    add("--roi", type=int, nargs=4, metavar=("X", "Y", "W", "H"), help="default: the central 512")
    add("--radius", type=float, metavar="UM", help="the ball's radius, for two cameras")
    add("--distance", type=float, metavar="M", help="the subject's distance, for a built-in chart")
    add("--json", action="store_true", help="print the result as one JSON object")
    add("--report", type=Path, metavar="FILE.html", help="also write a page about the run")


def run(args: argparse.Namespace) -> int:
    source = args.sim or ("replay" if args.replay else "config")
    for option, sources in APPLIES.items():
        if getattr(args, option) is not None and source not in sources:
            flag = f"--sim {source}" if args.sim else f"--{source}"
            raise InputError(f"--{option} does not apply to {flag}")
    result = (_replay if args.replay else _rig)(args, None if args.json else _print_step)
    if args.json:
        print(json.dumps(result.to_dict()))
    else:
        _print_result(result)
    if args.report:
        from focuslock.report import write_focus_report

        write_focus_report(args.report, result, title=str(args.sim or args.replay or args.config))
    return OK if result.locked else NOT_LOCKED


def _rig(args: argparse.Namespace, show: Show) -> Result:
    from focuslock.rig import load_config, open_rig

    config, radius_um = _simulated(args) if args.sim else (load_config(args.config), args.radius)
    with open_rig(config) as rig:
        return rig.focus(
            strategy=args.strategy,
            roi=args.roi,
            radius_um=radius_um,
            subject_distance_m=args.distance,
            on_step=show,
        )


def _simulated(args: argparse.Namespace) -> "tuple[RigConfig, float | None]":
    """Return the simulator's config, and the radius of its ball if it has one."""
    from focuslock.cli.simulated_rigs import simulated_config
    from focuslock.sim.microassembly import drawn_radius_um

    sim = {"seed": args.seed, "start": args.start, "controller": args.controller}
    if args.sim == "aerial":
        return simulated_config(args.sim, sim, args.tolerance, model="aerial"), None
    if args.radius is not None:
        check_number("--radius", args.radius)
    config = simulated_config(args.sim, sim | {"radius_um": args.radius}, args.tolerance)
    return config, args.radius or drawn_radius_um(args.seed or 0)


def _replay(args: argparse.Namespace, show: Show) -> Result:
    from focuslock.sweeps import Replay, open_sweep

    replay = Replay(open_sweep(args.replay), args.start)
    strategy = args.strategy or "predictive"
    return autofocus(replay, replay, strategy, tolerance=args.tolerance, roi=args.roi, on_step=show)


def _print_step(step: Step) -> None:
    print(f"  {step.purpose:<10} at {step.position:10.6g}   SMSG {step.score:.4g}", flush=True)


def _print_result(result: Result, name: str = "") -> None:
    if isinstance(result, PairResult):
        _print_result(result.horizontal, "Horizontal camera: ")
        if result.oblique:
            _print_result(result.oblique, "Oblique camera: ")
        if ball := result.sphere:
            size = f"{ball.radius_px:.2f} px" + (
                f" ({ball.radius_um:.1f} um)" if ball.radius_um else ""
            )
            print(f"Sphere at ({ball.x_px:.2f}, {ball.y_px:.2f}), radius {size}")
        return
    effort = f"{result.frames} frames and {result.moves} moves"
    if result.locked:
        print(f"{name}Locked at {result.position:.6g} +- {result.uncertainty:.2g} after {effort}.")
    else:
        print(f"{name}Not locked ({result.reason}) after {effort}; now at {result.position:.6g}.")
        print(result.message)
    if result.backend:
        print(f"Inference ran on {result.backend}: {result.backend_reason}")
