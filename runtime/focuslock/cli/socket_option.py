"""The option with which a command names the service's socket."""

import argparse
from pathlib import Path

from focuslock.service.client import SYSTEM_SOCKET


def add_socket_option(parser: argparse.ArgumentParser) -> None:
    default = f"default: $FOCUSLOCK_SOCKET, or that of your own service, or {SYSTEM_SOCKET}"
    parser.add_argument("--socket", type=Path, metavar="PATH", help=default)
