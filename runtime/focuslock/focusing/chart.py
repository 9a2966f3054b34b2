"""The built-in chart: its lamp and mirror, and the move from its focus to the scene's."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from focuslock.focusing.result import FocusResult
from focuslock.motion.cancelling import Cancelled
from focuslock.motion.drive import Drive
from focuslock.search import Reason

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Chart:
    """`send` gives one command to the controller. `settle_s` is the wait after each switch."""

    send: Callable[[str], None]
    commands_in: Sequence[str]
    commands_out: Sequence[str]
    settle_s: float

    def switch_out(self) -> None:
        """Send every command, even if one fails: a mirror left in blinds the camera."""
        faults = []
        for command in self.commands_out:
            try:
                self.send(command)
            except OSError as fault:
                faults.append(fault)
        if faults:
            raise OSError(f"the chart may still be in view: {faults[0]}")

    @contextmanager
    def in_view(self, cancel: threading.Event | None = None) -> Iterator[None]:
        try:
            for command in self.commands_in:
                self.send(command)
            (cancel or threading.Event()).wait(self.settle_s)
            yield
        except BaseException:
            try:
                self.switch_out()
            except OSError as fault:  # it must not hide what went wrong first
                log.error("%s", fault)
            raise
        self.switch_out()
        (cancel or threading.Event()).wait(self.settle_s)


def move_to_scene(
    result: FocusResult, offset: float, drive: Drive, cancel: threading.Event | None
) -> FocusResult:
    """Follow a lock on the chart with the move to the scene, or go back if that is out of reach."""
    began_s, earlier_moves, reason = time.perf_counter(), drive.moves, result.reason
    target, approach = drive.position + offset, drive.approach(result.traits.run_up)
    reading = drive.reading_for(target, approach)
    try:
        if offset and reading != drive.travel.clamp(reading):
            above = reading > drive.travel.high
            reason = Reason.BEYOND_UPPER_LIMIT if above else Reason.BEYOND_LOWER_LIMIT
            drive.move_axis(result.start, cancel)
        elif offset:
            drive.place_lens(target, approach, cancel)
    except Cancelled:
        reason = Reason.CANCELLED
    return replace(
        result,
        locked=reason is result.reason,
        reason=reason,
        position=drive.reading,
        moves=result.moves + drive.moves - earlier_moves,
        stage_s={**result.stage_s, "move": result.stage_s["move"] + time.perf_counter() - began_s},
    )
