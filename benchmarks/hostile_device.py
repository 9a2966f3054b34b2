"""A camera and an axis in one, with a place for a fault at each stage from motor to frame."""

import math
from collections import deque
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from benchmarks.hostile_scenes import SCENE_COUNT, scene, spectrum, transfer
from focuslock.sim import Lens

TRAVEL = 512.0
FULL_SCALE = 4095

type Effect = Callable[[np.ndarray], np.ndarray]


class HostileRig:
    """A sound rig, until faults replace its hooks.

    A search may use `capture`, `limits`, `resolution`, `position` and `move_to`. The rest is for
    the faults and for whoever judges the run. Time passes only with frames, so a search waits for
    the lens or the camera by taking more of them.
    """

    limits = (0.0, TRAVEL)
    resolution = 0.1

    # The gear loses what slips from the encoder's count, and the lens rests in its dead band.
    _encoder: float
    _gear: float
    rest: float

    def __init__(self, seed: int) -> None:
        setup, self.rng, self._noise_rng = np.random.default_rng(seed).spawn(3)
        blur_per_unit = float(np.exp(setup.uniform(np.log(0.15), np.log(0.8))))
        self.lens = Lens(
            blur_per_unit,
            diffraction_px=float(setup.choice([0.8, 1.1, 1.5])),
            obstruction=float(setup.choice([0, 0, 0.3])),
        )
        self.tolerance = round(max(setup.uniform(0.6, 1) / blur_per_unit, 1.5), 1)
        self.options: dict[str, Any] = {} if seed % 2 else {"tolerance": self.tolerance}
        self.faults: tuple[str, ...] = ()
        self.frames = self.moves = 0

        # Seeds a million apart share no scene, so tuning never sees the benchmark's scenes.
        self.family = seed // 1_000_000
        picture = scene(self.family, int(setup.integers(SCENE_COUNT)))
        self.show(picture * np.float32(setup.uniform(0.45, 0.75)))
        self.full_well_e = setup.uniform(6000, 20_000)
        self.focus = setup.uniform(30, TRAVEL - 30)
        self.has_focus = True
        self.place(setup.uniform(0, TRAVEL))

        # The light on the sensor, for a given defocus.
        self.view: Callable[[float], np.ndarray] = self._blurred
        # The share of a move that the gear loses, given the move.
        self.slip: Callable[[float], float] = lambda move: 0.0
        self.backlash = 0.0
        # How far the lens is from rest, given a move and the frames taken since it.
        self.transient: Callable[[float, int], float] = lambda move, age: 0.0
        self._recent_moves: deque[tuple[float, int]] = deque(maxlen=16)
        # Where the lens was in the frames that the camera still holds.
        self.held: deque[float] = deque()
        # These act in turn on the light before the sensor's noise, and on the signal after it.
        self.on_light: list[Effect] = []
        self.on_signal: list[Effect] = []

    def position(self) -> float:
        return self._encoder

    def move_to(self, position: float) -> None:
        if not self.limits[0] <= position <= self.limits[1]:
            raise OSError(f"position {position:g} is outside the travel {self.limits}")
        self.moves += 1
        move, self._encoder = position - self._encoder, float(position)
        self._gear += move * (1 - self.slip(move))
        slack = self.backlash / 2
        rest = min(max(self.rest, self._gear - slack), self._gear + slack)
        if rest != self.rest:
            self._recent_moves.append((rest - self.rest, self.frames))
        self.rest = rest

    def capture(self) -> np.ndarray:
        unsettled = sum(self.transient(move, self.frames - at) for move, at in self._recent_moves)
        self.held.append(self.rest + unsettled)
        light = self.view(self.held.popleft() - self.focus)
        for effect in self.on_light:
            light = effect(light)
        # This is shot noise, on a floor of six electrons of read noise.
        spread = np.sqrt((np.maximum(light, 0) + 36 / self.full_well_e) / self.full_well_e)
        signal = light + spread * self._noise_rng.standard_normal(light.shape, np.float32)
        for effect in self.on_signal:
            signal = effect(signal)
        self.frames += 1
        return (np.clip(signal, 0, 1) * FULL_SCALE + 0.5).astype(np.uint16)

    def error(self) -> float:
        """Return the signed distance of the lens, once at rest, from best focus."""
        return float(self.rest - self.focus) if self.has_focus else math.inf

    def place(self, position: float) -> None:
        """Put the motor and the lens at `position`, as if they had always been there."""
        self._encoder = self._gear = self.rest = round(float(position), 1)

    def show(self, picture: np.ndarray) -> None:
        """Put a flat picture in front of the lens."""
        self.picture, self._spectrum = picture, spectrum(picture)

    def _blurred(self, defocus: float) -> np.ndarray:
        return cv2.idct(self._spectrum * transfer(self.lens, defocus))
