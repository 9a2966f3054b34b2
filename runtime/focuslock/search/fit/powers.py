"""The spectra of a run side by side, with brightness and the noise floor taken out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from focuslock.measures.spectrum import Bands, Spectrum

SMSG_FREQUENCY = 0.165  # SMSG responds as f^2 exp(-(f / this)^2)
SHELF = 2.5  # power that falls by less than this over an octave may be noise
LOWEST_SHELF = 0.012  # cycles per pixel
COLOURED_NOISE = 3000.0  # the most that a band's noise exceeds the corners' by


@dataclass(frozen=True, eq=False)
class Powers:
    """Arrays are [frame, band], apart from `by_sector` [frame, band, sector]."""

    bands: Bands
    frequency: np.ndarray
    terms: np.ndarray
    by_sector: np.ndarray
    signal: np.ndarray
    noise: np.ndarray
    brightness: np.ndarray
    scale: np.ndarray
    frames: np.ndarray
    darkest: float
    clipping_scatter: np.ndarray | float = 0.0  # of each frame's log energy

    @classmethod
    def of(cls, spectra: Sequence[Spectrum]) -> Self:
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
        return cls(
            bands,
            bands.frequency,
            terms,
            by_sector,
            signal,
            noise,
            brightness,
            scale,
            np.array([[one.frames] for one in spectra]),
            min(one.darkest for one in spectra),
        )

    def only(self, frames: np.ndarray) -> Self:
        per_frame = ("by_sector", "signal", "noise", "brightness", "scale", "frames")
        if len(frames) == len(self.signal):
            return self
        return replace(self, **{name: getattr(self, name)[frames] for name in per_frame})

    def gain_doubt(self, anchor: int) -> np.ndarray:
        """How far each frame's log power may be off the anchor's, brightness notwithstanding.

        Brightness tracks gain only above the black level, which may be as high as the darkest
        patch of any frame.
        """
        levels = np.maximum(self.brightness, 1e-30)
        black = self.darkest + np.sqrt(self.noise[anchor, 0] / self.scale[anchor])
        dimmer = np.minimum(levels, levels[anchor])
        change = np.abs(levels - levels[anchor])
        above_black = np.log1p(change / np.maximum(dimmer - black, 1e-3 * dimmer))
        return np.asarray(np.abs(2 * above_black - np.abs(np.log(self.scale / self.scale[anchor]))))

    def log_bounds(
        self, sigmas: float, less: np.ndarray | float = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the least and the most log signal that noise allows."""
        least = np.maximum(self.signal - sigmas * self.scatter - less, 1e-9 * self.scatter)
        return np.log(least), np.log(np.maximum(self.signal, 0) + sigmas * self.scatter)

    @cached_property
    def drift(self) -> np.ndarray:
        """How much each band's log power changes as the picture shifts: more with fewer terms."""
        return np.asarray(0.15 / np.sqrt(self.terms))

    @cached_property
    def floor(self) -> np.ndarray:
        """The most of each band's signal that may be noise after all.

        Demosaicing, denoising and JPEG leave other bands noisier than the corners. That shows in
        the blurriest spectrum as a shelf, where a blurred scene would go on falling steeply.
        """
        total = np.maximum(self.signal + self.noise, 1e-3 * self.noise)
        lowest = total.min(0)
        shelf = (lowest[:-2] < SHELF * lowest[2:]) & (self.frequency[:-2] > LOWEST_SHELF)
        # Blur draws frames further apart at each higher band; a shared floor draws them together.
        apart = np.log(total.max(0) / lowest)
        shelf &= apart[1:-1] > 0.7 * np.maximum.accumulate(apart[::-1])[::-1][2:] - 0.1
        level = lowest[:-2][shelf].max(initial=lowest[-1])
        corner = self.noise[total[:, -1].argmin(), 0]
        return np.maximum(np.minimum(lowest, min(1.5 * level, COLOURED_NOISE * corner)) - corner, 0)

    @cached_property
    def scatter(self) -> np.ndarray:
        """The spread that noise gives `signal`."""
        noise = self.noise + self.floor
        variance = 2 * noise * (2 * np.maximum(self.signal - self.floor, 0) + noise) / self.terms
        # The noise itself is known only so well, and moves with the gain.
        return np.sqrt(
            (1.2 * variance + 0.5 * self.noise**2 / self.terms[-1]) / self.frames
            + (0.05 * self.floor) ** 2
        )

    @cached_property
    def weights(self) -> np.ndarray:
        """Each band's part in the score: SMSG's, less the bands where noise drowns the scene."""
        response = self.frequency**2 * np.exp(-((self.frequency / SMSG_FREQUENCY) ** 2))
        best = np.maximum((self.signal - 2 * self.scatter).max(0) - self.floor, 0)
        return response * self.terms * (best / (best + self.noise.mean() + self.floor) + 1e-6)

    @cached_property
    def energy(self) -> np.ndarray:
        """SMSG without its noise, per frame; never below what noise could hide."""
        return np.maximum((self.signal - 0.5 * self.floor) @ self.weights, self.energy_scatter)

    @property
    def noise_energy(self) -> float:
        return float(self.noise.mean() * self.weights.sum())

    @cached_property
    def typical_frequency(self) -> float:
        """Where the strongest frame's energy lies."""
        shares = np.maximum(self.signal[self.energy.argmax()], 0) * self.weights + 1e-300
        return float(np.exp(shares @ np.log(self.frequency) / shares.sum()))

    @cached_property
    def energy_scatter(self) -> np.ndarray:
        return np.sqrt(self.scatter**2 @ self.weights**2)

    @cached_property
    def detailed(self) -> np.ndarray:
        """Which frames show detail, beyond the shading that the lowest bands hold."""
        clear = self.signal > 4 * self.scatter + 0.3 * self.noise + self.floor
        return np.asarray(clear[:, 3:].any(1))

    @property
    def textured(self) -> bool:
        return bool(self.detailed.any())

    @cached_property
    def changed(self) -> bool:
        """Whether the frames' spectra differ by more than noise or gain can explain."""
        (low, high), drift = self.log_bounds(4), 0.02 + 2 * self.drift
        gained = (low - high[:, None] - drift).max(2)  # [from, to]: the most that a band rose
        # A change of gain moves every band; some band, lower than the rest, must have moved less.
        least = (high - low[:, None] + drift).min(2)
        return bool(((gained > 0.03) & ((gained > least) | (gained > 1))).any())
