"""Ways to reach an emulator: a pty for real serial clients, or memory on a virtual clock."""

import os
import select
import threading
import tty
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from focuslock_bridge.emulators.base import Emulator
from focuslock_bridge.link import READ_WAIT_S


class MemoryPort:
    """A `Port` wired straight to an emulator. It waits on the emulator's clock."""

    def __init__(self, emulator: Emulator) -> None:
        self._emulator = emulator
        self._arrived = b""

    def read(self, wait: bool) -> bytes:
        data, self._arrived = self._arrived + self._emulator.exchange(), b""
        if wait and not data:
            self._emulator.clock.sleep(min(READ_WAIT_S, self._emulator.quiet_s()))
            return self._emulator.exchange()
        return data

    def write(self, data: bytes) -> None:
        self._arrived += self._emulator.exchange(data)

    def close(self) -> None:
        self._arrived = b""


@contextmanager
def serve_descriptor(emulator: Emulator, descriptor: int) -> Iterator[None]:
    """Run the emulator in a thread, on a pty's master or a connected socket."""
    wake, ring = os.pipe()
    os.set_blocking(descriptor, False)

    def serve() -> None:
        with suppress(ConnectionError):
            while True:
                ready = select.select([descriptor, wake], [], [], min(emulator.quiet_s(), 0.1))[0]
                data = os.read(descriptor, 4096) if descriptor in ready else b""
                if wake in ready or (ready and not data):
                    return
                if output := emulator.exchange(data):
                    with suppress(BlockingIOError):  # like a UART, it talks whether heard or not
                        os.write(descriptor, output)

    thread = threading.Thread(target=serve, name="emulator", daemon=True)
    thread.start()
    try:
        yield
    finally:
        os.close(ring)
        thread.join()
        os.close(wake)


@contextmanager
def serve_on_pty(emulator: Emulator) -> Iterator[str]:
    """Yield the path of a serial port with the emulator behind it. Leaving unplugs it."""
    with ExitStack() as stack:
        master, slave = os.openpty()
        stack.callback(os.close, master)
        stack.callback(os.close, slave)
        tty.setraw(slave)
        stack.enter_context(serve_descriptor(emulator, master))
        yield os.ttyname(slave)
