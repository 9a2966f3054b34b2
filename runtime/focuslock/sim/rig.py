"""A simulated camera behind a lens on a motor."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from focuslock.sim.motor import Motor, SimAxis, Thermal, VirtualClock
from focuslock.sim.optics import Lens
from focuslock.sim.scenes import Scene, Shape
from focuslock.sim.sensor import Sensor

# Scene pixels per frame pixel. Away from 1, resampling softens every frame alike, as a pixel's
# aperture does, whatever the breathing.
SAMPLING = 1.06
MARGIN_PX = 64


def scene_shape(frame_shape: Shape) -> Shape:
    """Return the size of scene that fills a frame, with room for breathing and shake."""
    height, width = (64 * math.ceil((side * SAMPLING + MARGIN_PX) / 64) for side in frame_shape)
    return height, width


@dataclass(frozen=True)
class View:
    """The frame's size, and what varies from frame to frame."""

    shape: Shape = (512, 512)
    capture_s: float = 0.033
    light: float = 1.0
    flicker: float = 0.005  # spread of the light between frames
    gain_per_frame: float = 0.0  # steady change of gain, up to a fifth in all
    shake_px: float = 0.3  # spread of the picture's place
    smear_px: float = 0.0  # spread of the motion blur's length
    offset_px: tuple[float, float] = (0.0, 0.0)
    rotation_deg: float = 0.0


class SimRig:
    """Give `camera` and `axis` to a search. Change `view`, `focus` or `thermal` to disturb it."""

    def __init__(
        self,
        scene: Scene,
        lens: Lens,
        *,
        focus: float,
        start: float,
        rng: np.random.Generator,
        motor: Motor | None = None,
        sensor: Sensor | None = None,
        view: View | None = None,
        clock: VirtualClock | None = None,
    ) -> None:
        self.lens, self.focus = lens, focus
        self.sensor, self.view = sensor or Sensor(), view or View()
        self.clock = clock or VirtualClock()
        self.thermal = Thermal(self.clock)
        self._rng, motor_rng = rng.spawn(2)
        self.axis = SimAxis(motor or Motor(), start, self.clock, motor_rng)
        self.camera = SimCamera(self)
        self._frames = 0
        self._shape: Shape = scene[0].radiance.shape[:2]
        self._layers = [
            (np.fft.rfft2(layer.radiance).astype(np.complex64), layer.depth) for layer in scene
        ]

    def true_focus(self) -> float:
        """For benchmarks, tests and training labels only."""
        return self.focus + self.thermal.shift()

    def error(self) -> float:
        """The lens's signed distance from best focus: for benchmarks and tests only."""
        return self.axis.lens_position() - self.true_focus()

    def render(self, defocus: float) -> np.ndarray:
        """Return the frame seen `defocus` units from best focus. No time passes."""
        view, rng = self.view, self._rng
        gain = 1 + min(max(view.gain_per_frame * self._frames, -0.2), 0.2)
        self._frames += 1
        shake = rng.normal(0, view.shake_px, 2)
        light = self.project(defocus, shake, rng.normal(0, view.smear_px, 2))
        light *= view.light * gain * (1 + rng.normal(0, view.flicker))
        return self.sensor.read(light, rng)

    def project(
        self, defocus: float, shake_px: np.ndarray | None = None, smear_px: np.ndarray | None = None
    ) -> np.ndarray:
        """Return the light on the sensor, free of noise and clipping."""
        spectrum = np.zeros_like(self._layers[0][0])
        for layer, depth in self._layers:
            spectrum += layer * self.lens.transfer(defocus - depth, self._shape, 1 / SAMPLING)
        if smear_px is not None and smear_px.any():
            down, across = np.fft.fftfreq(self._shape[0])[:, None], np.fft.rfftfreq(self._shape[1])
            spectrum *= np.sinc((across * smear_px[0] + down * smear_px[1]).astype(np.float32))
        image = np.fft.irfft2(spectrum, self._shape).astype(np.float32, copy=False)
        to_scene = self.frame_to_scene(defocus)
        if shake_px is not None:
            to_scene[:, 2] += shake_px
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        size = self.view.shape[::-1]
        return cv2.warpAffine(image, to_scene, size, flags=flags, borderMode=cv2.BORDER_WRAP)

    def frame_to_scene(self, defocus: float = 0.0) -> np.ndarray:
        """Return the affine map from frame pixels to scene pixels."""
        centre = (np.array(self.view.shape[::-1]) - 1) / 2
        scale = SAMPLING * (1 + self.lens.breathing_per_unit * defocus)
        matrix = cv2.getRotationMatrix2D(tuple(centre.tolist()), self.view.rotation_deg, scale)
        matrix[:, 2] = (
            matrix[:, 2] + (np.array(self._shape[::-1]) - 1) / 2 - centre + self.view.offset_px
        )
        return matrix


class SimCamera:
    """A `Camera`."""

    def __init__(self, rig: SimRig) -> None:
        self._rig = rig

    def capture(self) -> np.ndarray:
        frame = self._rig.render(self._rig.error())
        self._rig.clock.sleep(self._rig.view.capture_s)
        return frame
