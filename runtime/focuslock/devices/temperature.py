"""The lens's temperature, from the kernel's hwmon, IIO and 1-wire files or a controller's probe.

A sensor is looked up at each reading, since its number changes when it is plugged in again.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

SYSFS = Path("/sys")
FOLDERS = {"hwmon": "class/hwmon/*", "iio": "bus/iio/devices/iio:*", "w1": "bus/w1/devices/*-*"}
DS18B20_POWER_UP_C = 85.0


@dataclass(frozen=True)
class CheckedThermometer:
    """A `Thermometer` that turns anything but a possible temperature into a fault."""

    source: Callable[[], float]

    def read(self) -> float:
        """Return degrees Celsius, or raise `OSError`. Some sensors block for 0.75 s."""
        try:
            reading_c = float(self.source())
        except (TypeError, ValueError) as error:
            raise OSError(f"the temperature sensor gave no number: {error}") from error
        if not -273.15 < reading_c < math.inf:
            raise OSError(f"the temperature sensor read {reading_c}")
        return reading_c


@dataclass(frozen=True)
class KernelSensor:
    """A `Thermometer`. `driver` is a key of `FOLDERS`, and `name` or `device` picks the sensor."""

    driver: str
    name: str | None = None
    device: Path | None = None
    channel: str | None = None

    def read(self) -> float:
        folder = self._find()
        if self.driver == "w1":
            return _read_w1(folder)
        if self.driver == "hwmon":
            return _number(folder / f"{self.channel or 'temp1'}_input") / 1000
        return _read_iio(folder, self.channel or "temp") / 1000

    def _find(self) -> Path:
        if self.device:  # a bus address, such as /sys/bus/i2c/devices/1-0048, or the folder itself
            inside = [*self.device.glob("hwmon/hwmon*"), *self.device.glob("iio:device*")]
            return inside[0] if inside else self.device
        names = {folder: _name(folder) for folder in sorted(SYSFS.glob(FOLDERS[self.driver]))}
        found = [folder for folder, name in names.items() if self.name in (None, name)]
        if len(found) == 1:
            return found[0]
        if found:
            places = ", ".join(str(folder.resolve()) for folder in found)
            raise OSError(f"several sensors fit; set temperature.device to one of {places}")
        present = ", ".join(names.values()) or "none; is its kernel driver or overlay loaded?"
        wanted = f" named {self.name}" if self.name else ""
        raise OSError(f"there is no {self.driver} sensor{wanted}. Present: {present}")


def _name(folder: Path) -> str:
    return (folder / "name").read_text().strip() if (folder / "name").exists() else folder.name


def _number(path: Path) -> float:
    return float(path.read_text())


def _read_iio(folder: Path, channel: str) -> float:
    if (processed := folder / f"in_{channel}_input").exists():
        return _number(processed)

    def term(name: str, default: float) -> float:
        """A channel's own value, or else the one that all temperature channels share."""
        paths = (folder / f"in_{channel}_{name}", folder / f"in_temp_{name}")
        return next((_number(path) for path in paths if path.exists()), default)

    return (_number(folder / f"in_{channel}_raw") + term("offset", 0.0)) * term("scale", 1.0)


def _read_w1(folder: Path) -> float:
    report = (folder / "w1_slave").read_text()
    # A bus held low reads as all zeros, whose checksum is also zero and so passes.
    reading = re.search(r"YES\n(?!(?:00 ){9}).*t=(-?\d+)", report)
    if reading is None:
        raise OSError(f"1-wire sensor {folder.name} failed its checksum; check wiring and pull-up")
    if (reading_c := int(reading[1]) / 1000) == DS18B20_POWER_UP_C:
        raise OSError(f"1-wire sensor {folder.name} gave its power-up value, 85; check its supply")
    return reading_c
