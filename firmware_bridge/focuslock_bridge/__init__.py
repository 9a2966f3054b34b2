"""Serial motor controllers as focus axes."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from focuslock_bridge.axis import SerialAxis
from focuslock_bridge.controller import Controller
from focuslock_bridge.drivers.grbl import Grbl
from focuslock_bridge.drivers.marlin import Marlin
from focuslock_bridge.drivers.moonlite import Moonlite
from focuslock_bridge.drivers.simplefoc import SimpleFoc
from focuslock_bridge.errors import PositionUnknown
from focuslock_bridge.link import SerialPort

DRIVERS: dict[str, type[Controller]] = {
    driver.name: driver for driver in (Grbl, Marlin, Moonlite, SimpleFoc)
}
CONTROLLERS = tuple(DRIVERS)

__all__ = [
    "CONTROLLERS",
    "DRIVERS",
    "Controller",
    "PositionUnknown",
    "SerialAxis",
    "open_controller",
]


@contextmanager
def open_controller(
    kind: str, port: str, *, baud: int | None = None, dtr: bool = True
) -> Iterator[Controller]:
    """Connect to a controller of one of the `CONTROLLERS` kinds. Nothing moves."""
    driver = DRIVERS[kind]
    with closing(driver(lambda: SerialPort(port, baud or driver.baud, dtr), port)) as controller:
        controller.connect()
        yield controller
