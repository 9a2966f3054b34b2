"""Train WaveMamba-IQA on crops of a stream of scenes."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from focuslock.inference import encoding
from focuslock.inference.models import BLUR_RANGE_PX, ERROR_FLOOR
from focuslock_models.examples import Example
from focuslock_models.loop import Job, fit
from focuslock_models.wavemamba import WaveMamba

WEIGHT_DECAY = 1e-5
BATCHES = {"edge": 64, "paper": 16}
# A step draws from a window of scenes that slides on, so that memory is bounded and each frame
# gives about this many crops before it is dropped.
WINDOW_SCENES, CROPS_PER_SCENE = 300, 200
PAIR_WEIGHT = 2.0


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
        """Crops come in pairs, from two frames of one scene."""
        crops, blurs = [], []
        for index in step * batch // CROPS_PER_SCENE + rng.choice(window, batch // 2):
            choices, place = frames(int(index)), int(rng.integers(encoding.PYRAMID_CROPS))
            turns = rng.choice([-1, 1], 3)
            for number in rng.permutation(len(choices))[:2]:
                frame = choices[number]
                crops.append(
                    _edge_crop(frame, place, turns, rng) if edge else _paper_crop(frame, rng)
                )
                blurs.append(frame.blur)
        with job.mixed_precision():
            features = network.features(job.tensor(np.stack(crops)))
        # Before the head's ReLU, which would pass no gradient to a crop that is rated too sharp.
        output, blur = network.head(features), job.tensor(np.array(blurs))
        return _edge_loss(output, blur) if edge else (output[:, 0] - blur).square().mean()

    fit(job, network, loss_at, rate, WEIGHT_DECAY)


def _edge_loss(output: Tensor, blur: Tensor) -> Tensor:
    """Laplace's likelihood of each crop's error, and of the difference between a pair's errors.

    A glint out of the subject's plane cannot tell the blur. So the network predicts each crop's
    error too, and neither learns noise from such a crop nor counts it in the frame's score. A soft
    subject misleads both frames of a pair alike: their difference teaches the order all the same.
    """
    error = torch.asinh(output[:, 0] / ERROR_FLOOR) - torch.asinh(blur / ERROR_FLOOR)
    log_error = output[:, 1]
    spread = log_error.exp()
    # Weighing by the root of the spread keeps hard crops from being given up early.
    weight = spread.detach().sqrt()
    single = (error.abs() / spread + log_error) * weight
    paired = (error[::2] - error[1::2]).abs() / (weight[::2] + weight[1::2])
    return single.mean() + PAIR_WEIGHT * paired.mean()


def _edge_crop(
    frame: _Frame, place: int, turns: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    x, y = frame.places[place] + rng.integers(-6, 7, 2)
    down, across, transposed = turns
    crop = encoding.pyramid_crop(frame.levels, x, y)[:, ::down, ::across]
    return crop.transpose(0, 2, 1) if transposed > 0 else crop


def _paper_crop(frame: _Frame, rng: np.random.Generator) -> np.ndarray:
    image = encoding.standardise(frame.levels[0])
    return encoding.paper_crop(image, *rng.random(2))[..., :: rng.choice([-1, 1])]
