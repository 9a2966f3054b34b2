"""The spectra of a run side by side, with brightness and the noise floor taken out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from focuslock.measures.spectrum import Spectrum

SMSG_FREQUENCY = 0.165  # SMSG responds as f^2 exp(-(f / this)^2)
# Demosaicing, denoising and JPEG leave mid bands noisier than the corners, by up to this much.
COLOURED_NOISE = 30.0


@dataclass(frozen=True, eq=False)
class Powers:
    """Arrays are [frame, band], apart from `by_sector` [frame, band, sector]."""

    frequency: np.ndarray
    terms: np.ndarray
    by_sector: np.ndarray
    sector_terms: np.ndarray
    signal: np.ndarray
    noise: np.ndarray
    brightness: np.ndarray

    @classmethod
    def of(cls, spectra: Sequence[Spectrum]) -> "Powers":
        bands = spectra[0].bands
        brightness = np.array([one.brightness for one in spectra])
        # Frames with their background subtracted have no brightness to go by.
        lit = brightness.min() > 0.25 * brightness.max() > 0
        scale = brightness**-2.0 if lit else np.ones(len(spectra))
        power = np.array([one.power for one in spectra]) * scale[:, None, None]
        noise = np.array([one.noise for one in spectra]) * scale
        noise = np.maximum(noise, max(power.max() * 1e-12, 1e-30))[:, None]
        by_sector = power - noise[..., None]
        terms = bands.terms.sum(1)
        signal = (by_sector * bands.terms).sum(2) / terms
        return cls(bands.frequency, terms, by_sector, bands.terms, signal, noise, brightness)

    @cached_property
    def scatter(self) -> np.ndarray:
        """The spread that noise gives `signal`."""
        variance = 2 * self.noise * (2 * np.maximum(self.signal, 0) + self.noise) / self.terms
        return np.sqrt(1.2 * variance + (self.noise * (0.5 / self.terms[-1]) ** 0.5) ** 2)

    @cached_property
    def floor(self) -> np.ndarray:
        """The most of each band's signal that may be noise after all: what no frame went below."""
        lowest = np.maximum(self.signal.min(0), 0)
        # Such noise fades gently, so it still shows in the top band.
        gentle = 2 * lowest[-1] * (self.frequency[-1] / self.frequency) ** 1.5
        return np.minimum(1.2 * lowest, gentle.clip(max=COLOURED_NOISE * self.noise.min()))

    @cached_property
    def weights(self) -> np.ndarray:
        """Each band's part in the score: SMSG's, less the bands where noise drowns the scene."""
        response = self.frequency**2 * np.exp(-((self.frequency / SMSG_FREQUENCY) ** 2))
        best = np.maximum((self.signal - 2 * self.scatter).max(0), 0)
        return response * self.terms * (best / (best + self.noise.mean()) + 1e-6)

    @cached_property
    def energy(self) -> np.ndarray:
        """SMSG without its noise, per frame; never below what noise could hide."""
        return np.maximum(self.signal @ self.weights, self.energy_scatter)

    @cached_property
    def energy_scatter(self) -> np.ndarray:
        return np.sqrt(self.scatter**2 @ self.weights**2)

    @cached_property
    def textured(self) -> bool:
        """Whether any frame shows detail, beyond the shading that the lowest bands hold."""
        return bool(((self.signal > 4 * self.scatter + self.noise)[:, 4:].sum(1) >= 2).any())

    @cached_property
    def changed(self) -> bool:
        """Whether the spectrum's shape differs between frames, by more than noise or gain can do."""
        high = np.log(np.maximum(self.signal, 0) + 4 * self.scatter)
        low = np.log(np.maximum(self.signal - 4 * self.scatter, 1e-9 * self.scatter))
        drift = 0.02 + 0.3 / np.sqrt(self.terms)
        gained = (low - high[:, None] - drift).max(2)  # [from, to]: the most that a band rose
        # A change of gain moves every band; some band, lower than the rest, must have moved less.
        least = (high - low[:, None] + drift).min(2)
        return bool(((gained > 0.03) & ((gained > least) | (gained > 1))).any())
