"""`focuslock hold`: keep the lens still during a capture."""

import argparse

from focuslock.cli import OK
from focuslock.cli.socket_option import add_socket_option
from focuslock.service.client import HOLD_S, Client


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("seconds", nargs="?", type=float, default=HOLD_S, help="its expiry (default: %(default)g)")
    add("--name", default="default", help="tells one program's hold from another's")
    add_socket_option(parser)


def run(args: argparse.Namespace) -> int:
    status = Client(args.socket).hold(args.seconds, args.name)
    caution = "" if status["locked"] else f" It is not known to be in focus: {status['why_not']}"
    print(f"The lens stays still for {args.seconds:g} s, or until focuslock release.{caution}")
    return OK
