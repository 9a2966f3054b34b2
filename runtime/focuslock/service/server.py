"""The Unix socket. Each client has a thread, so none can delay the control loop or another."""

import json
import queue
import select
import socket
import threading
import time
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from focuslock.config.tables import Count, Flag, Positive, Table, Text
from focuslock.errors import InputError
from focuslock.service.client import HOLD_S, default_socket
from focuslock.service.requests import Record
from focuslock.service.supervisor import Supervisor
from focuslock.service.validation import checked

MAX_REQUEST_BYTES = 4096
PATIENCE_S = 2.0  # for a whole request to arrive, and for a reply to be taken
MOST_CLIENTS = 128
MOST_LINGERING = 32  # of those, followers and others who wait on the loop
MOST_UNREAD_EVENTS = 1000
CHECK_S = 1.0


class Bare(Table):
    pass


class Subject(Table):
    roi: tuple[int, int, int, int] | None = None
    radius_um: Positive | None = None
    subject_distance_m: Annotated[float, Field(strict=True, gt=0)] | None = None


class Trigger(Table):
    wait: Flag = False
    target: Subject = Subject()


class Release(Table):
    name: Annotated[Text, Field(max_length=64)] = "default"


class Hold(Release):
    duration_s: Positive = HOLD_S


class PastRun(Table):
    number: Count | None = None


@contextmanager
def listening(supervisor: Supervisor, path: str | Path | None = None) -> Iterator[Path]:
    """Answer clients at `path` within the block. Only this user and group can open it."""
    path = Path(path) if path else default_socket(serving=True)
    with socket.socket(socket.AF_UNIX) as listener, ExitStack() as stack:
        try:
            path.parent.mkdir(mode=0o750, parents=True, exist_ok=True)
            _clear_stale(path)
            listener.bind(str(path))
            stack.callback(path.unlink, missing_ok=True)
            path.chmod(0o660)
        except OSError as error:
            cause = error.strerror or error
            raise InputError(f"cannot listen at {path}: {cause}; name another socket") from error
        listener.listen(MOST_CLIENTS)  # only now can anyone connect
        server = Server(supervisor, listener)
        accepting = threading.Thread(target=server.accept, name="socket", daemon=True)
        accepting.start()
        try:
            yield path
        finally:
            server.closing = True
            listener.shutdown(socket.SHUT_RDWR)
            accepting.join()
            server.see_off()


def _clear_stale(path: Path) -> None:
    if not path.is_socket():
        return
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        try:
            probe.connect(str(path))
        except ConnectionRefusedError:
            return path.unlink()
    raise OSError("another service is there")


class Server:
    def __init__(self, supervisor: Supervisor, listener: socket.socket) -> None:
        self._supervisor, self._listener = supervisor, listener
        self._clients: list[threading.Thread] = []
        self._lingering = threading.BoundedSemaphore(MOST_LINGERING)
        self.closing = False

    def accept(self) -> None:
        while not self.closing:
            try:
                link, _ = self._listener.accept()
            except OSError:  # shut down, or out of descriptors for now
                time.sleep(0.01)
                continue
            link.settimeout(PATIENCE_S)
            self._clients = [client for client in self._clients if client.is_alive()]
            if len(self._clients) >= MOST_CLIENTS:
                with link, suppress(OSError):
                    _send(link, {"error": "the service has too many clients", "kind": "fault"})
                continue
            self._clients.append(threading.Thread(target=self._serve, args=(link,), daemon=True))
            self._clients[-1].start()

    def see_off(self) -> None:
        """Give the last replies and events time to go out."""
        deadline_s = time.monotonic() + CHECK_S / 2
        for client in self._clients:
            client.join(max(deadline_s - time.monotonic(), 0))

    def _serve(self, link: socket.socket) -> None:
        with link, suppress(OSError):
            try:
                reply = self._answer(link, _receive(link))
            except Exception as error:
                kind = "input" if isinstance(error, InputError) else "fault"
                reply = {"error": str(error) or repr(error), "kind": kind}
            if reply is not None:
                _send(link, reply)

    def _answer(self, link: socket.socket, request: Record) -> Record | None:
        supervisor = self._supervisor
        match request.pop("command", None):
            case "status":
                checked(Bare, request)
                return supervisor.status()
            case "trigger":
                return self._trigger(link, checked(Trigger, request))
            case "hold":
                hold = checked(Hold, request)
                supervisor.hold(hold.duration_s, hold.name)
                return supervisor.status()
            case "release":
                return {"released": supervisor.release(checked(Release, request).name)}
            case "history":
                checked(Bare, request)
                return {"runs": supervisor.history()}
            case "run":
                return supervisor.past_run(checked(PastRun, request).number)
            case "follow":
                checked(Bare, request)
                self._follow(link)
                return None
        raise InputError("command must be status, trigger, hold, release, history, run or follow")

    def _trigger(self, link: socket.socket, request: Trigger) -> Record:
        options = request.target.model_dump()
        if not request.wait:
            status = self._supervisor.status()
            if status["interlock"]:
                raise OSError(status["interlock"])
            self._supervisor.trigger(**options)
            delay = status["device_fault"] or ("the lens is held" if status["holds"] else None)
            return {"waiting_for": delay}
        with self._room_to_linger():
            answer = self._supervisor.trigger(**options)
            while not wait([answer], CHECK_S).done:
                if self.closing or _has_left(link):
                    raise OSError("the service is stopping")
            return answer.result()

    def _follow(self, link: socket.socket) -> None:
        events: queue.SimpleQueue[Record] = queue.SimpleQueue()

        def note(event: Record) -> None:
            if events.qsize() <= MOST_UNREAD_EVENTS:
                events.put(event)

        with self._room_to_linger(), self._supervisor.following(note):
            _send(link, {"following": True})
            while not (events.empty() and (self.closing or _has_left(link))):
                if events.qsize() > MOST_UNREAD_EVENTS:
                    raise OSError("events were lost, as they were not read in time")
                with suppress(queue.Empty):
                    _send(link, events.get(timeout=CHECK_S))

    @contextmanager
    def _room_to_linger(self) -> Iterator[None]:
        if not self._lingering.acquire(blocking=False):
            raise OSError(f"{MOST_LINGERING} clients are waiting or following already")
        try:
            yield
        finally:
            self._lingering.release()


def _receive(link: socket.socket) -> Record:
    data, deadline_s = b"", time.monotonic() + PATIENCE_S
    try:
        while b"\n" not in data and len(data) <= MAX_REQUEST_BYTES:
            link.settimeout(max(deadline_s - time.monotonic(), 1e-3))
            if not (more := link.recv(MAX_REQUEST_BYTES + 1)):
                break
            data += more
    except TimeoutError:
        raise InputError(f"no whole line came within {PATIENCE_S:g} s") from None
    finally:
        link.settimeout(PATIENCE_S)
    if len(line := data.partition(b"\n")[0]) > MAX_REQUEST_BYTES:
        raise InputError(f"a request is {MAX_REQUEST_BYTES} bytes at most")
    with suppress(ValueError, RecursionError):
        if isinstance(request := json.loads(line), dict):
            return request
    raise InputError('a request is one line of JSON, such as {"command": "status"}')


def _send(link: socket.socket, reply: dict[str, Any]) -> None:
    link.sendall(json.dumps(reply).encode() + b"\n")


def _has_left(link: socket.socket) -> bool:
    """One that has only closed its sending side, as socat does, is still listening."""
    poller = select.poll()
    poller.register(link, select.POLLHUP)
    return bool(poller.poll(0))
