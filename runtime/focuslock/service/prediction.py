"""What the service knows of focus: its last lock, and where warming has moved focus since."""

from focuslock.focusing import PairResult
from focuslock.rig import Rig, RigConfig, RigResult
from focuslock.rig.calibration import settings_of
from focuslock.search import Prior, Traits
from focuslock.service.state import Failure, Lock, StateStore, Target, timestamp
from focuslock.service.thermal import LAGS_S, Point, Slope, Temperatures, learn, remember

# Shares of the depth of field, half of which lies on each side of focus.
DRIFT, DEAD_BAND, MAX_CORRECTION, LEAST_SIGMA = 0.22, 0.1, 1.0, 0.03
FIRST_STEP_C = 1.0
STEP_C = (0.6, 5.0)  # above one count of a half-degree sensor; and no slope is trusted further
USUAL_LAGS = sum(lag_s < 500 for lag_s in LAGS_S)


class FocusPredictor:
    """Only `locked` changes the reference: no failure, cancel or move by hand does."""

    def __init__(self, config: RigConfig, store: StateStore) -> None:
        self._config, self._service, self._store = config, config.service, store
        self._state = store.load_state(settings_of(config))
        self.slope = self._slope()

    @property
    def lock(self) -> Lock | None:
        return self._state.lock

    @property
    def failure(self) -> Failure | None:
        return self._state.failure

    def locked(
        self, rig: Rig, result: RigResult | PairResult, target: Target, now_c: Temperatures | None
    ) -> None:
        chart, last = self._config.chart, self.lock
        results = result.runs if isinstance(result, PairResult) else (result,)
        positions = tuple(drive.position for drive in rig.drives)
        each_axis = zip(rig.drives, results, strict=True)
        # Another calibration shifts every position by half the change of backlash.
        new_series = last is not None and (
            _subject(last.target) != _subject(target) or last.calibration != _measured(rig)
        )
        lock = Lock(
            time=timestamp(),
            target=target,
            positions=positions,
            focus=positions[0] - (chart.scene_offset(target.subject_distance_m) if chart else 0),
            depth_of_field=min(each.depth_of_field or each.tolerance or 1 for each in results),
            blur_per_unit=results[0].blur_per_unit,
            temperatures_c=now_c,
            series=(last.series if last else 0) + new_series,
            traits=tuple(each.traits for each in results),
            approaches=tuple(drive.approach(each.traits.run_up) for drive, each in each_axis),
            calibration=_measured(rig),
        )
        points = self._state.points
        # With two cameras a lock shows the workpiece's place, and only one axis's drift.
        if now_c and len(positions) == 1:
            rounded_c = tuple(round(value_c, 3) for value_c in now_c)
            point = Point(focus=lock.focus, temperatures_c=rounded_c, series=lock.series)
            points = remember(points, point)
        self._update(lock=lock, points=points)
        self.slope = self._slope()

    def failed(self, reason: str, message: str, failed_check: str | None = None) -> None:
        failure = Failure(
            time=timestamp(), reason=reason, failed_check=failed_check, message=message
        )
        self._update(failure=failure)

    def traits(self, rig: Rig) -> tuple[Traits, ...] | None:
        """Return what the rig showed in the last lock, unless it has been calibrated since."""
        lock = self.lock
        return lock.traits if lock and lock.traits and lock.calibration == _measured(rig) else None

    def shift(self, now_c: Temperatures | None) -> float | None:
        """Return how far focus has moved since the lock, where that is known."""
        if not (self.lock and self.lock.temperatures_c and now_c and self.slope):
            return None
        return self.slope.shift(self.lock.temperatures_c, now_c)

    def prior(self, target: Target, now_c: Temperatures | None, doubtful: bool) -> Prior | None:
        """`doubtful` says that more than temperature may have moved focus."""
        if (lock := self.lock) is None:
            return None
        shift, depth = self.shift(now_c), lock.depth_of_field
        sigma = max(LEAST_SIGMA * depth, self.slope.scatter if self.slope else 0)
        if shift is None:
            sigma = depth * DRIFT
        elif self.slope and not self.slope.learnt:
            sigma += abs(shift) / 2
        if doubtful or _subject(target) != _subject(lock.target):
            sigma = max(sigma, depth)
        low, high = self._config.axis.allowed
        return Prior(min(max(lock.focus + (shift or 0), low), high), sigma, lock.blur_per_unit)

    def drift(self, now_c: Temperatures | None) -> float:
        """Return the change since the lock, as a share of that which calls for a refocus."""
        lock, slope = self.lock, self.slope
        if lock is None or now_c is None:
            return 0.0
        if (then_c := lock.temperatures_c) is None:  # the sensor was out, so nothing is known
            return 1.0
        changes_c = [abs(now - then) for now, then in zip(now_c, then_c, strict=True)]
        if self._service.drift_c:
            return changes_c[0] / self._service.drift_c
        if not (slope and slope.learnt):
            return max(changes_c[:USUAL_LAGS]) / FIRST_STEP_C
        likely = slice(max(slope.lag - 1, 0), slope.lag + 2)
        warming_c = max(changes_c[likely])
        steepest = abs(slope.units_per_c) + 2 * slope.error
        if self._compensates:
            return warming_c * max(steepest / self._cap(lock), 1 / (2 * STEP_C[1]))
        share_per_c = steepest / (DRIFT * lock.depth_of_field)
        return warming_c * min(max(share_per_c, 1 / STEP_C[1]), 1 / STEP_C[0])

    def correction(self, now_c: Temperatures | None, applied: float) -> float | None:
        """Return a new offset from the lock's position, if a move without a search is due."""
        if not (self.lock and self._compensates) or (shift := self.shift(now_c)) is None:
            return None
        (low, high), at, cap = (
            self._config.axis.allowed,
            self.lock.positions[0],
            self._cap(self.lock),
        )
        wanted = min(max(shift, -cap, low - at), cap, high - at)
        dead_band = self._service.dead_band or DEAD_BAND * self.lock.depth_of_field
        return wanted if abs(wanted - applied) >= dead_band else None

    @property
    def _compensates(self) -> bool:
        return self._service.compensate and self.slope is not None and self.slope.certain

    def _cap(self, lock: Lock) -> float:
        return self._service.max_correction or MAX_CORRECTION * lock.depth_of_field

    def _slope(self) -> Slope | None:
        stated = self._service.units_per_c
        return learn(self._state.points) or (None if stated is None else Slope(stated, 0.0))

    def _update(self, **fields: object) -> None:
        self._state = self._state.model_copy(update=fields)
        self._store.save("state.json", self._state)


def _measured(rig: Rig) -> str | None:
    return rig.calibration.measured if rig.calibration else None


def _subject(target: Target) -> object:
    """A subject's distance is left out: it changes the step from the chart, not the chart."""
    return target.roi, target.radius_um
