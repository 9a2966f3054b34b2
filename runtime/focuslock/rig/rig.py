"""An opened rig, and the whole job of focusing it."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from focuslock.devices import Axis
from focuslock.errors import InputError
from focuslock.frames import as_roi
from focuslock.inference import DefocusModel
from focuslock.rig.approach import OneWayAxis
from focuslock.rig.calibration import Calibration
from focuslock.rig.camera import RigCamera
from focuslock.rig.chart import Chart, RigResult, TrackedAxis, move_to_scene
from focuslock.rig.config import RigConfig
from focuslock.rig.device_config import AxisConfig
from focuslock.rig.temperature import Thermometer
from focuslock.search import Prior, Step, autofocus
from focuslock.search.settings import check_number
from focuslock_bridge import PositionUnknown, SerialAxis

if TYPE_CHECKING:
    from focuslock.search.pair import PairResult
    from focuslock.sim import SimRig


@dataclass(frozen=True)
class Rig:
    """`cameras` and `axes` hold one each, or the horizontal one and then the oblique one.

    `simulation` is empty unless the config names the simulator.
    """

    config: RigConfig
    cameras: tuple[RigCamera, ...]
    axes: tuple[Axis, ...]
    chart: Chart | None
    thermometer: Thermometer | None
    model: DefocusModel | None
    calibration: Calibration | None
    simulation: "tuple[SimRig, ...]"

    @property
    def camera(self) -> RigCamera:
        return self.cameras[0]

    @property
    def axis(self) -> Axis:
        return self.axes[0]

    @cached_property
    def driven_axes(self) -> tuple[Axis, ...]:
        """The axes as a search drives them: with a calibrated backlash taken up."""
        if self.calibration is None:
            return self.axes
        each = zip(self.calibration.axes, self.axes, self.config.axes, strict=True)
        return tuple(measured.one_way(axis, config) or axis for measured, axis, config in each)

    def focus(
        self,
        *,
        strategy: str | None = None,
        prior: Prior | None = None,
        roi: Sequence[int] | None = None,
        radius_um: float | None = None,
        subject_distance_m: float | None = None,
        cancel: threading.Event | None = None,
        on_step: Callable[[Step], object] | None = None,
    ) -> "RigResult | PairResult":
        """Focus once. What is left out comes from the config.

        With a chart, `prior` is about the chart's focus. `prior` and `on_step` are for one-camera
        rigs, and `radius_um` for two; it defaults to the reference sphere's.
        """
        config = self.config
        strategy = strategy or config.focus.strategy
        config.check_subject(roi, radius_um, subject_distance_m)
        if config.oblique:
            return self._focus_pair(strategy, radius_um, cancel)
        offset = config.chart.scene_offset(subject_distance_m) if config.chart else 0.0
        roi = config.camera.roi if roi is None else as_roi(roi)
        if self.calibration:
            prior = self.calibration.axes[0].prior(prior)
        tracked = TrackedAxis(self.driven_axes[0], config.axis)
        tracking = bool(self.chart or config.axis.backlash)
        with self.ready(cancel):
            self._take_up_backlash()
            found = autofocus(
                self.camera,
                tracked if tracking else self.driven_axes[0],
                strategy=strategy,
                tolerance=config.axis.tolerance,
                backlash=config.axis.backlash,
                roi=roi,
                window=config.axis.window,
                cancel=cancel,
                model=self.model,
                prior=prior,
                max_frames=config.focus.max_frames,
                timeout_s=config.focus.timeout_s,
                on_step=on_step,
            )
            result = RigResult(**vars(found))
            if self.chart and result.locked:
                result = move_to_scene(result, offset, tracked, cancel)
        return replace(result, lens_position=tracked.lens_position if tracking else result.position)

    @contextmanager
    def ready(self, cancel: threading.Event | None = None) -> Iterator[None]:
        """Hold the rig ready to measure: cameras open, positions known, chart in, exposure held."""
        with ExitStack() as stack:
            for camera in self.cameras:
                stack.enter_context(camera.opened())
            self.know_position()
            if self.chart:
                stack.enter_context(self.chart.in_view(cancel))
            for camera in self.cameras:  # only now, so that it has adapted to the chart's lamp
                stack.enter_context(camera.hold_exposure())
            yield

    def know_position(self) -> None:
        """Reconnect and verify where needed, then do as each axis's `unknown_position` says."""
        pairs = zip(self.axes, self.config.axes, strict=True)
        serial = [(axis, config) for axis, config in pairs if isinstance(axis, SerialAxis)]
        home([(axis, config) for axis, config in serial if _needs_homing(axis, config)])

    def stop(self) -> None:
        """Halt every motor, homing included. Any thread may call it."""
        with ExitStack() as each:
            for axis in self.driven_axes:
                each.callback(getattr(axis, "stop", lambda: None))

    def _take_up_backlash(self) -> None:
        for axis in self.driven_axes:
            if isinstance(axis, OneWayAxis):
                axis.take_up()

    def _focus_pair(
        self, strategy: str, radius_um: float | None, cancel: threading.Event | None
    ) -> "PairResult":
        from focuslock.search.pair import focus_pair

        geometry, (first, second) = self.config.pair_geometry(), self.config.axes
        radius_um = geometry.radius_um if radius_um is None else radius_um
        check_number("radius_um", radius_um)
        with self.ready(cancel):
            self._take_up_backlash()
            return focus_pair(
                (self.cameras[0], self.driven_axes[0]),
                (self.cameras[1], self.driven_axes[1]),
                geometry,
                radius_um,
                strategy=strategy,
                tolerance=(first.tolerance, second.tolerance),
                backlash=(first.backlash, second.backlash),
                window=(first.window, second.window),
                cancel=cancel,
            )


def _needs_homing(axis: SerialAxis, config: AxisConfig) -> bool:
    """Make the position known without moving, where that is possible and allowed."""
    with suppress(OSError):
        axis.position()
        return False
    try:
        axis.verify()
    except PositionUnknown as error:
        if config.unknown_position == "refuse":
            raise PositionUnknown(f"{error}. {unknown_position_advice(axis)}") from error
        if config.unknown_position == "trust":
            axis.trust()
    return axis.unknown is not None


def home(axes: Sequence[tuple[Axis, AxisConfig]]) -> None:
    """Home, and then come inside the allowed ranges, since a switch usually lies outside them."""
    for axis, config in axes:
        if not hasattr(axis, "home"):
            raise InputError(f"the driver {config.driver} cannot home")
        axis.home()
    for axis, config in axes:  # only now: one axis's cycle may move the other too
        (low, high), position = config.allowed, axis.position()
        inside = min(max(position, low), high)
        if inside == 0 and isinstance(axis, SerialAxis):  # which the next opening takes for a reset
            inside = axis.resolution if high >= axis.resolution else -axis.resolution
        if inside != position:
            axis.move_to(inside)


def unknown_position_advice(axis: SerialAxis) -> str:
    trust = 'set unknown_position = "trust" in [axis] if the count is right'
    if axis.controller.can_home:
        return f'Run focuslock doctor --home, set unknown_position = "home", or {trust}'
    return f"Set the controller's count, or {trust}"
