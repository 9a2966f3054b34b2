"""How each frame's bands compare with the strongest frame's, and how well a guess explains it."""

import numpy as np

from focuslock.search.fit.powers import Powers
from focuslock.search.fit.tune import p

TAIL = 4  # Student's degrees of freedom


class Ratios:
    """Log ratios [frame, band] to the `anchor` frame, as intervals that allow for noise."""

    def __init__(self, powers: Powers) -> None:
        self.anchor = anchor = int(powers.energy.argmax())
        self.others = np.flatnonzero(np.arange(len(powers.signal)) != anchor)
        signal, scatter = powers.signal, powers.scatter
        middle = np.log(np.maximum(signal, scatter))
        high = np.log(np.maximum(signal, 0) + p("k", 1.5) * scatter)
        low = np.log(np.maximum(signal - p("k", 1.5) * scatter, 1e-9 * scatter))
        lowest = np.log(np.maximum(signal - p("k", 1.5) * scatter - 1.2 * powers.floor, 1e-9 * scatter))
        ratio = middle - middle[anchor]
        # A floor that both frames share can only have drawn their ratio toward one.
        lower = np.where(ratio < 0, lowest, low) - high[anchor]
        upper = high - np.where(ratio < 0, low[anchor], lowest[anchor])
        doubt = np.minimum(scatter / np.maximum(signal, 0.1 * scatter), 10)

        # A band of few terms drifts as the picture shifts. Gain is read from the low bands, where
        # blur matters least; and the deeper a band's fall, the less the model is worth.
        drift = 0.15 / np.sqrt(powers.terms)
        blur_share = 0.3 * (powers.frequency / powers.typical_frequency) ** 2
        variance = doubt**2 + doubt[anchor] ** 2 + drift**2 + blur_share**2
        level = np.average(ratio[:, :3], axis=1, weights=1 / variance[:, :3])[:, None]
        fall = np.maximum.accumulate(np.abs(ratio - level), axis=1)
        weights = 1 / (variance + (0.2 * fall) ** 2 + (0.05 * level) ** 2)
        self.gain_variance = p("g_0", 0.05) ** 2 + (p("g_1", 0.7) * powers.gain_doubt(anchor)) ** 2
        error = p("e0", 0.02) + p("ed", 2) * drift + (p("e1", 0.15) + p("e2", 0) * np.minimum(fall, 5)) * fall + p("el", 0.05) * np.abs(level)

        # Below a regular pattern's own frequency there is only what the window leaks from it.
        leaked = signal[anchor] < p("leak", 0.1) * np.maximum.accumulate(signal[anchor, ::-1])[::-1]
        error, weights = np.where(leaked, 100, error), weights * ~leaked

        self.measured = (upper - lower < 1) & ~leaked
        arrays = weights / (weights.sum(1) + 1 / self.gain_variance)[:, None], 1 / error, ratio, lower, upper
        self.gain_weights, self.precision, self.ratio, self.lower, self.upper = np.float32(arrays)

    def residuals(self, table: np.ndarray, rows: np.ndarray, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Given blur as table `rows[frame, guess]`, return residuals [frame, band, guess] in
        units of their errors, and gains [frame, guess]."""
        table = table.T
        expected = (table.take(rows[frames], axis=1) - table.take(rows[self.anchor], axis=1)[:, None]).swapaxes(0, 1)
        weights = self.gain_weights[frames]
        gain = (self.ratio[frames] * weights).sum(1)[:, None, None] - weights[:, None] @ expected
        most = p("gc", 2.5) * np.sqrt(self.gain_variance[frames], dtype=np.float32)[:, None, None]
        gain = np.minimum(np.maximum(gain, -most), most)
        expected += gain
        allowed = np.maximum(expected, self.lower[frames, :, None])
        expected -= np.minimum(allowed, self.upper[frames, :, None], out=allowed)
        expected *= self.precision[frames, :, None]
        return expected, gain[:, 0]

    def cost(self, table: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the negative log likelihood of each guess."""
        residuals, gain = self.residuals(table, rows, self.others)
        residuals *= residuals
        residuals += TAIL
        cost = (TAIL + 1) / 2 * np.log(residuals, out=residuals).sum((0, 1))
        return np.asarray(cost + 2 * np.log1p(gain**2 / self.gain_variance[self.others, None]).sum(0))
