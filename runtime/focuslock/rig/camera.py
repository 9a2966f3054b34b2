"""A rig's camera: opened when it is needed, and opened afresh after a fault."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from pathlib import Path

import numpy as np

from focuslock.config.devices import CameraConfig
from focuslock.devices import Camera
from focuslock.devices.plugins import open_plugin
from focuslock.errors import FrameError


def open_camera(config: CameraConfig, folder: Path, stack: ExitStack) -> Camera:
    """Open a real camera, to be closed with `stack`."""
    if config.driver == "v4l2":
        from focuslock.devices.v4l2 import V4l2Camera

        video = V4l2Camera(
            str(config.device),
            size=(config.width, config.height) if config.width and config.height else None,
            pixel_format=config.format,
            controls_device=config.controls_device,
            latency_s=config.latency_s,
        )
        return stack.enter_context(closing(video))
    if config.driver == "genicam":
        from focuslock.devices.genicam import GenicamCamera

        camera = GenicamCamera(
            Path(str(config.producer)),
            serial=config.serial,
            pixel_format=config.format,
            sensor_roi=config.sensor_roi,
        )
        return stack.enter_context(closing(camera))
    plugin: Camera = open_plugin(config.driver, config.options, folder, ("capture",), stack)
    return plugin


class RigCamera:
    """A `Camera`. One that is `shared` is left free for other programs between runs."""

    def __init__(
        self, open_device: Callable[[ExitStack], Camera], shared: bool, late_frames: int = 0
    ) -> None:
        self._open_device, self._shared, self._late_frames = open_device, shared, late_frames
        self._device: Camera | None = None
        self._held = ExitStack()

    @property
    def full_scale(self) -> float | None:
        return getattr(self._device, "full_scale", None)

    def open(self) -> Camera:
        if self._device is None:
            with ExitStack() as stack:
                self._device = self._open_device(stack)
                self._held = stack.pop_all()
        return self._device

    def close(self) -> None:
        self._device = None
        self._held.close()

    def capture(self) -> np.ndarray:
        return self.open().capture()

    def capture_fresh(self) -> np.ndarray:
        """Pass over the frames that calibration found to be late. A search does that by itself."""
        for _ in range(self._late_frames):
            self.capture()
        return self.capture()

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Have the camera for one run. A bad frame in it is the device's fault, not the user's."""
        keep = False
        try:
            self.open()
            yield
            keep = not self._shared
        except FrameError as error:
            raise OSError(f"the camera gave a bad frame: {error}") from error
        finally:
            if not keep:
                self.close()

    @contextmanager
    def hold_exposure(self) -> Iterator[None]:
        with getattr(self.open(), "hold_exposure", nullcontext)():
            yield
