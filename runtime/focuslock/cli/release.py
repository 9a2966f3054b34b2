"""`focuslock release`: end a hold."""

import argparse

from focuslock.cli import NOT_LOCKED, OK
from focuslock.cli.socket_option import add_socket_option
from focuslock.service.client import Client


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--name", default="default", help="as it was given to focuslock hold")
    add_socket_option(parser)


def run(args: argparse.Namespace) -> int:
    if Client(args.socket).release(args.name):
        print("Released.")
        return OK
    print(f"There is no hold named {args.name!r}. If it ran out, the lens may have moved.")
    return NOT_LOCKED
