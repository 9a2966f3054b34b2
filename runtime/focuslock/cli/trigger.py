"""`focuslock trigger`: ask the service to refocus."""

import argparse
import json

from focuslock.cli import NOT_LOCKED, OK
from focuslock.cli.socket_option import add_socket_option
from focuslock.cli.status import run_line
from focuslock.errors import InputError
from focuslock.service.client import WAIT_S, Client

LONGEST_WAIT_S = 86_400


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--wait", action="store_true", help="wait for the run, and print its result")
    add("--timeout", type=float, default=WAIT_S, metavar="S", help="default: %(default)g")
    add("--roi", type=int, nargs=4, metavar=("X", "Y", "W", "H"), help="default: the config's")
    add("--radius", type=float, metavar="UM", help="the ball's radius, for two cameras")
    add("--distance", type=float, metavar="M", help="the subject's distance, for a built-in chart")
    add("--json", action="store_true", help="print JSON")
    add_socket_option(parser)


def run(args: argparse.Namespace) -> int:
    if not 0 < args.timeout <= LONGEST_WAIT_S:
        raise InputError(f"--timeout must be above 0, and {LONGEST_WAIT_S} s at most")
    reply = Client(args.socket).trigger(
        wait=args.wait,
        roi=args.roi,
        radius_um=args.radius,
        subject_distance_m=args.distance,
        timeout_s=args.timeout,
    )
    if args.json:
        print(json.dumps(reply))
    elif args.wait:
        print(run_line(reply))
    else:
        print(
            "Asked for a refocus" + (f", but {delay}." if (delay := reply["waiting_for"]) else ".")
        )
    return NOT_LOCKED if args.wait and not reply["locked"] else OK
