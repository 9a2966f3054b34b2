"""The `focuslock` command. A subcommand is a module here, imported only when it is run.

Each has `configure(parser)` and `run(args)`, which returns the exit status.
"""

import argparse
import logging
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from focuslock.errors import InputError

OK, NOT_LOCKED, BAD_INPUT, DEVICE_FAULT, INTERRUPTED = 0, 1, 2, 3, 130

COMMANDS = {
    "focus": "focus once, on a rig, the simulator or a recorded sweep",
    "score": "measure the sharpness of each frame of a sweep",
    "init": "write a commented rig.toml",
    "doctor": "check a rig, and say how to mend each fault",
    "sweep": "record a through-focus sequence",
    "calibrate": "measure a rig's lens, motor and camera",
    "serve": "keep a rig in focus, unattended",
    "status": "ask the service whether focus is held",
    "trigger": "ask the service to refocus",
    "hold": "keep the lens still for a while",
    "release": "end a hold",
    "install": "install the systemd service",
}


class Parser(argparse.ArgumentParser):
    """Reports bad usage in one line, like any other bad input."""

    def error(self, message: str) -> NoReturn:
        self.exit(BAD_INPUT, f"{self.prog}: error: {message}\n")


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = Parser(prog="focuslock", description="Drive a lens to best focus, and prove it.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if words[:1] == [name]:
            module = import_module(f"{__name__}.{name}")
            module.configure(command)
            command.set_defaults(run=module.run)
    args = parser.parse_args(words)
    logging.basicConfig(format="focuslock: %(message)s")
    # Being told to end is an interruption too: the motor stops and the chart goes out.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return int(args.run(args))
    except InputError as error:
        print(f"focuslock: error: {error}", file=sys.stderr)
        return BAD_INPUT
    except OSError as error:
        print(f"focuslock: device fault: {error}", file=sys.stderr)
        return DEVICE_FAULT
    except KeyboardInterrupt:
        print("focuslock: interrupted", file=sys.stderr)
        return INTERRUPTED
