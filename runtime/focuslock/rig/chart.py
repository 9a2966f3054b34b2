"""The built-in chart: its lamp and mirror, and the move from its focus to the scene's."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from focuslock.devices import Axis
from focuslock.rig.config import ChartConfig
from focuslock.rig.device_config import AxisConfig
from focuslock.search import FocusResult, Reason
from focuslock.search.settings import Travel
from focuslock.search.stage import Cancelled, Stage

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RigResult(FocusResult):
    """After a lock on a chart, `position` is the scene's focus and `chart_position` the chart's.

    `lens_position` is `position` less the lens's lag within a stated backlash.
    """

    chart_position: float | None = None
    lens_position: float | None = None


@dataclass(frozen=True)
class Chart:
    config: ChartConfig
    send: Callable[[str], None]

    def switch_out(self) -> None:
        """Send every command, even if one fails: a mirror left in blinds the camera."""
        faults = []
        for command in self.config.switch_out:
            try:
                self.send(command)
            except OSError as fault:
                faults.append(fault)
        if faults:
            raise OSError(f"the chart may still be in view: {faults[0]}")

    @contextmanager
    def in_view(self, cancel: threading.Event | None = None) -> Iterator[None]:
        try:
            for command in self.config.switch_in:
                self.send(command)
            (cancel or threading.Event()).wait(self.config.settle_s)
            yield
        except BaseException:
            try:
                self.switch_out()
            except OSError as fault:  # it must not hide what went wrong first
                log.error("%s", fault)
            raise
        self.switch_out()
        (cancel or threading.Event()).wait(self.config.settle_s)


class TrackedAxis:
    """Follows the lens through the dead band, from the positions that a search reads."""

    def __init__(self, axis: Axis, config: AxisConfig) -> None:
        self.config, self._axis = config, axis
        self.limits, self.move_to = axis.limits, axis.move_to
        self.lens_position = math.nan
        for member in ("resolution", "stop", "start_move", "wait"):
            if hasattr(axis, member):
                setattr(self, member, getattr(axis, member))

    def position(self) -> float:
        reading, slack = self._axis.position(), self.config.backlash / 2
        before = reading if math.isnan(self.lens_position) else self.lens_position
        self.lens_position = min(max(before, reading - slack), reading + slack)
        return reading


def move_to_scene(
    result: RigResult, offset: float, axis: TrackedAxis, cancel: threading.Event | None
) -> RigResult:
    """Follow a lock on the chart with the move to the scene, or go back if that is out of reach."""
    config = axis.config
    began_s, travel = time.perf_counter(), Travel.of(axis, config.window)
    stage, slack = Stage(axis, travel, config.backlash, cancel), config.backlash / 2
    stage.position = axis.lens_position
    target, reason = stage.position + offset, result.reason
    needed = target + slack * ((offset > 0) - (offset < 0))
    if offset and not travel.low <= needed <= travel.high:
        reason = Reason.BEYOND_UPPER_LIMIT if offset > 0 else Reason.BEYOND_LOWER_LIMIT
    try:
        if reason is result.reason:
            stage.go(target)
        else:
            stage.start = result.start
            stage.go_back()
    except Cancelled:
        reason = Reason.CANCELLED
    return replace(
        result,
        locked=reason is result.reason,
        reason=reason,
        position=stage.reading,
        chart_position=result.position,
        moves=result.moves + stage.moves,
        stage_s={**result.stage_s, "move": result.stage_s["move"] + time.perf_counter() - began_s},
    )
