"""An opened rig, and the whole job of focusing it."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from focuslock.config import RigConfig
from focuslock.devices import Axis, Thermometer
from focuslock.errors import InputError, check_number
from focuslock.focusing import PairResult, Step
from focuslock.focusing.chart import Chart, move_to_scene
from focuslock.focusing.loop import FocusRun
from focuslock.focusing.two_cameras import focus_both
from focuslock.frames import as_roi
from focuslock.inference import DefocusModel
from focuslock.motion.drive import Drive
from focuslock.rig.calibration import Calibration
from focuslock.rig.camera import RigCamera
from focuslock.rig.drives import build_drive
from focuslock.rig.homing import home, needs_homing
from focuslock.rig.result import RigResult
from focuslock.search import Prior, Traits
from focuslock_bridge import SerialAxis
from focuslock_bridge.clock import WALL_CLOCK

if TYPE_CHECKING:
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
    def drives(self) -> tuple[Drive, ...]:
        """One for each axis. Each remembers between runs where its lens is in the dead band."""
        return tuple(
            build_drive(
                self.axes[index],
                config,
                self.calibration.axes[index] if self.calibration else None,
                self.simulation[index].clock if config.driver == "sim" else WALL_CLOCK,
            )
            for index, config in enumerate(self.config.axes)
        )

    def focus(
        self,
        *,
        strategy: str | None = None,
        prior: Prior | None = None,
        traits: Traits | Sequence[Traits | None] | None = None,
        roi: Sequence[int] | None = None,
        radius_um: float | None = None,
        subject_distance_m: float | None = None,
        cancel: threading.Event | None = None,
        on_step: Callable[[Step], object] | None = None,
    ) -> RigResult | PairResult:
        """Focus once. What is left out comes from the config and the calibration.

        With a chart, `prior` is about the chart's focus. `prior` is for one-camera rigs, and
        `radius_um` for two; it defaults to the reference sphere's. Two cameras take a pair of
        `traits`.
        """
        config = self.config
        strategy = strategy or config.focus.strategy
        config.check_subject(roi, radius_um, subject_distance_m)
        traits = self._traits(traits)
        if config.oblique:
            return self._focus_pair(strategy, radius_um, traits, cancel, on_step)
        offset = config.chart.scene_offset(subject_distance_m) if config.chart else 0.0
        roi = config.camera.roi if roi is None else as_roi(roi)
        if self.calibration:
            prior = self.calibration.axes[0].prior(prior)
        drive, chart_position = self.drives[0], None
        earlier_moves = drive.moves
        with self.ready(cancel):
            result = FocusRun(
                self.camera,
                drive,
                strategy,
                tolerance=config.axis.tolerance,
                roi=roi,
                cancel=cancel,
                model=self.model,
                prior=prior,
                traits=traits[0],
                max_frames=config.focus.max_frames,
                timeout_s=config.focus.timeout_s,
                on_step=on_step,
            ).execute()
            if self.chart and result.locked:
                chart_position = result.position
                result = move_to_scene(result, offset, drive, cancel)
        return RigResult(
            **vars(replace(result, moves=drive.moves - earlier_moves)),
            chart_position=chart_position,
            lens_position=drive.position,
        )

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
        lost = [
            (drive, config)
            for drive, config in zip(self.drives, self.config.axes, strict=True)
            if isinstance(drive.axis, SerialAxis) and needs_homing(drive.axis, config)
        ]
        home(lost)

    def stop(self) -> None:
        """Halt every motor, homing included. Any thread may call it."""
        with ExitStack() as each:
            for drive in self.drives:
                each.callback(drive.stop)

    def _traits(self, given: Traits | Sequence[Traits | None] | None) -> list[Traits | None]:
        """Return one for each axis: the caller's own, or else the calibration's."""
        each = [None] * len(self.axes) if given is None else given
        each = each if isinstance(each, Sequence) else [each]
        if len(each) != len(self.axes):
            raise InputError(f"traits needs one entry for each axis, not {given!r}")
        return [
            self.calibration.axes[index].traits if own is None and self.calibration else own
            for index, own in enumerate(each)
        ]

    def _focus_pair(
        self,
        strategy: str,
        radius_um: float | None,
        traits: Sequence[Traits | None],
        cancel: threading.Event | None,
        on_step: Callable[[Step], object] | None,
    ) -> PairResult:
        geometry = self.config.pair_geometry()
        if radius_um is not None:
            check_number("radius_um", radius_um)
        earlier_moves = [drive.moves for drive in self.drives]
        with self.ready(cancel):
            pair = focus_both(
                self.cameras,
                self.drives,
                geometry,
                radius_um,
                strategy,
                [axis.tolerance for axis in self.config.axes],
                traits,
                cancel=cancel,
                on_step=on_step,
            )
        # The count includes the move that follows any homing.
        counted = zip(pair.runs, self.drives, earlier_moves, strict=False)
        wide, *close = (replace(run, moves=drive.moves - moves) for run, drive, moves in counted)
        return replace(pair, horizontal=wide, oblique=close[0] if close else None)
