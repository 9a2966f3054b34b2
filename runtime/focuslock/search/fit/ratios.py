"""How each frame's bands compare with the strongest frame's, and how well a guess explains it."""

import numpy as np

from focuslock.search.fit.otf import BLURS_PX, attenuation
from focuslock.search.fit.powers import Powers

TAIL = 4  # Student's degrees of freedom
# The model's error in a log ratio: the least; in units of a band's drift; as a share of its fall.
LEAST_ERROR, DRIFT_ERROR, FALL_ERROR = 0.017, 2.8, 0.26
LEAST_GAIN_ERROR = 0.025
LEAKAGE = 0.1  # below a regular pattern's own band, a share that only the window has put there


class Ratios:
    """Log ratios [frame, band] to the `anchor` frame, as intervals that allow for noise.

    A guess is given as `rows[frame, guess]`: each frame's blur, as rows of `BLURS_PX`.
    """

    def __init__(self, powers: Powers) -> None:
        self.anchor = anchor = int(powers.energy.argmax())
        self._others = others = np.flatnonzero(np.arange(len(powers.signal)) != anchor)
        self._table = attenuation(powers.bands).T
        self._frame_px = min(powers.bands.window.shape)
        ratio, lower, upper = _intervals(powers, anchor)

        # Gain is read from the low bands, where blur matters least.
        blur_share = 0.3 * (powers.frequency / powers.typical_frequency) ** 2
        noise = np.minimum(powers.scatter / np.maximum(powers.signal, 0.1 * powers.scatter), 10)
        trust = 1 / (noise**2 + noise[anchor] ** 2 + powers.drift**2 + blur_share**2)
        level = ((ratio * trust)[:, :3].sum(1) / trust[:, :3].sum(1))[:, None]
        fall = np.maximum.accumulate(np.abs(ratio - level), axis=1)
        scene = powers.signal[anchor]
        real = scene >= LEAKAGE * np.maximum.accumulate(scene[::-1])[::-1]
        weights = real / (1 / trust + (0.2 * fall) ** 2 + (0.05 * level) ** 2)
        gain_variance = LEAST_GAIN_ERROR**2 + (0.7 * powers.gain_doubt(anchor)[:, None]) ** 2
        weights /= weights.sum(1, keepdims=True) + 1 / gain_variance
        error = LEAST_ERROR + DRIFT_ERROR * powers.drift + FALL_ERROR * fall + 0.05 * np.abs(level)

        self._measured = ((upper - lower < 1) & real)[others]
        arrays = np.array([weights, real / error, ratio, lower, upper], np.float32)[
            :, others, :, None
        ]
        self._weights, self._precision, self._ratio, self._lower, self._upper = arrays
        self._gain_error = np.sqrt(gain_variance[others, None], dtype=np.float32)

    def cost(self, rows: np.ndarray) -> np.ndarray:
        """Return the negative log likelihood of each guess."""
        expected, gain = self._expected(rows)
        residuals = self._residuals(expected)
        residuals *= residuals
        residuals += TAIL
        cost = (TAIL + 1) / 2 * np.log(residuals, out=residuals).sum((0, 1))
        return np.asarray(cost + 2 * np.log1p(np.square(gain / self._gain_error)).sum((0, 1)))

    def review(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """For one guess, return each frame's gain, its scatter, and the typical residual."""
        expected, gain = self._expected(rows)
        gains, scatter = np.zeros((2, len(rows)))
        gains[self._others] = gain.ravel()
        scatter[self._others] = np.sqrt(
            ((self._ratio - expected) ** 2 * self._weights).sum((1, 2)) / 2
        )
        squares = np.minimum(self._residuals(expected)[..., 0] ** 2, 25)
        # Blur that rivals the frame brings in light from outside it, which no model covers.
        squares /= 1 + (4 * BLURS_PX[rows[self._others]] / self._frame_px) ** 2
        count = np.count_nonzero(self._measured | (squares > 0))
        return gains, scatter, float(np.sqrt(squares.sum() / max(count - 2, 1)))

    def _expected(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the ratios [frame, band, guess] that a guess implies, and the gain among them."""
        falls = self._table.take(rows[self._others], axis=1).swapaxes(0, 1)
        falls = np.subtract(falls, self._table.take(rows[self.anchor], axis=1), order="C")
        weights = self._weights.swapaxes(1, 2)
        most = 2.5 * self._gain_error
        gain = np.minimum(np.maximum(weights @ self._ratio - weights @ falls, -most), most)
        falls += gain
        return falls, gain

    def _residuals(self, expected: np.ndarray) -> np.ndarray:
        """Overwrite `expected` with its distance from each interval, in units of the error."""
        allowed = np.maximum(expected, self._lower)
        expected -= np.minimum(allowed, self._upper, out=allowed)
        expected *= self._precision
        return expected


def _intervals(powers: Powers, anchor: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the log ratios as measured, and the least and most that noise lets them be."""
    middle = np.log(np.maximum(powers.signal, powers.scatter))
    low, high = powers.log_bounds(2)
    lowest, _ = powers.log_bounds(2, 1.2 * powers.floor)
    ratio = middle - middle[anchor]
    # A floor that both frames share can only have drawn their ratio toward one.
    lower = np.where(ratio < 0, lowest, low) - high[anchor]
    return ratio, lower, high - np.where(ratio < 0, low[anchor], lowest[anchor])
