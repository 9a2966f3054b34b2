"""Speaking to systemd: readiness, the watchdog, and the journal's priorities."""

import logging
import math
import os
import socket
import sys
import time
from contextlib import suppress

PRIORITIES = {logging.DEBUG: 7, logging.INFO: 6, logging.WARNING: 4}
FEED_S = 0.5


def notify(message: str) -> None:
    """Does nothing outside systemd."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link, suppress(OSError):
            link.setblocking(False)
            link.sendto(message.encode(), "\0" + address[1:] if address[0] == "@" else address)


class Watchdog:
    def __init__(self) -> None:
        self._fed_s = -math.inf

    def feed(self) -> None:
        if (now_s := time.monotonic()) - self._fed_s >= FEED_S:
            self._fed_s = now_s
            notify("WATCHDOG=1")


class JournalFormatter(logging.Formatter):
    """The journal adds the time and the name, and reads a priority from each line's start."""

    def format(self, record: logging.LogRecord) -> str:
        priority = PRIORITIES.get(record.levelno, 3)
        return "\n".join(f"<{priority}>{line}" for line in super().format(record).splitlines())


class StatusHandler(logging.Handler):
    """Shows the latest news in `systemctl status`."""

    def emit(self, record: logging.LogRecord) -> None:
        notify("STATUS=" + " ".join(record.getMessage().split()))


def set_up_logging() -> None:
    stream, error_file = logging.StreamHandler(), os.fstat(sys.stderr.fileno())
    if os.environ.get("JOURNAL_STREAM") == f"{error_file.st_dev}:{error_file.st_ino}":
        stream.setFormatter(JournalFormatter())
    else:
        stream.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
    logging.basicConfig(handlers=[stream, StatusHandler()], force=True)
    logging.getLogger("focuslock").setLevel(logging.INFO)
