"""The RKNN back end, on rknn-toolkit-lite2. Each check here answers a way it fails in silence."""

import logging
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from focuslock.errors import FrameError

if TYPE_CHECKING:
    from focuslock.inference.manifest import NpuBuild

DEVICE_TREE = Path("/proc/device-tree/compatible")
CORE_MASKS = {"auto": 0, "0": 1, "1": 2, "2": 4, "0_1": 3, "0_1_2": 7}
PROBE_TOLERANCE = 0.03  # of the network's output, or of the answer where that is above 1


def on_board() -> bool:
    """Whether this is an RK3588, RK3588J or RK3588S."""
    return DEVICE_TREE.exists() and b"rockchip,rk3588" in DEVICE_TREE.read_bytes()


def probe(index: int, shape: Sequence[int]) -> np.ndarray:
    """Return a sharp (0) or a soft (1) chequer: inputs with different answers, on any machine."""
    _, channel, y, x = np.indices(shape, sparse=True)
    waves = np.sin((x + 0.5) / (16 + channel)) * np.sin((y + 0.5) / (17 + 2 * channel))
    chequer = np.tanh(waves * (1 if index else 30))
    return np.broadcast_to(chequer, shape).astype(np.float32)


def agrees(output: np.ndarray, answer: Sequence[float]) -> bool:
    """Whether each row of `output` is the known answer."""
    bound = PROBE_TOLERANCE * np.maximum(np.abs(answer), 1)
    return bool((np.abs(output - answer) <= bound).all())


@contextmanager
def _logging_kept() -> Iterator[None]:
    """The library replaces logging's level names on import, which breaks `setLevel("INFO")`."""
    tables = dict(logging._levelToName), dict(logging._nameToLevel)
    try:
        yield
    finally:
        logging._levelToName, logging._nameToLevel = tables


class NpuSession:
    """Raises `OSError` when the NPU cannot be used, or gives a wrong answer."""

    def __init__(
        self, model: Path, input_shape: tuple[int, ...], build: "NpuBuild", cores: str = "auto"
    ) -> None:
        self._input_shape = input_shape
        self._output_shape = (input_shape[0], len(build.known_answers[0]))
        self._lock = threading.Lock()  # One instance serves one thread at a time.
        advice = f"librknnrt.so must be version {build.toolkit}, as the toolkit was"
        try:
            with _logging_kept():
                from rknnlite.api import RKNNLite

                self._lite = RKNNLite()
                weakref.finalize(self, self._lite.release)
                failed = self._lite.load_rknn(str(model)) or self._lite.init_runtime(
                    core_mask=CORE_MASKS[cores]
                )
        except ImportError as error:
            raise OSError(f"rknn-toolkit-lite2 cannot be imported: {error}") from error
        except Exception as error:  # The library raises plain Exception.
            cause = str(error).strip().partition("\n")[0]
            raise OSError(f"the NPU runtime did not start ({cause}); {advice}") from error
        if failed:
            raise OSError(
                f"the NPU runtime did not start; {advice}, and the user in groups video and render"
            )
        # A failed run returns outputs all the same: zeros, or those of the run before.
        for index, answer in enumerate(build.known_answers):
            output = self.run(probe(index, input_shape))
            if not agrees(output, answer):
                raise OSError(
                    f"the NPU failed the known-answer check: {output[0, 0]:.4g} for"
                    f" {answer[0]:.4g}; {advice}"
                )

    def run(self, batch: np.ndarray) -> np.ndarray:
        if batch.shape != self._input_shape:  # The library would read it as the right shape.
            raise FrameError(f"the model takes {self._input_shape}, not {batch.shape}")
        channels_last = np.ascontiguousarray(batch.transpose(0, 2, 3, 1), np.float32)
        with self._lock:
            outputs = self._lite.inference(inputs=[channels_last], data_format=["nhwc"])
        if not outputs or outputs[0].size != np.prod(self._output_shape):
            raise OSError("the NPU returned no output of the model's shape")
        if not np.isfinite(outputs[0]).all():
            raise OSError("the NPU returned NaN or infinite values")
        return np.asarray(outputs[0]).reshape(self._output_shape)
