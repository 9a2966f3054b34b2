"""`focuslock calibrate`: measure a rig's lens, motor and camera, and save the figures."""

import argparse
import json
import os
from pathlib import Path

from tqdm import tqdm

from focuslock.calibrate import NotMeasured, Outcome, calibrate
from focuslock.calibrate.summary import summary
from focuslock.cli import NOT_LOCKED, OK
from focuslock.cli.rig_options import add_rig_options, chosen_config
from focuslock.config import RigConfig
from focuslock.errors import InputError
from focuslock.report.calibration import write_calibration_report
from focuslock.rig.calibration import calibration_path, save_calibration
from focuslock.sim.microassembly import GEOMETRY


def configure(parser: argparse.ArgumentParser) -> None:
    add_rig_options(parser)
    parser.add_argument("--radius-um", type=float, help="two cameras: the sphere that is in view")
    parser.add_argument("--dry-run", action="store_true", help="measure, but save nothing")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--report", type=Path, metavar="FILE.html", help="also write a page")


def run(args: argparse.Namespace) -> int:
    config, radius_um = chosen_config(args), args.radius_um
    if args.sim == "microassembly" and config.sim:
        radius_um = GEOMETRY.radius_um if radius_um is None else radius_um
        sim = config.sim.model_copy(update={"radius_um": radius_um})
        config = config.model_copy(update={"sim": sim})
    path = None if args.dry_run else calibration_path(config)
    if path and not os.access(path.parent, os.W_OK):
        raise InputError(f"cannot write {path}: run as that folder's owner, or add --dry-run")
    outcome: Outcome | str
    try:
        with tqdm(unit=" frames", delay=1, leave=False, disable=None) as progress:
            outcome = calibrate(config, radius_um, progress.update)
    except NotMeasured as error:
        outcome = str(error)
        failure = {"calibrated": False, "message": outcome}
        print(json.dumps(failure) if args.json else f"Not calibrated. {outcome}")
    else:
        if path:
            save_calibration(path, outcome.calibration)
        print(_json(outcome, path) if args.json else _text(outcome, config, path))
    if args.report:
        write_calibration_report(args.report, outcome, config)
    return NOT_LOCKED if isinstance(outcome, str) else OK


def _json(outcome: Outcome, path: Path | None) -> str:
    head = {"calibrated": True, "frames": outcome.frames, "saved": path and str(path)}
    return json.dumps(head | outcome.calibration.model_dump(mode="json"))


def _text(outcome: Outcome, config: RigConfig, path: Path | None) -> str:
    lines = []
    for heading, figures in summary(outcome.calibration, config).items():
        lines += [heading, *(f"  {name:<20}{value}" for name, value in figures)]
    saved = f"saved in {path}" if path else "nothing saved"
    return "\n".join([*lines, f"Calibrated in {outcome.frames} frames; {saved}."])
