"""`focuslock score`: the sharpness of each frame of a sweep, and the best one."""

import argparse
import json
from pathlib import Path

from tqdm import tqdm

from focuslock.cli import OK
from focuslock.measures import MEASURES
from focuslock.report import write_score_report
from focuslock.sweeps import open_sweep
from focuslock.sweeps.scoring import CLASSICAL, Scores, score_sweep


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sweep", type=Path, help="a folder of frames, a multi-page TIFF or a video")
    parser.add_argument(
        "--measure",
        choices=MEASURES,
        help="compute only this, and rank by it (default: all classical ones, ranked by smsg)",
    )
    parser.add_argument(
        "--roi",
        type=int,
        nargs=4,
        metavar=("X", "Y", "WIDTH", "HEIGHT"),
        help="score this region (default: the whole frame)",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--report", type=Path, metavar="FILE.html", help="also write a page")


def run(args: argparse.Namespace) -> int:
    sweep = open_sweep(args.sweep)
    with tqdm(sweep, unit="frame", delay=1, leave=False, disable=None) as frames:
        scores = score_sweep(sweep, [args.measure] if args.measure else CLASSICAL, args.roi, frames)
    print(json.dumps(scores.to_dict()) if args.json else _table(scores))
    if args.report:
        write_score_report(args.report, scores, sweep)
    return OK


def _table(scores: Scores) -> str:
    best = scores.best
    rows = [["frame", "position", "brightness", *best.measures, "score", ""]]
    for frame in scores.frames:
        numbers = [frame.brightness, *frame.measures.values(), frame.score]
        cells = [_printable(frame.name), f"{frame.position:.10g}", *(f"{n:.4g}" for n in numbers)]
        rows.append([*cells, "<- best" if frame is best else ""])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in rows
    ]
    verdict = (
        f"best: {best.name} at position {best.position:.10g} "
        f"(by {scores.measure}; positions from {scores.positions_from})"
    )
    return "\n".join([*lines, "", *map(_printable, [verdict, *scores.notes])])


def _printable(text: str) -> str:
    """A file's name must not drive the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)
