"""A lens's optical transfer function (OTF), from its pupil function.

The OTF at one frequency is the integral, over the overlap of two sheared copies of the pupil, of
their phase difference. Defocus adds a phase that is linear along the shear, so one Fourier
transform along the shear gives every defocus at once, and a frame needs only a table look-up.
"""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

WAVELENGTHS = (0.87, 1.0, 1.13)  # relative to the centre of the band
TOP_FREQUENCY = 0.76  # cycles per pixel, past the corner of the spectrum
TABLE_FREQUENCIES = 40
ASTIGMATIC_DIRECTIONS = 7
# The table's second axis is frequency x blur diameter. Past its end the OTF is under 0.4%.
PRODUCTS = np.linspace(-24, 24, 769)
PROFILE = np.linspace(0, TOP_FREQUENCY, 1024, dtype=np.float32)


@dataclass(frozen=True)
class Lens:
    """Aberrations are in waves at the pupil's edge; `diffraction_px` is wavelength x f-number."""

    blur_per_unit: float  # pixels of blur diameter per axis unit of defocus
    diffraction_px: float = 0.8
    spherical_waves: float = 0.0
    astigmatism_waves: float = 0.0
    astigmatism_rad: float = 0.0
    colour_waves: float = 0.0  # defocus at the ends of the band
    obstruction: float = 0.0  # central, as a share of the aperture's diameter
    breathing_per_unit: float = 4e-5

    def transfer(self, defocus: float, shape: tuple[int, int], pitch: float = 1) -> np.ndarray:
        """Return the OTF `defocus` units from best focus, on the `rfft2` grid of an image of
        `shape` whose samples are `pitch` pixels apart."""
        table, best_px = _table(*self._pupil())
        polar = _profiles(table, defocus * self.blur_per_unit + best_px)
        column, row = _polar_grid(shape, pitch, len(polar), self.astigmatism_rad)
        return cv2.remap(polar, column, row, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def _pupil(self) -> tuple[float, ...]:
        waves = self.spherical_waves, self.astigmatism_waves, self.colour_waves
        return self.diffraction_px, *waves, self.obstruction


@lru_cache(maxsize=64)
def _table(
    diffraction_px: float, spherical: float, astigmatism: float, colour: float, obstruction: float
) -> tuple[np.ndarray, float]:
    """Return OTF[direction, frequency, product], and the blur at which gradients are strongest."""
    directions = np.linspace(0, np.pi / 2, ASTIGMATIC_DIRECTIONS if astigmatism else 1)
    twice = 2 * directions.astype(np.float32)[:, None, None, None]
    x = ((np.arange(96, dtype=np.float32) + 0.5) / 48 - 1)[:, None]
    y = (np.arange(32, dtype=np.float32) + 0.5) / 16 - 1
    frequency = np.linspace(0, TOP_FREQUENCY, TABLE_FREQUENCIES, dtype=np.float32)[:, None, None]
    along = np.zeros((len(directions), TABLE_FREQUENCIES, len(x)), np.complex64)
    for wavelength, side in zip(WAVELENGTHS, (-1, 0, 1), strict=True):
        shear = frequency * diffraction_px * wavelength
        outer = np.clip((1 - np.hypot(np.abs(x) + shear, y)) * 24 + 0.5, 0, 1)
        overlap = outer * (np.hypot(np.abs(x) - shear, y) >= obstruction)
        slope = 2 * spherical * x * (x**2 + y**2 + shear**2) + side * colour * x
        slope = slope + astigmatism * (x * np.cos(twice) + y * np.sin(twice))
        phase = 8 * np.pi * frequency * diffraction_px * slope
        along += (overlap * np.cos(phase)).sum(-1) + 1j * (overlap * np.sin(phase)).sum(-1)
    table = (along @ np.exp(1j * np.pi * x * PRODUCTS).astype(np.complex64)).real
    table = np.ascontiguousarray(table / table[0, 0, len(PRODUCTS) // 2])

    # Aberrations move focus differently at each frequency. Best focus is where SMSG peaks on a
    # scene with a 1/f amplitude spectrum: this weight is SMSG's response to such a scene.
    weight = PROFILE * np.exp(-((PROFILE / 0.165) ** 2))
    blurs = np.linspace(-14, -4, 41) * diffraction_px * spherical
    energy = np.array([(_profiles(table, blur) ** 2 @ weight).sum() for blur in blurs])
    nearness = np.exp(5000 * (energy / energy.max() - 1))
    return table, float(np.average(blurs, weights=nearness))


def _profiles(table: np.ndarray, blur_px: float) -> np.ndarray:
    """Return the OTF along each tabulated direction, at the frequencies of `PROFILE`."""
    column = ((PROFILE * blur_px - PRODUCTS[0]) / (PRODUCTS[1] - PRODUCTS[0])).astype(np.float32)
    row = PROFILE * np.float32((TABLE_FREQUENCIES - 1) / TOP_FREQUENCY)
    return np.vstack(
        [cv2.remap(plane, column[None], row[None], cv2.INTER_LINEAR) for plane in table]
    )


@lru_cache(maxsize=8)
def _polar_grid(
    shape: tuple[int, int], pitch: float, directions: int, axis_rad: float
) -> tuple[np.ndarray, ...]:
    down, across = np.fft.fftfreq(shape[0], pitch)[:, None], np.fft.rfftfreq(shape[1], pitch)
    column = np.hypot(down, across) / TOP_FREQUENCY * (len(PROFILE) - 1)
    folded = np.arccos(np.abs(np.cos(np.arctan2(down, across) - axis_rad)))
    return column.astype(np.float32), (folded / (np.pi / 2) * (directions - 1)).astype(np.float32)
