"""The service's account of itself."""

from focuslock.rig.tables import Table
from focuslock.service.desk import Desk, Record
from focuslock.service.keeper import Keeper
from focuslock.service.state import VERSION, Store
from focuslock.service.thermal import LAGS_S

OVERDUE = 2  # times the drift that calls for a refocus, which is about half the depth of field


def describe(keeper: Keeper, desk: Desk, store: Store, now_s: float) -> Record:
    memory, sensor, now_c = keeper.memory, keeper.sensor, keeper.temperatures_c
    lock, slope, holds, move = memory.lock, memory.slope, desk.holds(), desk.move
    doubt = keeper.hardware.fault or keeper.doubt or _suspicion(keeper)
    activity = "waiting" if keeper.hardware.fault else "held" if holds else "idle"
    return {
        "version": VERSION,
        "name": keeper.config.name,
        "locked": doubt is None,
        "why_not": doubt,
        "activity": "moving" if move else activity,
        "positions": keeper.readings,
        "temperature_c": now_c and now_c[0],
        "last_lock": lock
        and {
            "time": lock.time,
            "positions": list(lock.positions),
            "temperature_c": lock.temperatures_c and lock.temperatures_c[0],
            "depth_of_field": lock.depth_of_field,
            "target": _plain(lock.target),
        },
        "last_failure": _plain(memory.failure),
        "retry_in_s": keeper.triggers.retry_in_s(now_s),
        "runs": store.next_number - 1,
        "requests_waiting": desk.waiting,
        "holds": holds,
        "interlock": keeper.objection,
        "device_fault": keeper.hardware.fault,
        "sensor_fault": sensor and sensor.fault,
        "last_sensor_fault": _plain(sensor.last_fault if sensor else None),
        "storage_fault": store.fault,
        "thermal": slope
        and {
            "units_per_c": slope.units_per_c,
            "lag_s": LAGS_S[slope.lag],
            "learnt": slope.learnt,
            "correction": keeper.correction,
        },
    }


def _suspicion(keeper: Keeper) -> str | None:
    """Why a lock that nothing has disturbed may be out of date all the same."""
    memory, now_c = keeper.memory, keeper.temperatures_c
    if keeper.tracker.lost:
        return "sharpness has fallen since the last lock"
    shift = memory.shift(now_c) if memory.slope and memory.slope.learnt else None
    if shift is not None and memory.lock:
        drifted = abs(shift - keeper.correction) > memory.lock.depth_of_field / 2
    else:
        drifted = memory.drift(now_c) >= OVERDUE
    return "the temperature has changed too much since the last lock" if drifted else None


def _plain(table: Table | None) -> Record | None:
    return table.model_dump(mode="json") if table else None
