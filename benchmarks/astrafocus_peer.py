"""astrafocus at the best setting found for it: Tenengrad and a cubic RBF, on 10 frames over the
travel and then 9 over an eighth of it."""

import numpy as np
from astrafocus import NonParametricResponseAutofocuser, TenengradFocusMeasure
from astrafocus.extremum_estimators import RBFExtremumEstimator
from astrafocus.interface.camera import CameraInterface
from astrafocus.interface.device_manager import AutofocusDeviceManager
from astrafocus.interface.focuser import FocuserInterface

from benchmarks.metered import Metered
from focuslock.frames import resolve_roi


class _Camera(CameraInterface):
    def __init__(self, rig: Metered) -> None:
        self._rig = rig

    def perform_exposure(self, texp: float) -> np.ndarray:
        frame = self._rig.capture()
        return resolve_roi(frame.shape).cut(frame).astype(np.float64)


class _Focuser(FocuserInterface):
    """Its positions are whole numbers, so it counts 512 steps to the travel."""

    def __init__(self, rig: Metered) -> None:
        self._rig, (self._low, high) = rig, rig.limits
        self._step = (high - self._low) / 512
        super().__init__(round((rig.position() - self._low) / self._step), (0, 512))

    def move_focuser_to_position(self, new_position: int) -> None:
        if new_position != self.position:
            self._rig.move_to(min(self._low + new_position * self._step, self._rig.limits[1]))


def astrafocus(rig: Metered, tolerance: float) -> bool:
    focuser = _Focuser(rig)
    devices, span = AutofocusDeviceManager(_Camera(rig), focuser), (0, 512)
    for frames in (10, 9):
        search = NonParametricResponseAutofocuser(
            devices,
            exposure_time=1,
            focus_measure_operator=TenengradFocusMeasure(),
            extremum_estimator=RBFExtremumEstimator(kernel="cubic", smoothing=0),
            n_steps=frames,
            search_range=span,
        )
        if not search.run():
            return False
        span = max(focuser.position - 32, 0), min(focuser.position + 32, 512)
    return True
