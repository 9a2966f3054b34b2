"""`focuslock focus`: one run, on a rig, the simulator or a recorded sweep."""

import argparse
import json
from contextlib import ExitStack
from pathlib import Path

from focuslock.cli import NOT_LOCKED, OK
from focuslock.search import STRATEGIES, autofocus
from focuslock_bridge import CONTROLLERS


def configure(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--sim", choices=("aerial",), help="a simulated rig")
    source.add_argument("--replay", type=Path, metavar="SWEEP", help="a recorded sweep")
    parser.add_argument("--strategy", choices=STRATEGIES, default="predictive")
    parser.add_argument("--start", type=float)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--controller", choices=CONTROLLERS)
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")


def run(args: argparse.Namespace) -> int:
    with ExitStack() as stack:
        model = None
        if args.replay:
            from focuslock.sweeps import Replay, open_sweep

            camera = axis = Replay(open_sweep(args.replay), args.start)
        else:
            from focuslock.sim import aerial_rig
            from focuslock.sim.wired import wired

            rig = aerial_rig(args.seed, start=args.start)
            camera, axis = rig.camera, rig.axis
            if args.controller:
                axis = stack.enter_context(wired(rig, args.controller))
        result = autofocus(camera, axis, args.strategy, model=model)
    print(json.dumps(result.to_dict()) if args.json else result.reason)
    return OK if result.locked else NOT_LOCKED
