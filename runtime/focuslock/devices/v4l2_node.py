"""The few V4L2 ioctls that OpenCV does not pass on faithfully: controls and the true format."""

import fcntl
import os
import struct
from contextlib import suppress
from dataclasses import dataclass

FORMAT_BYTES, UNION_OFFSET = 200 + struct.calcsize("P"), struct.calcsize("P")
GET_FORMAT = 0xC0005604 | FORMAT_BYTES << 16
GET_CONTROL, SET_CONTROL = 0xC008561B, 0xC008561C
SINGLE_PLANE, MULTI_PLANE = 1, 9

AUTO_WHITE_BALANCE, AUTO_GAIN, GAIN = 0x0098090C, 0x00980912, 0x00980913
EXPOSURE_MODE, EXPOSURE_100_US, AUTO_FOCUS = 0x009A0901, 0x009A0902, 0x009A090C
MANUAL_EXPOSURE = 1


@dataclass(frozen=True)
class Format:
    fourcc: str
    width: int
    height: int
    row_bytes: int


class Node:
    def __init__(self, path: str) -> None:
        self.path = path
        try:
            self._descriptor = os.open(path, os.O_RDWR | os.O_NONBLOCK)
        except FileNotFoundError:
            raise OSError(f"no camera at {path}; look in /dev/v4l/by-id/ for its name") from None
        except PermissionError:
            raise OSError(f"no permission for {path}; add this user to the video group") from None

    def close(self) -> None:
        os.close(self._descriptor)

    def format(self) -> Format:
        for kind, layout in ((SINGLE_PLANE, "II4s4xI"), (MULTI_PLANE, "II4s12xI")):
            reply = bytearray(struct.pack("I", kind).ljust(FORMAT_BYTES, b"\0"))
            with suppress(OSError):
                fcntl.ioctl(self._descriptor, GET_FORMAT, reply)
                width, height, code, row_bytes = struct.unpack_from(layout, reply, UNION_OFFSET)
                return Format(code.decode("ascii", "replace"), width, height, row_bytes)
        raise OSError(f"{self.path} is not a video capture device; try the camera's other nodes")

    def get(self, control: int) -> int | None:
        """Return None where the camera has no such control."""
        try:
            reply = fcntl.ioctl(self._descriptor, GET_CONTROL, struct.pack("Ii", control, 0))
        except OSError:
            return None
        return int(struct.unpack("Ii", reply)[1])

    def set(self, control: int, value: int) -> bool:
        """Return whether the camera allowed it."""
        try:
            fcntl.ioctl(self._descriptor, SET_CONTROL, struct.pack("Ii", control, value))
        except OSError:
            return False
        return True
