"""GenICam cameras (GigE Vision, USB3 Vision) through harvesters and the maker's .cti producer."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from focuslock.errors import InputError
from focuslock.frames import Roi

try:
    from genicam import genapi, gentl
    from harvesters.core import Harvester
except ImportError as error:
    raise InputError("GenICam cameras need the genicam extra: pip install harvesters") from error

FRAME_S = 5.0
AUTOMATIC = ("ExposureAuto", "GainAuto", "BalanceWhiteAuto")
# With automatic exposure, a triggered camera adapts only while it is taking frames.
AUTO_EXPOSURE_FRAMES = 8


@contextmanager
def _as_device_faults() -> Iterator[None]:
    try:
        yield
    except (gentl.GenericException, genapi.GenericException) as error:
        raise OSError(f"GenICam camera: {' '.join(str(error).split()) or repr(error)}") from error


class GenicamCamera:
    """Each frame is triggered, or else has an acquisition of its own, so none can be old.

    With `sensor_roi`, frames are that part of the sensor, cropped there as far as it allows.
    Whatever is changed on the camera is put back by `close`.
    """

    def __init__(
        self,
        producer: Path,
        *,
        serial: str | None = None,
        pixel_format: str | None = None,
        sensor_roi: Sequence[int] | None = None,
    ) -> None:
        if not producer.is_file():
            raise InputError(f"camera.producer: {producer} does not exist; name the maker's .cti")
        self.full_scale: float | None = None
        with _as_device_faults(), ExitStack() as stack:
            harvester = stack.enter_context(Harvester())
            harvester.add_file(str(producer))
            harvester.update()
            self._acquirer = harvester.create(_choose(harvester.device_info_list, serial))
            stack.callback(self._acquirer.destroy)
            self._features = self._acquirer.remote_device.node_map
            if pixel_format and not self._change("PixelFormat", pixel_format, stack):
                offered = ", ".join(self._features.PixelFormat.symbolics)
                raise InputError(f"camera.format: the camera offers {offered}, not {pixel_format}")
            self._crop = self._crop_on_sensor(Roi(*sensor_roi), stack) if sensor_roi else None
            self._change("AcquisitionMode", "Continuous", stack)
            self._change("TriggerSelector", "FrameStart", stack)
            self.triggered = self._change("TriggerSource", "Software", stack)
            self.triggered = self.triggered and self._change("TriggerMode", "On", stack)
            if not self.triggered:
                self._change("TriggerMode", "Off", stack)
            stack.callback(self._acquirer.stop)
            self._held = stack.pop_all()

    def close(self) -> None:
        with suppress(OSError), _as_device_faults():  # an unplugged camera cannot be put back
            self._held.close()

    def capture(self) -> np.ndarray:
        with _as_device_faults(), ExitStack() as stack:
            # Stopping discards every buffer, also the late frame of a trigger that timed out.
            stack.callback(self._acquirer.stop)
            if not self._acquirer.is_acquiring():
                self._acquirer.start()
            if self.triggered:
                self._features.TriggerSoftware.execute()
            timeout_s = FRAME_S + (self._value("ExposureTime") or 0) / 1e6
            if (buffer := self._acquirer.try_fetch(timeout=timeout_s)) is None:
                raise OSError("the GenICam camera gave no whole frame; check its link's bandwidth")
            with buffer:
                frame = self._copy(buffer.payload.components[0])
            if self.triggered:
                stack.pop_all()
            return frame

    @contextmanager
    def hold_exposure(self) -> Iterator[None]:
        """Freeze the automatic modes that the camera lets us, and restore them afterwards."""
        with _as_device_faults(), ExitStack() as restore:
            active = [name for name in AUTOMATIC if self._value(name) == "Continuous"]
            for _ in range(AUTO_EXPOSURE_FRAMES if active else 0):
                self.capture()
            for name in active:
                self._change(name, "Off", restore)
            yield

    def _value(self, name: str) -> Any:
        feature = getattr(self._features, name, None)
        return feature.value if feature is not None and genapi.is_readable(feature) else None

    def _change(self, name: str, value: str | int, restore: ExitStack) -> bool:
        """Set a feature until `restore` closes. Return whether it now has that value."""
        before, feature = self._value(name), getattr(self._features, name, None)
        if before in (None, value) or feature is None or not genapi.is_writable(feature):
            return bool(before == value)
        if isinstance(value, str) and value not in feature.symbolics:
            return False
        feature.value = value
        restore.callback(setattr, feature, "value", before)
        return True

    def _crop_on_sensor(self, roi: Roi, restore: ExitStack) -> Roi:
        """Read out the least window that holds `roi`. Return what is left to cut from frames."""
        left = self._narrow("OffsetX", "Width", roi.x, roi.width, restore)
        top = self._narrow("OffsetY", "Height", roi.y, roi.height, restore)
        return roi._replace(x=roi.x - left, y=roi.y - top)

    def _narrow(self, offset: str, side: str, start: int, length: int, restore: ExitStack) -> int:
        movable = self._value(offset) is not None and self._change(offset, 0, restore)
        size = getattr(self._features, side)
        whole = size.max if movable else size.value
        if start + length > whole:
            raise InputError(f"camera.sensor_roi: the sensor's {side.lower()} is only {whole} px")
        if not movable:
            return 0
        first = start - start % getattr(self._features, offset).inc
        wanted = max(start + length - first, size.min)
        wanted += -(wanted - size.min) % size.inc
        if first + wanted > whole:
            first, wanted = 0, whole
        self._change(side, wanted, restore)
        return first if self._change(offset, first, restore) else 0

    def _copy(self, image: Any) -> np.ndarray:
        """The buffer goes back to the producer, so the frame must not share its memory."""
        layout = re.match(r"(Mono|Bayer[RGB]{2}|RGB|BGR)(a?)(\d+)", image.data_format)
        if layout is None:
            raise InputError(f"camera.format: {image.data_format} is not supported; use Mono8")
        kind, alpha, bits = layout.groups()
        channels = 3 + bool(alpha) if kind in ("RGB", "BGR") else 1
        rows = image.data.reshape(image.height, -1)[:, : image.width * channels]
        frame = rows.reshape(image.height, image.width, channels)
        frame = frame[..., 0] if channels == 1 else frame[..., :3]
        frame = self._crop.cut(frame) if self._crop else frame
        self.full_scale = 2.0 ** int(bits) - 1
        if kind.startswith("Bayer"):
            return _without_mosaic(frame)
        return np.array(frame[..., ::-1] if kind == "RGB" else frame, order="C")


def _without_mosaic(frame: np.ndarray) -> np.ndarray:
    """A colour mosaic looks like the finest detail. Any 2x2 block holds each filter's share."""
    return cv2.blur(frame, (2, 2))


def _choose(devices: Sequence[Any], serial: str | None) -> int:
    serials = [str(device.serial_number) for device in devices]
    found = [index for index, number in enumerate(serials) if serial in (None, number)]
    if len(found) > 1:
        raise InputError(f"camera.serial: missing; choose from {', '.join(serials)}")
    if not found:
        present = ", ".join(serials) or "none; check its cable, power and network address"
        raise OSError(f"the GenICam camera was not found. Present: {present}")
    return found[0]
