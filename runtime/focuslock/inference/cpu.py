"""The ONNX Runtime back end."""

import os
from pathlib import Path

import numpy as np
import onnxruntime

from focuslock.errors import InputError

BIG_CORES = 4  # of the RK3588; a thread on a little core holds the others back


class CpuSession:
    """`threads` defaults to OMP_NUM_THREADS, or else to the cores there are, four at most."""

    def __init__(self, model: Path, input_shape: tuple[int, ...], threads: int = 0) -> None:
        wanted = os.environ.get("OMP_NUM_THREADS", "")
        default = int(wanted) if wanted.isdecimal() else min(os.cpu_count() or 1, BIG_CORES)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or default
        options.log_severity_level = 3
        options.enable_mem_pattern = False  # It would hold a second copy of the activations.
        # Frames come tens of milliseconds apart, and spinning between them starves the search.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            cause = str(error).partition("\n")[0]
            raise InputError(f"ONNX Runtime cannot load {model}: {cause}") from error
        self._input = self._session.get_inputs()[0]
        if tuple(self._input.shape) != input_shape:
            raise InputError(
                f"{model} takes {tuple(self._input.shape)}, but its manifest says {input_shape}"
            )

    def run(self, batch: np.ndarray) -> np.ndarray:
        return np.asarray(self._session.run(None, {self._input.name: batch})[0])
