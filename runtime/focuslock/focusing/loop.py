"""The blocking loop: it moves and captures as a search asks, and goes back if there is no lock."""

import math
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from focuslock.devices import Camera
from focuslock.errors import check_number
from focuslock.focusing.result import FocusResult, Step
from focuslock.focusing.trace import TimedModel, Trace
from focuslock.inference import DefocusModel, ScoreModel
from focuslock.motion.cancelling import Cancelled, check_cancel
from focuslock.motion.drive import Drive
from focuslock.search import Reason, Search, SearchResult


class FocusRun:
    """One search on one camera and Drive. Making it checks the options, and moves nothing.

    The options are those of `autofocus`. Any that are not named here go to the `Search`.
    """

    def __init__(
        self,
        camera: Camera,
        drive: Drive,
        strategy: str = "predictive",
        *,
        model: DefocusModel | None = None,
        learned: ScoreModel | None = None,
        timeout_s: float | None = None,
        cancel: threading.Event | None = None,
        on_step: Callable[[Step], object] | None = None,
        **options: Any,
    ) -> None:
        if timeout_s is not None:
            check_number("timeout_s", timeout_s)
        self._camera, self._drive, self._strategy = camera, drive, strategy
        self._timeout_s, self._cancel = timeout_s or math.inf, cancel
        self._trace, self._network = Trace(on_step), learned or model
        self._start, self._earlier_moves = drive.read(), drive.moves
        for name, network in (("model", model), ("learned", learned)):
            if network is not None:
                options[name] = TimedModel(network, self._trace)
        self._search = Search(
            drive.axis.limits,
            drive.position,
            strategy=strategy,
            window=drive.travel.ends,
            resolution=drive.travel.resolution or None,
            stops=drive.travel.stops,
            backlash=drive.backlash,
            **options,
        )

    def execute(self) -> FocusResult:
        drive, trace = self._drive, self._trace
        try:
            found = self._follow()
        except Cancelled:
            found = self._search.give_up(Reason.CANCELLED)
        except Exception:
            # After a fault of its own the axis may not know where it is: leave it alone.
            if not (drive.faulted and drive.moves > self._earlier_moves):
                with suppress(OSError):
                    self._go_back()
            raise
        else:
            if not found.locked:
                self._go_back()
        trace.score()
        network = self._network if trace.inferences else None
        return FocusResult(
            **vars(replace(found, position=drive.reading)),
            trace=tuple(trace.steps),
            strategy=self._strategy,
            start=self._start,
            moves=drive.moves - self._earlier_moves,
            inferences=trace.inferences,
            stage_s=trace.spent_s(),
            backend=network.backend if network else None,
            backend_reason=network.backend_reason if network else None,
        )

    def _follow(self) -> SearchResult:
        search, drive, trace = self._search, self._drive, self._trace
        while (position := search.ask()) is not None:
            if sum(trace.spent_s().values()) > self._timeout_s:
                return search.give_up(Reason.TIMED_OUT)
            purpose, wants_frame, frame = search.purpose, search.wants_frame, None
            with trace.timing("move"):
                drive.move_lens(position, self._cancel, settle=wants_frame, meanwhile=trace.score)
            trace.score()
            if wants_frame:
                with trace.timing("capture"):
                    frame = self._camera.capture()
                check_cancel(self._cancel)
                search.full_scale = getattr(self._camera, "full_scale", None)
            if (sample := search.tell(frame, drive.position)) is not None:
                trace.note(sample, purpose)
        assert search.result is not None
        return search.result

    def _go_back(self) -> None:
        with self._trace.timing("move"), suppress(Cancelled):
            self._drive.move_axis(self._start, self._cancel)
