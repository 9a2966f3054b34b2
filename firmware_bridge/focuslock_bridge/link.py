"""Bytes to and from a controller: the port, and the cutting of replies into bounded lines."""

import errno
import fcntl
import hashlib
import re
import socket
import termios
from contextlib import ExitStack, suppress
from typing import Protocol

import serial

MAX_LINE_BYTES = 256
READ_WAIT_S = 0.02


class Port(Protocol):
    def read(self, wait: bool) -> bytes:
        """Return what has arrived; with `wait`, allow `READ_WAIT_S` for the first byte."""

    def write(self, data: bytes) -> None: ...

    def close(self) -> None: ...


class LineSplitter:
    """Cuts a byte stream at any of `terminators`. Empty and overlong lines are dropped whole."""

    def __init__(self, terminators: bytes) -> None:
        self._boundary = re.compile(b"[" + re.escape(terminators) + b"]")
        self.pending = b""

    def feed(self, data: bytes) -> list[str]:
        *lines, rest = self._boundary.split(self.pending + data)
        self.pending = rest[: MAX_LINE_BYTES + 1]
        return [
            line.decode("ascii", "replace") for line in lines if 0 < len(line) <= MAX_LINE_BYTES
        ]


class SerialPort:
    """Anything that pyserial opens, held against other processes until it is closed."""

    def __init__(self, url: str, baud: int, dtr: bool = True) -> None:
        with ExitStack() as stack:
            try:
                self._open(url, baud, dtr, stack)
            except (OSError, ValueError, termios.error) as error:
                raise OSError(f"cannot open {url}: {_explain(error)}") from error
            self._held = stack.pop_all()

    def _open(self, url: str, baud: int, dtr: bool, stack: ExitStack) -> None:
        if "://" in url:
            # A network port has no file to lock. An abstract socket's name dies with its owner.
            claim = stack.enter_context(socket.socket(socket.AF_UNIX))
            claim.bind(f"\0focuslock-{hashlib.sha256(url.encode()).hexdigest()}")
        port = serial.serial_for_url(
            url, baud, timeout=READ_WAIT_S, exclusive=True, do_not_open=True
        )
        if not url.startswith("rfc2217://"):  # which has its own, and refuses this one
            port.write_timeout = 1.0
        port.dtr = port.rts = dtr
        port.open()
        stack.callback(port.close)
        self._serial = port
        if url.startswith("socket://"):
            with socket.fromfd(port.fileno(), socket.AF_INET, socket.SOCK_STREAM) as stream:
                stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if isinstance(port, serial.Serial):
            # With DTR left as it is on closing, the next opening does not reset an Arduino.
            modes = termios.tcgetattr(port)
            modes[2] &= ~termios.HUPCL
            termios.tcsetattr(port, termios.TCSANOW, modes)
            # pyserial's lock binds only programs that ask for it; this binds all but root.
            fcntl.ioctl(port, termios.TIOCEXCL)
            stack.callback(fcntl.ioctl, port, termios.TIOCNXCL)

    def read(self, wait: bool) -> bytes:
        return self._serial.read(max(self._serial.in_waiting, int(wait)))

    def write(self, data: bytes) -> None:
        self._serial.write(data)

    def close(self) -> None:
        with suppress(OSError):  # an unplugged port refuses even this
            self._held.close()


def _explain(error: Exception) -> str:
    match getattr(error, "errno", None):
        case errno.ENOENT:
            return "no such port; check the cable, and look in /dev/serial/by-id/ for its name"
        case errno.EACCES:
            return "permission denied; add this user to the port's group (usually dialout)"
        case errno.EAGAIN | errno.EBUSY | errno.EADDRINUSE:
            return "the port is in use; stop the service or the program that holds it"
    return str(error)
