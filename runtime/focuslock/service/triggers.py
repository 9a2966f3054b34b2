"""When the service refocuses of its own accord."""

import math

from focuslock.config import RigConfig

RETRY_S = (5.0, 600.0)
LETS_GO = 0.5  # a drift that fell due stays due until it is back under this share


class Triggers:
    """A run that is due stays due, however long a hold, an interlock or a fault delays it."""

    def __init__(self, config: RigConfig, now_s: float) -> None:
        self._service = service = config.service
        # On a two-camera rig a move can hit the workpiece, so none is made unasked.
        usual = config.oblique is None
        at_start = usual if service.at_start is None else service.at_start
        self.on_drift = usual if service.on_drift is None else service.on_drift
        self.on_drift |= service.on_drift is None and service.drift_c is not None
        self._retry = usual if service.retry is None else service.retry
        self._owed = "start" if at_start else None
        self._drifted = False
        self._timer_s, self._rested_s, self._retry_s = now_s, -math.inf, -math.inf
        self.failures = 0

    def due(self, now_s: float, drift: float | None, blurred: bool) -> str | None:
        """Return the cause of a run that may start now. `drift` is None while it is unknown."""
        if drift is not None:
            self._drifted = self.on_drift and drift >= (LETS_GO if self._drifted else 1)
        if now_s < self._retry_s:
            return None
        if self._owed:
            return self._owed
        if self._service.every_s and now_s >= self._timer_s + self._service.every_s:
            return "timer"
        if now_s < self._rested_s:
            return None
        return "drift" if self._drifted and drift is not None else "tracking" if blurred else None

    def ended(self, now_s: float, locked: bool) -> None:
        self.failures = 0 if locked else self.failures + 1
        pause_s = min(RETRY_S[0] * 2 ** min(self.failures - 1, 16), RETRY_S[1])
        self._retry_s = -math.inf if locked else now_s + pause_s
        self._timer_s, self._rested_s = now_s, now_s + self._service.min_interval_s
        self._owed = "retry" if self._retry and not locked else None
        self._drifted = False

    def position_lost(self) -> None:
        """The axis went away after a lock, and may not be where it was left."""
        if self._retry:
            self._owed = self._owed or "recovery"

    def retry_in_s(self, now_s: float) -> float | None:
        return max(self._retry_s - now_s, 0.0) if self._owed == "retry" else None
