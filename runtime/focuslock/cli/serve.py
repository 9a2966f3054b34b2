"""`focuslock serve`: keep a rig in focus until told to end."""

import argparse
import logging
import os
import signal
from pathlib import Path

from focuslock.cli import OK
from focuslock.cli.socket_option import add_socket_option
from focuslock.service.systemd import Watchdog, notify, set_up_logging

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--config", type=Path, default=Path("rig.toml"), metavar="FILE", help="default: rig.toml")
    add("--state", type=Path, metavar="FOLDER", help="default: ~/.local/state/focuslock")
    add_socket_option(parser)
    add("--chart-out", action="store_true", help="only switch the chart's mirror and lamp out")


def run(args: argparse.Namespace) -> int:
    from focuslock.rig import load_config, switch_chart_out
    from focuslock.service import Supervisor, listening

    config = load_config(args.config)
    if args.chart_out:
        switch_chart_out(config)
        return OK
    set_up_logging()
    states = os.environ.get("XDG_STATE_HOME") or "~/.local/state"
    folder = args.state or Path(states, "focuslock").expanduser()
    with (
        Supervisor(config, folder, alive=Watchdog().feed) as supervisor,
        listening(supervisor, args.socket) as path,
    ):
        for ending in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            if signal.getsignal(ending) is not signal.SIG_IGN:
                signal.signal(ending, lambda *_: supervisor.stop())
        log.info("serving %s at %s", args.config, path)
        notify("READY=1")  # before the devices are there: a boot must not wait for them
        supervisor.run()
        notify("STOPPING=1")
    log.info("stopped")
    return OK
