"""Check a rig part by part. One part's failure does not hide the others'."""

import grp
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from focuslock.config import RigConfig
from focuslock.config.devices import AxisConfig, CameraConfig
from focuslock.devices import Axis
from focuslock.errors import InputError
from focuslock.frames import check_layout, full_scale, resolve_roi, to_grey
from focuslock.inference import npu
from focuslock.rig.calibration import Calibration, load_calibration
from focuslock.rig.camera import RigCamera
from focuslock.rig.drives import build_drive
from focuslock.rig.homing import home, unknown_position_advice
from focuslock.rig.opening import DeviceOpener
from focuslock_bridge import SerialAxis

OK, WARN, FAIL = "ok", "warn", "FAIL"
DARK_SHARE, DIM_SHARE = 0.04, 0.15
CLIPPED_SHARES = (0.02, 0.5)
PAUSE_S, TIMED_FRAMES = 0.5, 12
TEST_MOVE_SHARE = 0.02
LIKELY_C = (-60.0, 100.0)


@dataclass(frozen=True)
class Finding:
    verdict: str
    part: str
    detail: str
    fix: str = ""


type Findings = Iterator[Finding]


class Doctor:
    """Nothing moves unless `homing` or `moving` is set."""

    def __init__(self, config: RigConfig, *, homing: bool = False, moving: bool = False) -> None:
        self._config, self._homing, self._moving = config, homing, moving
        self._calibration: Calibration | None = None
        self._roi_shape: tuple[int, ...] | None = None

    def examine(self) -> Findings:
        with ExitStack() as stack:
            yield from _guarded("calibration", self._load_calibration())
            devices = DeviceOpener(self._config, stack, self._calibration)
            self._config = devices.config
            if self._homing:
                yield from _guarded("homing", self._home(devices))
            for index, prefix in enumerate(("", "oblique ")[: len(self._config.axes)]):
                yield from _guarded("port", self._axis(devices, index), prefix)
                yield from _guarded("camera", self._camera(devices, index), prefix)
            yield from _guarded("geometry", self._geometry())
            yield from _guarded("chart", self._chart(devices))
            yield from _guarded("sensor", self._sensor(devices))
            yield from _guarded("model", self._model(devices))

    def _load_calibration(self) -> Findings:
        self._calibration = load_calibration(self._config)
        measured = f"measured {self._calibration.measured}" if self._calibration else "none in use"
        yield Finding(OK, "calibration", measured)

    def _home(self, devices: DeviceOpener) -> Findings:
        each = enumerate(self._config.axes)
        home([(build_drive(devices.axis(index), config), config) for index, config in each])
        yield Finding(OK, "homing", "done")

    def _axis(self, devices: DeviceOpener, index: int) -> Findings:
        config = self._config.axes[index]
        if denied := _permission(config.port):
            yield denied
            return
        if config.port:
            controller = devices.controller(config)
            yield Finding(OK, "port", f"{controller.label} is accessible, free and answers")
        yield from _guarded("controller", self._controller(devices.axis(index), config))

    def _controller(self, axis: Axis, config: AxisConfig) -> Findings:
        if isinstance(axis, SerialAxis):
            for detail, fix in axis.controller.cautions():
                yield Finding(WARN, "controller", detail, fix)
            if axis.unknown and config.unknown_position != "trust":
                refused, detail = config.unknown_position == "refuse", f"unknown: {axis.unknown}"
                advice = unknown_position_advice(axis) if refused else "The next run homes first"
                yield Finding(FAIL if refused else WARN, "position", detail, advice)
                return
            if axis.unknown:
                axis.trust()
        position, (low, high) = axis.position(), config.allowed
        resolution = getattr(axis, "resolution", 0) or 0
        detail = f"{config.driver} at {position:g}, allowed {low:g} to {high:g}"
        if not low <= position <= high:
            yield Finding(FAIL, "position", detail, "Check limits and scale, or move it inside")
            return
        yield Finding(OK, "controller", detail + f", in steps of {resolution:g}" * bool(resolution))
        if (config.tolerance or resolution) < resolution:
            yield Finding(WARN, "tolerance", "it is finer than one step", "Raise axis.tolerance")
        if self._moving:
            reach = max(TEST_MOVE_SHARE * (high - low), 4 * resolution)
            target = (
                min(position + reach, high) if position < (low + high) / 2 else position - reach
            )
            drive, began_s = build_drive(axis, config), time.monotonic()
            drive.move_axis(target)
            reached, taken_s = drive.reading, time.monotonic() - began_s
            drive.move_axis(position)
            verdict = OK if abs(reached - target) < reach * 0.75 else FAIL
            detail = f"asked {target:g}, read {reached:g} after {taken_s * 1000:.0f} ms; moved back"
            yield Finding(verdict, "move", detail, "Check the motor's power" * (verdict == FAIL))

    def _camera(self, devices: DeviceOpener, index: int) -> Findings:
        config = self._config.cameras[index]
        if denied := _permission(config.device):
            yield denied
            return
        with closing(devices.camera(index)) as camera, camera.hold_exposure():
            grey, white, described = _look(camera, config)
            self._roi_shape = grey.shape
            yield Finding(OK, "camera", described)
            yield from _exposure(grey, white, self._config.chart is not None)
            yield _freshness(camera, config)

    def _geometry(self) -> Findings:
        if self._config.oblique:
            radius_um = self._config.pair_geometry().radius_um
            yield Finding(OK, "geometry", f"the reference sphere's radius is {radius_um:g} um")

    def _chart(self, devices: DeviceOpener) -> Findings:
        if (chart := devices.chart()) and self._moving:
            with chart.in_view(), closing(devices.camera(0)) as camera:
                grey, white, _ = _look(camera, self._config.camera)
            yield Finding(OK, "chart", "switched in and out; its exposure follows")
            yield from _exposure(grey, white, of_scene_only=False)
        elif chart:
            yield Finding(OK, "chart", "not switched; --move tries it")

    def _sensor(self, devices: DeviceOpener) -> Findings:
        if (thermometer := devices.thermometer()) is None:
            yield Finding(OK, "sensor", "none is configured")
            return
        reading_c, config = thermometer.read(), self._config.temperature
        detail, name = f"{reading_c:.1f} C", (config and config.name) or ""
        if not LIKELY_C[0] <= reading_c <= LIKELY_C[1]:
            yield Finding(FAIL, "sensor", detail, "No lens is at that: check wiring and channel")
        elif name.endswith("_thermal"):
            yield Finding(WARN, "sensor", detail, "It follows processor load; put one on the lens")
        elif config and config.driver == "controller":
            yield Finding(OK, "sensor", f"{detail}; compare it, as a missing probe can read well")
        else:
            yield Finding(OK, "sensor", detail)

    def _model(self, devices: DeviceOpener) -> Findings:
        if (model := devices.model()) is None:
            yield Finding(OK, "model", "none is configured, and the default strategy needs none")
        elif self._roi_shape and not model.accepts(self._roi_shape):
            height, width = model.manifest.input_shape[2:]
            yield Finding(FAIL, "model", "the roi does not fit", f"Make the roi {width}x{height}")
        else:
            detail = f"trained for {model.manifest.rig}"
            foreign = "simulated" in detail and self._config.camera.driver != "sim"
            fix = "Train one for this rig with focuslock-train, or remove [model]" * foreign
            yield Finding(WARN if foreign else OK, "model", detail, fix)
        if model and model.backend != "rknn" and npu.on_board():
            fix = "Until that is mended, the model runs on the processor"
            yield Finding(WARN, "NPU", f"not used: {model.backend_reason}", fix)
        elif model:
            yield Finding(OK, "NPU", f"the back end is {model.backend}: {model.backend_reason}")
        else:
            yield Finding(OK, "NPU", f"{'present' if npu.on_board() else 'absent'}, and not needed")


