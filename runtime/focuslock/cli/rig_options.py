"""The options with which `sweep` and `calibrate` name a rig."""

import argparse
from pathlib import Path

from focuslock.cli.simulated_rigs import simulated_config
from focuslock.config import RigConfig, load_config
from focuslock.errors import InputError
from focuslock.sim import LENSES, SCENES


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
    return simulated_config(args.sim, given)
