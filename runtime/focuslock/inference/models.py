"""The two networks as their users see them: a frame in, one number out."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from focuslock.errors import FrameError, InputError
from focuslock.frames import to_grey
from focuslock.inference.backends import LoadedModel, open_model
from focuslock.inference.encoding import ENCODERS

BLUR_RANGE_PX = 32.0  # the blur diameter at which the learned score reaches 0
ERROR_FLOOR = 0.15  # of that range: below this blur errors count in pixels, above it in percent


@dataclass(frozen=True)
class DefocusModel(LoadedModel):
    """The CNN. It knows one rig, `manifest.rig`, and means nothing on another."""

    def accepts(self, shape: Sequence[int]) -> bool:
        return tuple(shape[:2]) == self.manifest.input_shape[2:]

    def defocus(self, grey_roi: np.ndarray) -> float:
        """Return the position minus best focus, in axis units."""
        grey = to_grey(grey_roi)
        if not self.accepts(grey.shape):
            height, width = self.manifest.input_shape[2:]
            raise FrameError(
                f"the model takes {width}x{height} px, not {grey.shape[1]}x{grey.shape[0]}"
            )
        output = self.session.run(ENCODERS[self.manifest.network](grey))
        return float(output[0, 0]) * self.manifest.scale


@dataclass(frozen=True)
class ScoreModel(LoadedModel):
    """WaveMamba-IQA."""

    def blur_px(self, image: np.ndarray) -> float:
        """Return the diameter of the defocus blur."""
        crops = ENCODERS[self.manifest.network](to_grey(image))
        batches = np.split(crops, len(crops) // self.manifest.input_shape[0])
        outputs = np.concatenate([self.session.run(batch) for batch in batches])
        if self.manifest.network == "paper":
            return float(outputs.mean()) * self.manifest.scale
        # The second output is the log of the crop's error, on the scale that it is averaged on.
        blurs, log_errors = outputs.T
        weights = np.exp(2 * (log_errors.min() - log_errors))
        mean = np.average(np.arcsinh(blurs / ERROR_FLOOR), weights=weights)
        return float(np.sinh(mean)) * ERROR_FLOOR * self.manifest.scale

    def score(self, image: np.ndarray) -> float:
        """Return 1 in focus, 0 at `BLUR_RANGE_PX` of blur, and less beyond."""
        return 1 - self.blur_px(image) / BLUR_RANGE_PX


def as_model(loaded: LoadedModel) -> DefocusModel | ScoreModel:
    kind = DefocusModel if loaded.manifest.network == "mobilenetv2" else ScoreModel
    return kind(**vars(loaded))


def load_defocus_model(
    name_or_path: str | Path, backend: str = "auto", cores: str = "auto"
) -> DefocusModel:
    """The shipped model is named "aerial". `cores` chooses among the NPU's three."""
    model = as_model(open_model(name_or_path, backend, cores))
    if not isinstance(model, DefocusModel):
        raise InputError(f"{name_or_path} is a sharpness score, not a defocus model")
    return model


def load_score_model(
    name_or_path: str | Path = "wavemamba", backend: str = "auto", cores: str = "auto"
) -> ScoreModel:
    model = as_model(open_model(name_or_path, backend, cores))
    if not isinstance(model, ScoreModel):
        raise InputError(f"{name_or_path} is a defocus model, not a sharpness score")
    return model