def _guarded(part: str, findings: Findings, prefix: str = "") -> Findings:
    """A device's own errors already say how to mend them."""
    try:
        for found in findings:
            yield Finding(found.verdict, prefix + found.part, found.detail, found.fix)
    except (OSError, InputError) as error:
        yield Finding(FAIL, prefix + part, str(error))


def _permission(device: str | None) -> Finding | None:
    if not device or not Path(device).exists() or os.access(device, os.R_OK | os.W_OK):
        return None
    group = grp.getgrgid(Path(device).stat().st_gid).gr_name
    join = f"Run sudo usermod -aG {group} $USER, and log in again"
    fix = "Give it to a group of yours with a udev rule" if group == "root" else join
    return Finding(FAIL, "permissions", f"this user cannot read and write {device}", fix)


def _look(camera: RigCamera, config: CameraConfig) -> tuple[np.ndarray, float, str]:
    """Return one frame's roi in grey, its white level, and a description."""
    frame = camera.capture_fresh()
    check_layout(frame)
    roi = resolve_roi(frame.shape, config.roi)
    grey, size = to_grey(roi.cut(frame)), f"{frame.shape[1]}x{frame.shape[0]} {frame.dtype}"
    white = getattr(camera, "full_scale", None) or full_scale(grey)
    return grey, white, f"{config.driver} gives {size}; the roi is {list(roi)}"


def _exposure(grey: np.ndarray, white: float, of_scene_only: bool) -> Findings:
    """Where runs look at a chart, the scene's exposure cannot fail them."""
    worst = WARN if of_scene_only else FAIL
    bright, clipped = np.percentile(grey, 99) / white, float(np.mean(grey >= 0.98 * white))
    verdict = worst if bright < DARK_SHARE else WARN if bright < DIM_SHARE else OK
    fix = "Check the cap and the lamp, or lengthen the exposure" * (verdict != OK)
    yield Finding(verdict, "exposure", f"bright parts are at {bright:.0%} of {white:g}", fix)
    verdict = worst if clipped > CLIPPED_SHARES[1] else WARN if clipped > CLIPPED_SHARES[0] else OK
    fix = "Shorten the exposure, or move the roi off the highlights" * (verdict != OK)
    yield Finding(verdict, "clipping", f"{clipped:.1%} of the roi is clipped", fix)


def _freshness(camera: RigCamera, config: CameraConfig) -> Finding:
    """After a pause, frames that were waiting in a buffer come far faster than live ones."""
    time.sleep(PAUSE_S)
    times_s, pictures = [], set()
    for _ in range(TIMED_FRAMES):
        began_s = time.perf_counter()
        frame = camera.capture_fresh()
        times_s.append(time.perf_counter() - began_s)
        pictures.add(hash(resolve_roi(frame.shape, config.roi).cut(frame).tobytes()))
    live_s = min(times_s[-3:])
    old = next(count for count, taken_s in enumerate(times_s) if taken_s >= live_s / 5)
    if old and live_s > 0.005:
        fix = "Make capture() discard frames exposed before it was called, or raise latency_s"
        return Finding(FAIL, "freshness", f"{old} old frames came after a pause", fix)
    if len(pictures) == 1:
        fix = "Live frames differ by noise: check for a test pattern, a cap or a frozen stream"
        return Finding(FAIL, "freshness", f"{TIMED_FRAMES} frames were identical", fix)
    return Finding(OK, "freshness", f"no old frames after a pause; {live_s * 1000:.0f} ms a frame")
