"""`focuslock init`: write a commented rig.toml."""

import argparse
from importlib.resources import files
from pathlib import Path

from focuslock.cli import OK
from focuslock.errors import InputError

SIMULATED = """\
# The simulated aerial rig. Focus it with: focuslock focus --config rig.toml
version = 1

[camera]
driver = "sim"

[axis]
driver = "sim"
limits = [0, 512]
tolerance = 2

[temperature]
driver = "sim"

[sim]
seed = 0                    # draws the start, the focus and the lighting
lens = "wide"
scene = "chart"
# controller = "grbl"       # drive it through a real driver, a pty and an emulator
"""


def template() -> str:
    return files("focuslock").joinpath("config", "template.toml").read_text(encoding="utf-8")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", type=Path, default=Path("rig.toml"), metavar="FILE")
    parser.add_argument("--sim", action="store_true", help="describe the simulator, ready to run")


def run(args: argparse.Namespace) -> int:
    path = args.path / "rig.toml" if args.path.is_dir() else args.path
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(SIMULATED if args.sim else template())
    except FileExistsError:
        raise InputError(f"{path} exists, and was left as it is; name another file") from None
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    edit = "" if args.sim else "Set its camera, port and limits. "
    print(f"Wrote {path}. {edit}Check it with: focuslock doctor --config {path}")
    return OK
