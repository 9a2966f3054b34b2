"""From raw readings to a temperature that can be acted on."""

import logging
import statistics
from collections import deque
from collections.abc import Callable

from focuslock.service.state import Failure, timestamp
from focuslock.service.thermal import LAGS_S, Temperatures, lagged
from focuslock_bridge.clock import Clock

PLAUSIBLE_C = (-90.0, 150.0)
JUMP_C = 5.0
POWER_UP_C = 85.0  # a DS18B20's, also when it is read through hwmon
AGREEING = 4  # readings that make a jump believable
FRESH_POLLS, SLOW_READ_S = 5, 3.0

log = logging.getLogger(__name__)


class TemperatureMonitor:
    """One thread may `sample` while others ask. One that `pauses` is not sampled during moves."""

    def __init__(self, read: Callable[[], float], clock: Clock, poll_s: float, pauses: bool):
        self._read, self._clock, self.pauses = read, clock, pauses
        self._fresh_s = FRESH_POLLS * poll_s + SLOW_READ_S
        self._accepted: deque[float] = deque(maxlen=3)
        self._doubted: deque[float] = deque(maxlen=AGREEING)
        self._latest: tuple[float, Temperatures] | None = None
        self._fault: str | None = None
        self.last_fault: Failure | None = None

    @property
    def temperatures_c(self) -> Temperatures | None:
        """The last good value, through each lag; None once that is old."""
        latest = self._latest
        return latest[1] if latest and self._clock.monotonic() - latest[0] < self._fresh_s else None

    @property
    def fault(self) -> str | None:
        silent = self.temperatures_c is None
        return self._fault or ("the temperature sensor does not answer" if silent else None)

    def sample(self) -> None:
        try:
            self._accept(self._read())
        except Exception as error:  # a user's own driver may raise anything
            if self._fault is None:
                log.warning("sensor fault: %s", error)
            self._fault = str(error) or repr(error)
            self.last_fault = Failure(time=timestamp(), reason="sensor_fault", message=self._fault)
            return
        if self._fault:
            log.info("the temperature sensor reads %.1f C again", self._accepted[-1])
        self._fault = None

    def _accept(self, reading_c: float) -> None:
        if not PLAUSIBLE_C[0] <= reading_c <= PLAUSIBLE_C[1]:
            raise OSError(f"the temperature sensor read {reading_c:g} C, which is not plausible")
        jumped = bool(self._accepted) and abs(reading_c - self._accepted[-1]) > JUMP_C
        if reading_c == POWER_UP_C and (jumped or not self._accepted):
            raise OSError("the temperature sensor read 85 C, as some do after losing power")
        if jumped:
            self._doubted.append(reading_c)
            if len(self._doubted) < AGREEING or max(self._doubted) - min(self._doubted) > JUMP_C:
                last_c = self._accepted[-1]
                raise OSError(f"the temperature jumped from {last_c:g} to {reading_c:g} C")
        self._doubted.clear()
        now_s = self._clock.monotonic()
        restart = jumped or self.temperatures_c is None
        self._accepted.extend([reading_c] * (3 if restart else 1))
        value_c = statistics.median(self._accepted)
        then_s, before = self._latest or (now_s, (value_c,) * len(LAGS_S))
        self._latest = now_s, lagged(before, value_c, now_s - then_s)
