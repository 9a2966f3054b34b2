"""The rig as the service has it: absent at first, perhaps, and liable to vanish."""

import logging
import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress

from focuslock.rig import Rig, RigConfig, switch_chart_out
from focuslock_bridge import PositionUnknown, SerialAxis
from focuslock_bridge.clock import Clock

LOOK_AGAIN_S = (1.0, 10.0)

log = logging.getLogger(__name__)


class RigConnection:
    """`fault` is None while the devices are believed to work."""

    def __init__(
        self, config: RigConfig, open_rig: Callable[[], AbstractContextManager[Rig]], clock: Clock
    ) -> None:
        self._config, self._open_rig, self._clock = config, open_rig, clock
        self._stack = ExitStack()
        self._look_s, self._pause_s = -math.inf, LOOK_AGAIN_S[0]
        self._chart_out = config.chart is None
        self.rig: Rig | None = None
        self.fault: str | None = None

    def ready(self, urgent: bool, try_cameras: bool) -> Rig | None:
        """Return the rig if it works. Otherwise look for it, when that is due. Nothing moves."""
        if self.rig and not self.fault:
            return self.rig
        if not urgent and self._clock.monotonic() < self._look_s:
            return None
        try:
            self._probe(self.rig or self._open(), try_cameras)
        except OSError as error:
            self.failed(error)
            self._pause_s = min(2 * self._pause_s, LOOK_AGAIN_S[1])
            return None
        if self.fault:
            log.info("the devices answer again")
        self.fault, self._pause_s = None, LOOK_AGAIN_S[0]
        return self.rig

    def failed(self, error: Exception) -> None:
        if (fault := str(error) or repr(error)) != self.fault:
            log.error("device fault: %s", fault)
        if self.rig and not self.fault:  # a run may have been cut short with the mirror in
            self._chart_out = self._config.chart is None
        self.fault, self._look_s = fault, self._clock.monotonic() + self._pause_s

    def close(self) -> None:
        try:
            if self.rig and self.rig.chart:
                self.rig.chart.switch_out()
        except OSError as error:
            log.error("%s", error)
        finally:
            self._stack.close()

    def _open(self) -> Rig:
        try:
            self.rig = self._stack.enter_context(self._open_rig())
        except Exception:
            if not self._chart_out:  # a missing camera or model must not leave the mirror in
                with suppress(OSError):
                    switch_chart_out(self._config)
                    self._chart_out = True
            raise
        return self.rig

    def _probe(self, rig: Rig, try_cameras: bool) -> None:
        locked_out = False
        for axis in rig.axes:
            try:
                axis.verify() if isinstance(axis, SerialAxis) else axis.position()
            except PositionUnknown:  # a run deals with that, as it may take a move
                locked_out = True
        if rig.chart and not self._chart_out:
            try:
                rig.chart.switch_out()
                self._chart_out = True
            except OSError:
                if not locked_out:  # in an alarm, Grbl refuses commands and has its outputs off
                    raise
        for camera in rig.cameras if self.fault and try_cameras else ():
            with camera.opened():
                pass


def has_moved(rig: Rig, readings: Sequence[float]) -> bool:
    """Whether something else has moved an axis from `readings`, by more than an encoder jitters."""
    return any(
        abs(drive.read() - reading) > max(3 * drive.travel.step, 1e-4 * drive.travel.full_span)
        for drive, reading in zip(rig.drives, readings, strict=True)
    )
