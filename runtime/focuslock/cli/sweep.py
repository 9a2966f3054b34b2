"""`focuslock sweep`: record a through-focus sequence."""

import argparse
import logging
import math
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tqdm import tqdm

from focuslock.cli import OK
from focuslock.cli.rig_options import add_rig_options, chosen_config
from focuslock.devices import Thermometer
from focuslock.errors import InputError, check_number
from focuslock.frames import check_layout, resolve_roi
from focuslock.rig import Rig, open_rig
from focuslock.sweeps.files import MAX_FRAMES
from focuslock.sweeps.writer import SweepWriter

DEFAULT_FRAMES = 129
TEMPERATURE_EVERY_S = 5.0  # some sensors block for 0.75 s

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="a new folder for the frames")
    add_rig_options(parser)
    parser.add_argument("--from", dest="first", type=float, help="default: the lowest allowed")
    parser.add_argument("--to", dest="last", type=float, help="default: the highest allowed")
    spacing = parser.add_mutually_exclusive_group()
    spacing.add_argument("--frames", type=int, default=DEFAULT_FRAMES, help="default: %(default)s")
    spacing.add_argument("--step", type=float, help="the distance between frames")
    parser.add_argument("--oblique", action="store_true", help="record a rig's second camera")
    parser.add_argument("--whole", action="store_true", help="do not cut frames to camera.roi")


def run(args: argparse.Namespace) -> int:
    config, index = chosen_config(args), int(args.oblique)
    if index >= len(config.axes):
        raise InputError("--oblique needs a rig with two cameras")
    positions = _plan(args, config.axes[index].allowed)
    roi = None if args.whole else config.cameras[index].roi
    details = {"rig": config.name, "units": config.axes[index].units, "roi": roi}
    writer = SweepWriter(args.folder, len(positions), details | {"simulated": config.simulated})
    try:
        with open_rig(config) as rig, rig.ready():
            _record(rig, index, positions, roi, writer)
    finally:
        if 0 < writer.frames < len(positions):
            kept = f"kept {writer.frames} of {len(positions)} frames in {args.folder}"
            print(f"focuslock: {kept}", file=sys.stderr)
    print(f"{writer.frames} frames, from {positions[0]:g} to {positions[-1]:g}, in {args.folder}")
    return OK


def _plan(args: argparse.Namespace, allowed: tuple[float, float]) -> list[float]:
    first = allowed[0] if args.first is None else args.first
    last = allowed[1] if args.last is None else args.last
    for option, end in (("--from", first), ("--to", last)):
        if not allowed[0] <= end <= allowed[1]:
            raise InputError(f"{option} {end:g} is outside the allowed range {list(allowed)}")
    count = args.frames
    if args.step is not None:
        check_number("--step", args.step)
        count = math.floor(min(abs(last - first) / args.step, MAX_FRAMES) + 1e-9) + 1
        last = first + math.copysign((count - 1) * args.step, last - first)
    if first == last or not 2 <= count <= MAX_FRAMES:
        raise InputError(f"a sweep takes 2 to {MAX_FRAMES:,} frames, at different positions")
    return np.linspace(first, last, count).clip(*allowed).tolist()


def _record(
    rig: Rig, index: int, positions: list[float], roi: tuple[int, ...] | None, writer: SweepWriter
) -> None:
    camera, drive = rig.cameras[index], rig.drives[index]
    travel, spacing = drive.travel, positions[1] - positions[0]
    if abs(spacing) < travel.resolution * (1 - 1e-9):
        raise InputError(
            f"frames {abs(spacing):.3g} apart are closer than the axis's least step of "
            f"{travel.resolution:g}: give fewer --frames, or a --step"
        )
    start, temperatures = drive.read(), _temperatures(rig.thermometer)
    # Every frame is reached from the same side of the dead band.
    run_up = math.copysign(drive.run_up, spacing)
    with tqdm(positions, unit="frame", disable=None) as progress:
        for position in progress:
            drive.move_axis(position, run_up=run_up)
            check_layout(frame := camera.capture_fresh())
            kept = resolve_roi(frame.shape, roi).cut(frame) if roi else frame
            writer.add(kept, drive.reading, next(temperatures))
    drive.move_axis(start)


def _temperatures(thermometer: Thermometer | None) -> Iterator[float | None]:
    """A failing sensor leaves gaps in its column, and does not end the sweep."""
    reading_c, due_s, warned = None, -math.inf, False
    while True:
        if thermometer and time.monotonic() >= due_s:
            try:
                reading_c = thermometer.read()
            except OSError as error:
                if not warned:
                    log.warning("no temperature: %s", error)
                reading_c, warned = None, True
            due_s = time.monotonic() + TEMPERATURE_EVERY_S
        yield reading_c
