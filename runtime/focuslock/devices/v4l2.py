"""USB and CSI cameras through OpenCV's V4L2 back end, single- or multi-planar."""

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

import cv2
import numpy as np

from focuslock.devices import v4l2_node as v4l2
from focuslock.devices.pixel_formats import FORMATS, LUMA, decode, fourcc_of

FRESH_FRAME_S = 15.0
AUTO_EXPOSURE_S = 1.0
# Each automatic mode, the value that turns it off, and the setting that it was steering.
AUTOMATIC = (
    (v4l2.EXPOSURE_MODE, v4l2.MANUAL_EXPOSURE, v4l2.EXPOSURE_100_US),
    (v4l2.AUTO_GAIN, 0, v4l2.GAIN),
    (v4l2.AUTO_WHITE_BALANCE, 0, None),
    (v4l2.AUTO_FOCUS, 0, None),
)

log = logging.getLogger(__name__)


class V4l2Camera:
    """`latency_s` is the longest time from the start of an exposure to its frame's timestamp.

    Left out, it is one frame period for the read-out, plus the exposure. `dropped` counts the
    frames that were too old.
    """

    def __init__(
        self,
        device: str,
        *,
        size: tuple[int, int] | None = None,
        pixel_format: str | None = None,
        controls_device: str | None = None,
        latency_s: float | None = None,
    ) -> None:
        self.device = f"/dev/video{device}" if device.isdecimal() else device
        self.dropped = 0
        self._latency_s = latency_s
        self._exposure_s: float | None = None
        with ExitStack() as stack:
            node = stack.enter_context(closing(v4l2.Node(self.device)))
            self._controls = stack.enter_context(closing(v4l2.Node(controls_device or self.device)))
            found = node.format()
            self._video = cv2.VideoCapture(self.device, cv2.CAP_V4L2)
            stack.callback(self._video.release)
            if not self._video.isOpened():
                raise OSError(f"cannot capture from {self.device}; is another program using it?")
            usual = found.fourcc if found.fourcc in FORMATS else None
            fourcc = fourcc_of(pixel_format) if pixel_format else usual
            self._format = self._negotiate(node, fourcc, size or (found.width, found.height))
            self._last_stamp_s = self._grab()
            self._streaming_since_s = time.monotonic()
            self._held = stack.pop_all()
        self.full_scale = 2.0 ** (luma.bits if (luma := LUMA.get(self._format.fourcc)) else 8) - 1

    def close(self) -> None:
        self._held.close()

    def capture(self) -> np.ndarray:
        began_s = time.monotonic()
        while time.monotonic() < began_s + FRESH_FRAME_S:
            stamp_s = self._grab()
            # After a pause this overstates the period, but only for a frame that is too old anyway.
            period_s, self._last_stamp_s = stamp_s - self._last_stamp_s, stamp_s
            latency_s = self._latency_s
            if latency_s is None:
                latency_s = period_s + min(self._exposure_s or period_s, period_s)
            if stamp_s - latency_s >= began_s:
                return self._retrieve()
            self.dropped += 1
        raise OSError(f"{self.device} gave only old frames for {FRESH_FRAME_S:g} s")

    @contextmanager
    def hold_exposure(self) -> Iterator[None]:
        """Freeze the automatic modes that the camera lets us, and restore them afterwards."""
        controls = self._controls
        modes = [(mode, controls.get(mode), off, steered) for mode, off, steered in AUTOMATIC]
        active = [(mode, on, off, steered) for mode, on, off, steered in modes if on != off]
        with ExitStack() as restore:
            for mode, on, off, steered in active:
                if on is None:
                    continue
                time.sleep(max(self._streaming_since_s + AUTO_EXPOSURE_S - time.monotonic(), 0))
                reached = controls.get(steered) if steered else None
                if not controls.set(mode, off):
                    log.warning("%s does not let control %#x be held", self.device, mode)
                    continue
                restore.callback(controls.set, mode, on)
                if steered and reached is not None:  # or some fall back to an old manual value
                    controls.set(steered, reached)
            restore.callback(setattr, self, "_exposure_s", None)
            if controls.get(v4l2.EXPOSURE_MODE) == v4l2.MANUAL_EXPOSURE:
                self._exposure_s = (controls.get(v4l2.EXPOSURE_100_US) or 0) * 1e-4
            yield

    def _negotiate(self, node: v4l2.Node, fourcc: str | None, size: tuple[int, int]) -> v4l2.Format:
        """A setting can be reported as made when the driver chose another: read it all back."""
        if fourcc:
            self._video.set(cv2.CAP_PROP_FOURCC, int.from_bytes(fourcc.encode(), "little"))
        self._video.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
        self._video.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
        self._video.set(cv2.CAP_PROP_CONVERT_RGB, 0)
        got = node.format()
        if got.fourcc not in ((fourcc,) if fourcc else FORMATS) or (got.width, got.height) != size:
            raise OSError(
                f"{self.device} gives {got.width}x{got.height} {got.fourcc.strip()} when asked for "
                f"{size[0]}x{size[1]} {(fourcc or 'in any format').strip()}; "
                "choose from v4l2-ctl --list-formats-ext"
            )
        return got

    def _grab(self) -> float:
        """Take the oldest waiting frame, and return its timestamp on the monotonic clock."""
        if not self._video.grab():
            raise OSError(f"{self.device} gave no frame; is it unplugged, or in use elsewhere?")
        stamp_s = self._video.get(cv2.CAP_PROP_POS_MSEC) / 1000
        if not 0 < stamp_s < time.monotonic() + 1:
            raise OSError(f"{self.device} has no monotonic timestamps to tell old frames by")
        return stamp_s

    def _retrieve(self) -> np.ndarray:
        retrieved, buffer = self._video.retrieve()
        if not retrieved:
            raise OSError(f"{self.device} gave an empty frame")
        shape = self._format
        return decode(buffer, shape.fourcc, shape.width, shape.height, shape.row_bytes)
