"""The options with which `sweep` and `calibrate` name a rig."""

import argparse
from pathlib import Path

from focuslock.errors import InputError
from focuslock.rig import RigConfig, load_config
from focuslock.sim import LENSES, SCENES, Motor
from focuslock.sim.microassembly import MOTOR


def add_rig_options(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--config", type=Path, metavar="rig.toml", help="the rig's file")
    source.add_argument("--sim", choices=("aerial", "microassembly"), help="a simulated rig")
    parser.add_argument("--seed", type=int, help="with --sim: chooses focus, light and pose")
    parser.add_argument("--lens", choices=LENSES, help="with --sim aerial")
    parser.add_argument("--scene", choices=SCENES, help="with --sim aerial")


def chosen_config(args: argparse.Namespace) -> RigConfig:
    options = {key: getattr(args, key) for key in ("seed", "lens", "scene")}
    given = {key: value for key, value in options.items() if value is not None}
    allowed = {"aerial": options, "microassembly": ["seed"], None: []}[args.sim]
    if stray := [key for key in given if key not in allowed]:
        raise InputError(f"--{stray[0]} needs --sim{'' if stray[0] == 'seed' else ' aerial'}")
    if args.config:
        return load_config(args.config)
    if given.get("seed", 0) < 0:
        raise InputError("--seed must be 0 or more")
    limits = (Motor() if args.sim == "aerial" else MOTOR).limits
    devices = {"camera": {"driver": "sim"}, "axis": {"driver": "sim", "limits": limits}}
    tables = {"name": f"simulated {args.sim}", "temperature": {"driver": "sim"}, "sim": given}
    oblique = {"oblique": devices} if args.sim == "microassembly" else {}
    return RigConfig.model_validate({**devices, **tables, **oblique})
