"""Train WaveMamba-IQA on crops of a stream of scenes."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from focuslock.inference import encoding
from focuslock.inference.models import BLUR_RANGE_PX
from focuslock_models.examples import Example
from focuslock_models.loop import Job, fit
from focuslock_models.wavemamba import WaveMamba

WEIGHT_DECAY = 1e-5
BATCHES = {"edge": 64, "paper": 16}
# A step draws from a window of scenes that slides on, so that memory is bounded and each frame
# gives about this many crops before it is dropped.
WINDOW_SCENES, CROPS_PER_SCENE = 250, 200
ERROR_FLOOR = 0.2  # of the range: below this blur the error counts in pixels, above it in percent


class _Frame(NamedTuple):
    levels: list[np.ndarray]
    places: list[tuple[int, int]]
    blur: float


def train_score(
    job: Job, network: WaveMamba, scene: Callable[[int], Sequence[Example]], rate: float
) -> None:
    """`scene` returns a few frames for any index, and always the same ones."""
    edge = network.preset.weighs_crops
    batch = BATCHES["edge" if edge else "paper"]
    window = min(WINDOW_SCENES, max(2, job.steps * batch // CROPS_PER_SCENE))

    @lru_cache(maxsize=window + window // 8)
    def frames(index: int) -> list[_Frame]:
        pyramids = [(encoding.pyramid(e.grey), e.blur_px / BLUR_RANGE_PX) for e in scene(index)]
        count = encoding.PYRAMID_CROPS
        return [_Frame(p, encoding.edge_places(p, count), blur) for p, blur in pyramids]

    def loss_at(step: int, rng: np.random.Generator) -> Tensor:
        scenes = [
            frames(int(i)) for i in step * batch // CROPS_PER_SCENE + rng.choice(window, batch)
        ]
        chosen = [each[rng.integers(len(each))] for each in scenes]
        crops = np.stack([(_edge_crop if edge else _paper_crop)(frame, rng) for frame in chosen])
        with job.mixed_precision():
            features = network.features(job.tensor(crops))
        output, blur = network.head(features), job.tensor(np.array([f.blur for f in chosen]))
        # Before the head's ReLU, which would pass no gradient to a crop that is rated too sharp.
        error = output[:, 0] - blur
        return _weighed_loss(error, blur, output[:, 1]) if edge else error.square().mean()

    fit(job, network, loss_at, rate, WEIGHT_DECAY)


def _weighed_loss(error: Tensor, blur: Tensor, log_error: Tensor) -> Tensor:
    """Laplace's likelihood of the relative error, whose scale the network predicts for each crop.

    A crop of bare ground or of a glint out of the subject's plane cannot tell the blur. So the
    network may say so, and neither learns noise from it nor counts it in the frame's score.
    """
    relative = error.abs() / (ERROR_FLOOR + blur)
    spread = log_error.exp()
    # The factor keeps hard crops from being given up early.
    return ((relative / spread + log_error) * torch.sqrt(spread.detach())).mean()


def _edge_crop(frame: _Frame, rng: np.random.Generator) -> np.ndarray:
    x, y = frame.places[rng.integers(len(frame.places))] + rng.integers(-2, 3, 2)
    down, across, turn = rng.choice([-1, 1], 3)
    crop = encoding.pyramid_crop(frame.levels, x, y)[:, ::down, ::across]
    return crop.transpose(0, 2, 1) if turn > 0 else crop


def _paper_crop(frame: _Frame, rng: np.random.Generator) -> np.ndarray:
    return encoding.paper_crop(frame.levels[0], *rng.random(2))[..., :: rng.choice([-1, 1])]
