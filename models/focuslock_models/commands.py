"""What `focuslock-train` and `focuslock-export` share. It imports without the train extra."""

import math
import sys
from collections.abc import Callable

from focuslock.cli import BAD_INPUT, DEVICE_FAULT, INTERRUPTED
from focuslock.errors import InputError

TRAIN_EXTRA = {"torch", "onnx", "safetensors", "scipy", "huggingface_hub"}


def positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    """Return an argument type. Argparse puts the inner function's name in its error."""

    def positive_number(text: str) -> float:
        if not 0 < (value := kind(text)) < math.inf:
            raise ValueError(text)
        return value

    return positive_number


def reporting_errors(program: str, run: Callable[[], int]) -> int:
    try:
        return run()
    except ModuleNotFoundError as error:
        if error.name not in TRAIN_EXTRA:
            raise
        status, message = BAD_INPUT, f"error: {error.name} is missing: install the train extra"
    except InputError as error:
        status, message = BAD_INPUT, f"error: {error}"
    except OSError as error:
        status, message = DEVICE_FAULT, f"error: {error}"
    except KeyboardInterrupt:
        status, message = INTERRUPTED, "interrupted; run the same command to go on"
    print(f"{program}: {message}", file=sys.stderr)
    return status
