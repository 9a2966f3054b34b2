"""The script that runs in the converter's environment, where focuslock is not installed.

    python toolkit_worker.py MODEL.onnx TARGET.rknn [CALIBRATION.npy ...]

It builds the model, and then for each line of input simulates input.npy into output.npy. It replies
to each step with a line of JSON. The toolkit's log goes to standard error, and ends with the cause
of any failure.
"""

import json
import os
import sys
from ctypes import CDLL
from importlib.metadata import version
from pathlib import Path

import numpy as np


def main(model: str, target: str, *calibration: str) -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    dataset = Path("calibration.txt")
    dataset.write_text("\n".join(calibration))
    try:
        from rknn.api import RKNN

        rknn = RKNN(verbose=True)
        if (
            rknn.config(target_platform="rk3588")
            or rknn.load_onnx(model)
            or rknn.build(do_quantization=bool(calibration), dataset=str(dataset))
            or rknn.export_rknn(target)
            or rknn.init_runtime()
        ):
            sys.exit("a step returned an error")
    finally:
        sys.stdout.flush()
        CDLL(None).fflush(None)
    print(json.dumps({"version": version("rknn-toolkit2")}), file=replies)
    for _ in sys.stdin:
        np.save("output.npy", rknn.inference(inputs=[np.load("input.npy")], data_format="nchw")[0])
        print("{}", file=replies)


if __name__ == "__main__":
    main(*sys.argv[1:])
