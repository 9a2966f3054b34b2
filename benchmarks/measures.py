"""The classical measures: the maritime paper's Table 6, and their speed on one thread."""

import timeit
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

import cv2
import numpy as np

from benchmarks.tables import Options, Row, Table
from focuslock import sharpness
from focuslock.sim.aerial import PAPER_LENSES, aerial_rig

CLASSICAL = ("smsg", "brenner", "tenengrad", "laplacian", "variance", "wavelet")
PEERS = {
    "brenner": "BrennerFocusMeasure",
    "tenengrad": "TenengradFocusMeasure",
    "laplacian": "VarianceOfLaplacianFocusMeasure",
    "variance": "NormalizedVarianceFocusMeasure",
}


def run(options: Options) -> list[Table]:
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        return [_curves(options.seed), _smsg_speed(options.seed), _speeds(options.seed)]
    finally:
        cv2.setNumThreads(threads)


def plain_smsg(image: np.ndarray) -> float:
    """Equation 3 as one would first write it with OpenCV, in float64."""
    smooth = cv2.medianBlur(image, 3).astype(np.float64)
    return float(
        np.sum(cv2.Sobel(smooth, cv2.CV_64F, 1, 0) ** 2 + cv2.Sobel(smooth, cv2.CV_64F, 0, 1) ** 2)
    )


def _ms(action: Callable[[], object]) -> float:
    return 1e3 * float(np.median(timeit.repeat(action, number=1, repeat=11)))


def _frame(seed: int, height: int, width: int) -> np.ndarray:
    tile = aerial_rig(seed, scene="texture").render(0)
    return np.pad(tile, [(0, max(height - 512, 0)), (0, max(width - 512, 0))], "wrap")[
        :height, :width
    ].copy()


def _curves(seed: int) -> Table:
    rows: list[Row] = []
    for lens in PAPER_LENSES:
        rig = aerial_rig(seed, lens)
        defocus = np.linspace(-24, 24, 97) / rig.lens.blur_per_unit
        sweep, repeats = [rig.render(d) for d in defocus], [rig.render(0) for _ in range(30)]
        for measure in CLASSICAL:
            curve = np.array([sharpness(frame, measure) for frame in sweep])
            scores = [sharpness(frame, measure) for frame in repeats]
            high = np.flatnonzero(curve >= (curve.max() + curve.min()) / 2)
            rows.append(
                {
                    "lens": lens,
                    "measure": measure,
                    "one peak": "yes" if np.ptp(high) + 1 == len(high) else "no",
                    "FWHM units": float(np.ptp(defocus[high]) + defocus[1] - defocus[0]),
                    "SNR dB": float(20 * np.log10(np.mean(scores) / np.std(scores))),
                }
            )
    note = (
        "The paper's Table 6, on the chart, over 24 px of blur each way. SNR is over 30 frames"
        " at focus, flicker included."
    )
    return Table("Shape of each measure", rows, note)


def _smsg_speed(seed: int) -> Table:
    rows: list[Row] = []
    for side in (512, 1024, 2048):
        deep = _frame(seed, side, side)
        for bits, frame in ((8, (deep >> 4).astype(np.uint8)), (12, deep)):
            ours, plain = _ms(partial(sharpness, frame)), _ms(partial(plain_smsg, frame))
            difference = abs(sharpness(frame) / plain_smsg(frame) - 1)
            rows.append(
                {
                    "px": side,
                    "bits": bits,
                    "ms": ours,
                    "plain ms": plain,
                    "times as fast": plain / ours,
                    "relative difference": difference,
                }
            )
    return Table(
        "SMSG against plain OpenCV in float64", rows, "The median of 11 calls, on one thread."
    )


def _speeds(seed: int) -> Table:
    rows: list[Row] = []
    for height, width in ((128, 128), (512, 512), (6032, 8424)):
        frame = _frame(seed, height, width)
        for measure in CLASSICAL:
            ours = _ms(partial(sharpness, frame, measure))
            rows.append({"frame": f"{width}x{height}", "measure": measure, "ms": ours})
            if measure in PEERS and find_spec("astrafocus"):
                import astrafocus

                peer = getattr(astrafocus, PEERS[measure])()
                # Its Brenner overflows on integers, and the others convert by themselves.
                given = frame.astype(np.float64) if measure == "brenner" else frame
                theirs = _ms(partial(peer, given))
                rows[-1] |= {"astrafocus ms": theirs, "times as fast": theirs / ours}
    note = (
        "12-bit frames; the median of 11 calls, on one thread. astrafocus is given float64"
        " where it needs it, at no charge."
    )
    return Table("Speed of each measure", rows, note)
