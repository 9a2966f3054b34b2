"""From a checked config to open devices. Nothing here moves or homes."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from focuslock.config import RigConfig
from focuslock.config.devices import AxisConfig, DeviceTable
from focuslock.devices import Axis, Camera, Thermometer
from focuslock.devices.limited_axis import LimitedAxis
from focuslock.devices.plugins import open_plugin
from focuslock.devices.temperature import CheckedThermometer, KernelSensor
from focuslock.errors import InputError
from focuslock.focusing.chart import Chart
from focuslock.inference import DefocusModel, load_defocus_model
from focuslock.inference.backends import SHIPPED
from focuslock.rig.calibration import Calibration, load_calibration
from focuslock.rig.camera import RigCamera, open_camera
from focuslock.rig.rig import Rig
from focuslock_bridge import Controller, SerialAxis, open_controller

if TYPE_CHECKING:
    from focuslock.sim import SimRig


class DeviceOpener:
    """Opens each of a rig's devices once, when asked, to be closed with `stack`.

    An `index` of 0 is [camera] or [axis], and 1 is their oblique counterpart.
    """

    def __init__(
        self, config: RigConfig, stack: ExitStack, calibration: Calibration | None = None
    ) -> None:
        self._calibration = calibration
        config = calibration.applied_to(config) if calibration else config
        self.config, self._stack, self._folder = config, stack, config.path.parent
        self._controllers: dict[Path, Controller] = {}
        self._axes: dict[int, Any] = {}

    @cached_property
    def simulation(self) -> "tuple[SimRig, ...]":
        if not self.config.simulated:
            return ()
        from focuslock.rig.simulation import simulate

        return simulate(self.config)

    def controller(self, config: AxisConfig) -> Controller:
        port = str(config.port)
        if (key := Path(port).resolve()) not in self._controllers:
            link = open_controller(config.driver, port, baud=config.baud, dtr=config.dtr)
            self._controllers[key] = self._stack.enter_context(link)
        return self._controllers[key]

    def axis(self, index: int) -> Axis:
        axis, config = self._bare_axis(index), self.config.axes[index]
        return axis if config.port else LimitedAxis(axis, config.limits, config.driver)

    def camera(self, index: int, shared: bool = False, own: Camera | None = None) -> RigCamera:
        """Return the camera, not yet open."""
        if own is not None:
            return RigCamera(lambda stack: own, shared)
        late_frames = self._calibration.axes[index].stale_frames if self._calibration else 0
        camera = RigCamera(partial(self._open_camera, index), shared, late_frames)
        self._stack.callback(camera.close)
        return camera

    def _open_camera(self, index: int, stack: ExitStack) -> Camera:
        config = self.config.cameras[index]
        if config.driver != "sim":
            return open_camera(config, self._folder, stack)
        if self.config.axes[index].driver == "sim":
            return self.simulation[index].camera
        from focuslock.rig.simulation import FollowingCamera

        return FollowingCamera(self.simulation[index], self.axis(index))

    def chart(self) -> Chart | None:
        if (config := self.config.chart) is None:
            return None
        if not hasattr(switch := self._main_controller(), "command"):
            raise InputError(f"chart: the driver {self.config.axis.driver} lacks command(text)")
        return Chart(switch.command, config.switch_in, config.switch_out, config.settle_s)

    def thermometer(self) -> Thermometer | None:
        config = self.config.temperature
        if config is None:
            return None
        if config.driver == "sim":
            return CheckedThermometer(lambda: self.simulation[0].thermal.read())
        if config.driver == "controller":
            return CheckedThermometer(self._main_controller().temperature_c)
        if config.is_plugin:
            return CheckedThermometer(self._plugin(config, "read").read)
        sensor = KernelSensor(config.driver, config.name, config.device, config.channel)
        return CheckedThermometer(sensor.read)

    def model(self) -> DefocusModel | None:
        if (config := self.config.model) is None:
            return None
        path = self._folder / Path(config.path).expanduser()
        named = config.path if config.path in SHIPPED else path
        return load_defocus_model(named, config.backend, config.cores)

    def _plugin(self, config: DeviceTable, *members: str) -> Any:
        return open_plugin(config.driver, config.options, self._folder, members, self._stack)

    def _main_controller(self) -> Any:
        if self.config.axis.port:
            return self.controller(self.config.axis)
        axis = self._bare_axis(0)
        return axis.controller if isinstance(axis, SerialAxis) else axis

    def _bare_axis(self, index: int) -> Any:
        if index not in self._axes:
            self._axes[index] = self._open_axis(index, self.config.axes[index])
        return self._axes[index]

    def _open_axis(self, index: int, config: AxisConfig) -> Any:
        if config.is_plugin:
            return self._plugin(config, "position", "move_to")
        if config.driver != "sim":
            return SerialAxis(
                self.controller(config),
                config.limits,
                channel=config.motor,
                scale=config.controller_per_unit,
                speed=config.speed,
                step=config.step,
                home_command=config.home_command,
            )
        if self.config.sim and self.config.sim.controller:
            from focuslock.sim.wired import wired

            link = wired(self.simulation[index], self.config.sim.controller)
            return self._stack.enter_context(link)
        return self.simulation[index].axis


@contextmanager
def open_rig(
    config: RigConfig,
    *,
    calibrated: bool = True,
    share_camera: bool = False,
    camera: Camera | None = None,
    oblique_camera: Camera | None = None,
) -> Iterator[Rig]:
    """Open the rig's devices, and close them afterwards.

    With `share_camera`, cameras are open only during a run. A `camera` of the caller's own takes
    the place of the configured one, and is never closed. Unless `calibrated` is false, a saved
    calibration is applied.
    """
    calibration = load_calibration(config) if calibrated else None
    with ExitStack() as stack:
        devices = DeviceOpener(config, stack, calibration)
        model = devices.model()
        axes = tuple(devices.axis(index) for index in range(len(config.axes)))
        owns = enumerate((camera, oblique_camera)[: len(axes)])
        cameras = tuple(devices.camera(index, share_camera, own) for index, own in owns)
        for kept in () if share_camera else cameras:
            kept.open()
        parts = devices.chart(), devices.thermometer(), model, calibration
        yield Rig(devices.config, cameras, axes, *parts, devices.simulation)


def switch_chart_out(config: RigConfig) -> None:
    """Open the controller alone, and switch the chart out, if the rig has one."""
    with ExitStack() as stack:
        if chart := DeviceOpener(config, stack).chart():
            chart.switch_out()
