"""`focuslock status`: what the service is doing, and what it has done."""

import argparse
import json
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from focuslock.cli import NOT_LOCKED, OK
from focuslock.cli.socket_option import add_socket_option
from focuslock.errors import InputError
from focuslock.service.client import Client, Record


def configure(parser: argparse.ArgumentParser) -> None:
    view = parser.add_mutually_exclusive_group()
    view.add_argument("--history", action="store_true", help="list the kept runs")
    view.add_argument("--follow", action="store_true", help="print each move's start and end")
    view.add_argument("--run", type=int, dest="number", metavar="N", help="show one kept run")
    add = parser.add_argument
    add("--report", type=Path, metavar="FILE.html", help="write a page about --run, or the last")
    add("--json", action="store_true", help="print JSON")
    add_socket_option(parser)


def run(args: argparse.Namespace) -> int:
    client = Client(args.socket)
    if args.report and (args.history or args.follow):
        raise InputError("--report is about one run: name it with --run")
    if args.follow:
        for event in client.events():
            plain = f"{event['time']} {event['event']} {event['trigger']} {event.get('reason', '')}"
            print(json.dumps(event) if args.json else plain.rstrip(), flush=True)
    elif args.history:
        runs = client.history()
        print(json.dumps(runs) if args.json else "\n".join(map(run_line, runs)) or "No runs yet.")
    elif args.report or args.number is not None:
        record = client.run(args.number)
        print(json.dumps(record) if args.json else run_line(record))
        if args.report:
            _write_report(args.report, record)
    else:
        status = client.status()
        print(json.dumps(status) if args.json else "\n".join(_lines(status)))
        return OK if status["locked"] else NOT_LOCKED
    return OK


def run_line(record: Record) -> str:
    heading = f"Run {record['run']}, {_when(record)} ({record['trigger']})"
    if record["locked"]:
        return f"{heading}: locked at {_place(record['position'])} after {record['frames']} frames."
    return f"{heading}: not locked ({record['reason']}). {record['message']}"


def _write_report(path: Path, record: Record) -> None:
    if record["result"] is None:
        raise InputError(f"run {record['run']} has no search to report: {record['message']}")
    from focuslock.report import write_focus_report

    title = f"Run {record['run']} ({record['trigger']}), {_when(record)}"
    write_focus_report(path, record["result"], title=title)


def _lines(status: Record) -> Iterator[str]:
    lock, thermal = status["last_lock"], status["thermal"]
    if status["locked"]:
        yield f"Focus is held at {_place(status['positions'] or [])}, since {_when(lock)}."
    else:
        yield f"Focus is not held: {status['why_not']}"
        if lock:
            yield f"Last lock: {_place(lock['positions'])}, {_when(lock)}"
    if status["temperature_c"] is not None:
        yield f"Temperature: {status['temperature_c']:.1f} C"
    if thermal:
        source = f"learnt, with a lag of {thermal['lag_s']} s" if thermal["learnt"] else "as set"
        yield f"Focus moves {thermal['units_per_c']:.3g} units a degree ({source})"
    for name, left_s in status["holds"].items():
        yield f"Hold {name!r}: {left_s:.0f} s left"
    for key in ("interlock", "sensor_fault", "storage_fault"):
        if status[key]:
            yield f"{key.replace('_', ' ').capitalize()}: {status[key]}"
    if (past := status["last_sensor_fault"]) and not status["sensor_fault"]:
        yield f"Last sensor fault: {_when(past)}: {past['message']}"
    if failure := status["last_failure"]:
        yield f"Last failure: {_when(failure)} ({failure['reason']}): {failure['message']}"
    if status["retry_in_s"]:
        yield f"Next try in {status['retry_in_s']:.0f} s"


def _when(record: Record) -> str:
    time = datetime.fromisoformat(record["time"]).astimezone().strftime("%Y-%m-%d %H:%M:%S")
    warmth_c = record.get("temperature_c")
    return time if warmth_c is None else f"{time} at {warmth_c:.1f} C"


def _place(position: float | list[float]) -> str:
    each = position if isinstance(position, list) else [position]
    return " and ".join(f"{value:.6g}" for value in each)
