"""Talking to a running service: one line of JSON each way, over its Unix socket."""

import json
import os
import socket
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from focuslock.errors import InputError

SYSTEM_SOCKET = Path("/run/focuslock/control.sock")
ANSWER_S = 10.0
WAIT_S = 300.0
HOLD_S = 60.0

type Record = dict[str, Any]


def default_socket(serving: bool = False) -> Path:
    """Return $FOCUSLOCK_SOCKET, or else the socket of a user's own service, or the system's."""
    if named := os.environ.get("FOCUSLOCK_SOCKET"):
        return Path(named)
    if os.geteuid() and (folder := os.environ.get("XDG_RUNTIME_DIR")):
        own = Path(folder, "focuslock", SYSTEM_SOCKET.name)
        if serving or own.exists():
            return own
    return SYSTEM_SOCKET


class Client:
    """A bad request raises `InputError`; an absent service or a device fault, `OSError`."""

    def __init__(self, path: str | Path | None = None) -> None:
        self.path = Path(path) if path else default_socket()

    def status(self) -> Record:
        return self._ask("status")

    def trigger(
        self,
        *,
        wait: bool = True,
        roi: Sequence[int] | None = None,
        radius_um: float | None = None,
        subject_distance_m: float | None = None,
        timeout_s: float = WAIT_S,
    ) -> Record:
        """Refocus. Return the run's record, or without `wait`, what it is `waiting_for`."""
        box = None if roi is None else [int(side) for side in roi]
        target = {"roi": box, "radius_um": radius_um, "subject_distance_m": subject_distance_m}
        return self._ask("trigger", timeout_s, wait=wait, target=target)

    def hold(self, duration_s: float = HOLD_S, name: str = "default") -> Record:
        """Return the status once the lens is still, as it stays for `duration_s` at most."""
        return self._ask("hold", WAIT_S, duration_s=duration_s, name=name)

    def release(self, name: str = "default") -> bool:
        """Return whether that hold was still in force."""
        return bool(self._ask("release", name=name)["released"])

    @contextmanager
    def holding(self, duration_s: float = HOLD_S) -> Iterator[Record]:
        """Hold for a block. Raises `TimeoutError` at its end if the hold ran out before."""
        name = f"{os.getpid()}-{os.urandom(4).hex()}"
        try:
            yield self.hold(duration_s, name)
        finally:
            lasted = self.release(name)
        if not lasted:
            raise TimeoutError(f"the hold of {duration_s:g} s ran out, so the lens may have moved")

    def history(self) -> list[Record]:
        """Return the kept runs, oldest first, without their `result`."""
        return list(self._ask("history")["runs"])

    def run(self, number: int | None = None) -> Record:
        """Return one kept run in full; by default the last."""
        return self._ask("run", number=number)

    def events(self) -> Generator[Record, None, None]:
        """Follow each move's "start" and "end", from this call until the service stops."""
        replies = self._replies("follow", None, {})
        next(replies)
        return replies

    def _ask(self, command: str, timeout_s: float = ANSWER_S, **options: object) -> Record:
        with closing(self._replies(command, timeout_s, options)) as replies:
            return next(replies)

    def _replies(
        self, command: str, timeout_s: float | None, options: Record
    ) -> Generator[Record, None, None]:
        with socket.socket(socket.AF_UNIX) as link, link.makefile("rb") as lines:
            self._connect(link)
            link.sendall(json.dumps({"command": command, **options}).encode() + b"\n")
            link.settimeout(timeout_s)
            try:
                while (line := lines.readline()).endswith(b"\n"):
                    reply = json.loads(line)
                    if "error" in reply:
                        raise (InputError if reply["kind"] == "input" else OSError)(reply["error"])
                    yield reply
            except TimeoutError:
                raise TimeoutError(f"the service gave no answer within {timeout_s:g} s") from None
            if command != "follow":
                raise ConnectionError("the service ended before it answered")

    def _connect(self, link: socket.socket) -> None:
        link.settimeout(ANSWER_S)
        try:
            link.connect(str(self.path))
        except (FileNotFoundError, ConnectionRefusedError):
            advice = "see systemctl status focuslock, or run focuslock serve"
            raise ConnectionError(f"no service is listening at {self.path}; {advice}") from None
        except PermissionError:
            advice = "join its group with sudo usermod -aG focuslock $USER, and log in again"
            raise PermissionError(f"you may not open {self.path}; {advice}") from None
