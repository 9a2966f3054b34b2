"""Run the trained networks, on the NPU or on ONNX Runtime. Neither is imported until needed."""

from focuslock.inference.backends import BACKENDS
from focuslock.inference.models import (
    BLUR_RANGE_PX,
    DefocusModel,
    ScoreModel,
    load_defocus_model,
    load_score_model,
)

__all__ = [
    "BACKENDS",
    "BLUR_RANGE_PX",
    "DefocusModel",
    "ScoreModel",
    "load_defocus_model",
    "load_score_model",
]
