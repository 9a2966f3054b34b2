"""From light to pixel values: noise, clipping, and what a camera's processing adds."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np


@dataclass(frozen=True)
class Sensor:
    """The defaults are a raw 12-bit machine-vision sensor. Shares are of full scale."""

    bits: int = 12
    full_well_e: float = 20_000
    read_noise_e: float = 6
    black_level: float = 0.0
    hot_pixel_share: float = 0.0
    fixed_pattern: float = 0.0  # spread of the pixels' own gains
    row_noise: float = 0.0
    vignetting: float = 0.0  # light lost in the corners
    gamma: float = 1.0
    denoise_px: float = 0.0
    sharpening: float = 0.0
    jpeg_quality: int | None = None  # needs 8 bits

    @property
    def full_scale(self) -> int:
        return 2**self.bits - 1

    def read(self, light: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        signal = np.maximum(light, 0)
        if self.vignetting or self.fixed_pattern:
            signal *= _response(signal.shape, self.vignetting, self.fixed_pattern)
        # Shot and read noise together; the Gaussian is close to Poisson above a few electrons.
        spread = np.sqrt(signal / self.full_well_e + (self.read_noise_e / self.full_well_e) ** 2)
        signal += spread * rng.standard_normal(signal.shape, np.float32) + self.black_level
        if self.row_noise:
            signal += self.row_noise * rng.standard_normal((len(signal), 1), np.float32)
        if self.hot_pixel_share:
            count = round(self.hot_pixel_share * signal.size)
            signal.flat[np.random.default_rng(0).integers(0, signal.size, count)] = 1
        return self._process(np.clip(signal, 0, 1, out=signal))

    def _process(self, signal: np.ndarray) -> np.ndarray:
        if self.gamma != 1:
            signal **= 1 / self.gamma
        if self.denoise_px:
            signal = cv2.GaussianBlur(signal, (0, 0), self.denoise_px)
        if self.sharpening:
            detail = signal - cv2.GaussianBlur(signal, (0, 0), 1.2)
            signal = np.clip(signal + self.sharpening * detail, 0, 1)
        frame = (signal * self.full_scale + 0.5).astype(np.uint8 if self.bits == 8 else np.uint16)
        if self.jpeg_quality is None:
            return frame
        _, jpeg = cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, self.jpeg_quality])
        return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))


@lru_cache(maxsize=2)
def _response(shape: tuple[int, ...], vignetting: float, fixed_pattern: float) -> np.ndarray:
    down, across = np.linspace(-1, 1, shape[0])[:, None], np.linspace(-1, 1, shape[1])
    gains = 1 + fixed_pattern * np.random.default_rng(1).standard_normal(shape)
    return (gains * (1 - vignetting * (down**2 + across**2) / 2)).astype(np.float32)
