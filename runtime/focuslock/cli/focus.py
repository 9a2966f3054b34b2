"""`focuslock focus`: one run, on a rig, the simulator or a recorded sweep."""

import argparse
import json
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from focuslock.cli import NOT_LOCKED, OK
from focuslock.devices import Axis
from focuslock.errors import InputError
from focuslock.inference import load_defocus_model
from focuslock.search import STRATEGIES, FocusResult, PairResult, Step, autofocus, focus_pair
from focuslock.search.settings import check_number
from focuslock_bridge import CONTROLLERS

if TYPE_CHECKING:
    from focuslock.sim import SimRig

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
    if (args.seed or 0) < 0:
        raise InputError(f"--seed must be 0 or more, not {args.seed}")
    with ExitStack() as stack:
        result = SOURCES[source](args, stack, None if args.json else _print_step)
    if args.json:
        print(json.dumps(result.to_dict()))
    else:
        _print_result(result)
    if args.report:
        from focuslock.report import write_focus_report

        write_focus_report(args.report, result, title=str(args.sim or args.replay or args.config))
    return OK if result.locked else NOT_LOCKED


def _config(args: argparse.Namespace, stack: ExitStack, show: Show) -> Result:
    from focuslock.rig import load_config, open_rig

    return stack.enter_context(open_rig(load_config(args.config))).focus(
        strategy=args.strategy,
        roi=args.roi,
        radius_um=args.radius,
        subject_distance_m=args.distance,
        on_step=show,
    )


def _replay(args: argparse.Namespace, stack: ExitStack, show: Show) -> Result:
    from focuslock.sweeps import Replay, open_sweep

    replay = Replay(open_sweep(args.replay), args.start)
    strategy = args.strategy or "predictive"
    return autofocus(replay, replay, strategy, tolerance=args.tolerance, roi=args.roi, on_step=show)


def _aerial(args: argparse.Namespace, stack: ExitStack, show: Show) -> Result:
    from focuslock.sim import aerial_rig

    rig = aerial_rig(args.seed or 0, start=args.start)
    low, high = rig.axis.limits
    if not low <= rig.axis.position() <= high:
        raise InputError(f"--start {args.start:g} is outside the travel, {low:g} to {high:g}")
    return autofocus(
        rig.camera,
        _axis(rig, args.controller, stack),
        args.strategy or "predictive",
        tolerance=args.tolerance,
        roi=args.roi,
        model=load_defocus_model("aerial"),
        on_step=show,
    )


def _microassembly(args: argparse.Namespace, stack: ExitStack, show: Show) -> Result:
    from focuslock.sim import microassembly_rig

    if args.radius is not None:
        check_number("--radius", args.radius)
    rig = microassembly_rig(args.seed or 0, args.radius)
    return focus_pair(
        (rig.horizontal.camera, _axis(rig.horizontal, args.controller, stack)),
        (rig.oblique.camera, _axis(rig.oblique, args.controller, stack)),
        rig.geometry,
        rig.radius_um,
        strategy=args.strategy or "predictive",
        tolerance=args.tolerance,
        on_step=show,
    )


SOURCES = {"config": _config, "replay": _replay, "aerial": _aerial, "microassembly": _microassembly}


def _axis(rig: "SimRig", controller: str | None, stack: ExitStack) -> Axis:
    if controller is None:
        return rig.axis
    from focuslock.sim.wired import wired

    return stack.enter_context(wired(rig, controller))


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
        print(result.reason.message)
    if result.backend:
        print(f"Inference ran on {result.backend}: {result.backend_reason}")
