"""A rig that shares no code with the simulator: plain discs or Gaussians on a plain picture."""

import cv2
import numpy as np
from scipy.special import j1


def picture(seed=0, size=256):
    rng = np.random.default_rng(seed)
    scales = [cv2.GaussianBlur(rng.normal(size=(size, size)), (0, 0), s) * s for s in (0.7, 2, 6)]
    total = sum(scales)
    return np.clip(0.45 + 0.12 * total / total.std(), 0, 1).astype(np.float32)


def disc(image, diameter):
    frequency = np.hypot(np.fft.fftfreq(image.shape[0])[:, None], np.fft.rfftfreq(image.shape[1]))
    phase = np.pi * diameter * frequency + 1e-9
    spectrum = np.fft.rfft2(image) * 2 * j1(phase) / phase
    return np.fft.irfft2(spectrum, image.shape).astype(np.float32)


def gaussian(image, diameter):
    return cv2.GaussianBlur(image, (0, 0), np.hypot(diameter / 4, 0.5))


class Toy:
    """Camera and axis in one, with only the members that the protocols require."""

    def __init__(self, focus=300.0, start=100.0, *, slope=0.3, blur=disc, seed=0, **changes):
        self.focus, self.at, self.slope, self.blur = focus, start, slope, blur
        self.limits, self.noise, self.dtype, self.white = (0.0, 512.0), 0.004, np.uint8, 255
        self.scene, self.rng = picture(seed), np.random.default_rng(seed)
        self.commands, self.captures, self.lens, self.slack = [], 0, start, 0
        vars(self).update(changes)

    def position(self):
        return self.at

    def move_to(self, position):
        self.commands.append(position)
        self.at, self.lens = (
            position,
            np.clip(self.lens, position - self.slack, position + self.slack),
        )

    def light(self):
        soft = cv2.GaussianBlur(self.scene, (0, 0), 0.5)
        return self.blur(soft, self.slope * self.error)

    def capture(self):
        self.captures += 1
        light = self.light()
        light = light + self.noise * self.rng.standard_normal(light.shape, np.float32)
        return (np.clip(light, 0, 1) * self.white).astype(self.dtype)

    @property
    def error(self):
        return abs((self.lens if self.slack else self.at) - self.focus)
