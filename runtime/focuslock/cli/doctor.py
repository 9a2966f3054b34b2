"""`focuslock doctor`: check a rig, and say how to mend each fault."""

import argparse
from pathlib import Path

from focuslock.cli import DEVICE_FAULT, OK
from focuslock.rig import load_config
from focuslock.rig.doctor import FAIL, Doctor


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, default=Path("rig.toml"), metavar="FILE")
    parser.add_argument("--home", action="store_true", help="home each axis first")
    parser.add_argument(
        "--move",
        action="store_true",
        help="also move each axis a little and back, and switch the chart in and out",
    )


def run(args: argparse.Namespace) -> int:
    config, failures = load_config(args.config), 0
    print(f"{'ok':6}{'config':12} {config.path}")
    for finding in Doctor(config, homing=args.home, moving=args.move).examine():
        print(f"{finding.verdict:6}{finding.part:12} {finding.detail}", flush=True)
        if finding.fix:
            print(f"{'':18} {finding.fix}.")
        failures += finding.verdict == FAIL
    print(f"{failures} to mend." if failures else "The rig is ready.")
    return DEVICE_FAULT if failures else OK
