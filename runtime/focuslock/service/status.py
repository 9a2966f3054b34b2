"""The service's account of itself."""

from focuslock.config.tables import Table
from focuslock.service.jobs import JobRunner
from focuslock.service.requests import Record, RequestQueue
from focuslock.service.state import StateStore
from focuslock.service.thermal import LAGS_S

VERSION = 1
OVERDUE = 2  # times the drift that calls for a refocus, which is about half the depth of field


def describe(runner: JobRunner, requests: RequestQueue, store: StateStore, now_s: float) -> Record:
    predictor, sensor, now_c = runner.predictor, runner.sensor, runner.temperatures_c
    lock, slope, holds, move = predictor.lock, predictor.slope, requests.holds(), requests.move
    doubt = runner.connection.fault or runner.doubt or _suspicion(runner)
    activity = "waiting" if runner.connection.fault else "held" if holds else "idle"
    return {
        "version": VERSION,
        "name": runner.config.name,
        "locked": doubt is None,
        "why_not": doubt,
        "activity": "moving" if move else activity,
        "positions": runner.readings,
        "temperature_c": now_c and now_c[0],
        "last_lock": lock
        and {
            "time": lock.time,
            "positions": list(lock.positions),
            "temperature_c": lock.temperatures_c and lock.temperatures_c[0],
            "depth_of_field": lock.depth_of_field,
            "target": _plain(lock.target),
        },
        "last_failure": _plain(predictor.failure),
        "retry_in_s": runner.triggers.retry_in_s(now_s),
        "runs": store.next_number - 1,
        "requests_waiting": requests.waiting,
        "holds": holds,
        "interlock": runner.objection,
        "device_fault": runner.connection.fault,
        "sensor_fault": sensor and sensor.fault,
        "last_sensor_fault": _plain(sensor.last_fault if sensor else None),
        "storage_fault": store.fault,
        "thermal": slope
        and {
            "units_per_c": slope.units_per_c,
            "lag_s": LAGS_S[slope.lag],
            "learnt": slope.learnt,
            "correction": runner.correction,
        },
    }


def _suspicion(runner: JobRunner) -> str | None:
    """Why a lock that nothing has disturbed may be out of date all the same."""
    predictor, now_c = runner.predictor, runner.temperatures_c
    if runner.tracker.lost:
        return "sharpness has fallen since the last lock"
    shift = predictor.shift(now_c) if predictor.slope and predictor.slope.learnt else None
    if shift is not None and predictor.lock:
        drifted = abs(shift - runner.correction) > predictor.lock.depth_of_field / 2
    else:
        drifted = predictor.drift(now_c) >= OVERDUE
    return "the temperature has changed too much since the last lock" if drifted else None


def _plain(table: Table | None) -> Record | None:
    return table.model_dump(mode="json") if table else None
