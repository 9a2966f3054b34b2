"""The `focuslock-train` command."""

import logging
from collections.abc import Sequence
from pathlib import Path

from focuslock.cli import OK, Parser
from focuslock.errors import InputError
from focuslock_models.commands import positive, reporting_errors


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(
        prog="focuslock-train",
        description="Train a network on sweeps of your rig, or on the simulator. If it is"
        " interrupted, the same command resumes it.",
    )
    add = parser.add_argument
    add("sweeps", nargs="*", type=Path, metavar="SWEEP", help="with none, the simulator is used")
    add(
        "--network",
        choices=("cnn", "edge", "paper"),
        default="cnn",
        help="the defocus CNN (default), or a preset of the WaveMamba sharpness score",
    )
    add("--out", type=Path, help="folder for the model (default: build/train/NETWORK)")
    add("--steps", type=positive(int), help="how long to train")
    add("--seed", type=int, default=0)
    add(
        "--roi",
        type=int,
        nargs=4,
        metavar=("X", "Y", "WIDTH", "HEIGHT"),
        help="the region that the rig focuses on (default: as recorded, or the central 512x512)",
    )
    add(
        "--focus",
        type=float,
        nargs="+",
        metavar="POSITION",
        help="best focus in each sweep (default: found from the frames)",
    )
    add("--start", metavar="MODEL", help="go on from this model (on sweeps: the shipped one)")
    add("--pretrained", metavar="NAME|FOLDER", help="ImageNet weights: a hub name, or a folder")
    add("--device", choices=("cpu", "cuda"), default="cpu")
    args = parser.parse_args(argv)
    logging.basicConfig(format=f"{parser.prog}: %(message)s")

    def run() -> int:
        if args.seed < 0:
            raise InputError("--seed must be 0 or more")
        from focuslock_models.jobs import Request, train

        args.out = args.out or Path("build", "train", args.network)
        args.network = "mobilenetv2" if args.network == "cnn" else args.network
        print("\n".join(train(Request(**vars(args)))))
        return OK

    return reporting_errors(parser.prog, run)
