"""Train the CNN: the whole network on crops, then its head on whole frames.

A 160 px crop costs a tenth of a frame. Pooled over a whole frame the features have other
statistics and far less noise, so the head is fitted again on those, from a cache.
"""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from focuslock.inference.encoding import edge_places, pyramid, standardise
from focuslock_models.examples import NEAR_PX, Example
from focuslock_models.loop import Job, annealed, descend, fit
from focuslock_models.mobilenet import DefocusNet

CROP_PX, BATCH, RATE = 160, 16, 1e-3
HEAD_BATCH, HEAD_RATE, HEAD_STEPS_PER_VIEW = 64, 1e-3, 4
# Keeps the head from leaning on differences that the NPU's fp16 would round away.
FEATURE_NOISE, LEAST_FEATURE_SPREAD = 0.002, 0.02


def train_defocus(
    job: Job, network: DefocusNet, examples: Sequence[Example], views: int, mirror: bool
) -> float:
    """Return the axis units per unit of output. The head sees `views` whole frames.

    `mirror` allows flips. They turn oblique astigmatism into that of the other side of focus, so
    a lens that may have some gets only half turns.
    """
    scale = max(abs(example.defocus) for example in examples) / 2
    labels = job.tensor(np.array([example.defocus / scale for example in examples]))
    near = NEAR_PX / examples[0].blur_per_unit / scale
    _reset(network.head)
    network.to(memory_format=torch.channels_last)

    def loss_at(step: int, rng: np.random.Generator) -> Tensor:
        chosen = rng.integers(len(examples), size=BATCH).tolist()
        crops = np.stack([_crop(examples[index].grey, rng, mirror) for index in chosen])
        with job.mixed_precision():
            features = network.features(job.tensor(crops[:, None]))
        return _loss(network.head(features), labels[chosen], near, softness=0.1)

    fit(job, network, loss_at, RATE)
    network.round_backbone_to_fp16()
    rng = np.random.default_rng(job.seed)
    order = [view % len(examples) for view in range(max(views, len(examples)))]
    features = []
    for view, index in enumerate(tqdm(order, "whole frames", mininterval=2)):
        grey = examples[index].grey
        image = standardise(grey if view < len(examples) else _jolted(grey, rng))
        with torch.no_grad():
            features.append(network.features(job.tensor(image[None, None])))
    _fit_head(network.head, torch.cat(features), labels[order], near)
    return scale


def _loss(output: Tensor, labels: Tensor, near: float, softness: float) -> Tensor:
    """Error relative to the defocus, squared up to `softness` and linear beyond.

    Plain squared error would spend the network on far frames, and on the few of doubtful sign.
    """
    relative = (output[:, 0] - labels) / (near + labels.abs())
    return nn.functional.smooth_l1_loss(relative, torch.zeros_like(relative), beta=softness)


def _reset(head: nn.Sequential) -> None:
    for layer in head:
        if isinstance(layer, nn.Linear):
            layer.reset_parameters()


def _fit_head(head: nn.Sequential, features: Tensor, labels: Tensor, near: float) -> None:
    mean, spread = features.mean(0), features.std(0) + LEAST_FEATURE_SPREAD
    inputs = (features - mean) / spread
    torch.manual_seed(0)
    _reset(head)
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.05, fused=True)
    steps = HEAD_STEPS_PER_VIEW * len(inputs)
    for step in tqdm(range(steps), "head", mininterval=2):
        chosen = torch.randint(len(inputs), (HEAD_BATCH,))
        batch = inputs[chosen]
        batch += FEATURE_NOISE / spread * torch.randn_like(batch)
        loss = _loss(head(batch), labels[chosen], near, softness=0.01)
        descend(optimiser, loss, annealed(HEAD_RATE, step, steps))
    weight, bias = head[0].parameters()
    with torch.no_grad():
        weight.copy_((weight / spread).half())
        bias.sub_(weight @ mean)


def _jolted(grey: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The paper's rotation (5 degrees, 3 times in 10), translation (10 px) and noise (0.01)."""
    height, width = grey.shape
    angle = rng.uniform(-5, 5) if rng.random() < 0.3 else 0
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), angle, 1)
    matrix[:, 2] = matrix[:, 2] + rng.integers(-10, 11, 2)
    # Linear interpolation would blur the frame, and so change what it shows of focus.
    method = cv2.INTER_CUBIC if angle else cv2.INTER_NEAREST
    image = cv2.warpAffine(
        grey.astype(np.float32), matrix, (width, height), None, method, cv2.BORDER_REFLECT
    )
    if rng.random() < 0.3:
        noise = rng.standard_normal(image.shape, np.float32)
        return image + np.float32(rng.uniform(0, 0.01) * image.max()) * noise
    return image


def _crop(grey: np.ndarray, rng: np.random.Generator, mirror: bool) -> np.ndarray:
    """Cut about an edge, then apply the paper's flips, brightness and contrast."""
    levels = pyramid(_jolted(grey, rng))
    x, y = edge_places(levels, int(rng.integers(1, 13)))[-1]
    side = min(CROP_PX, *grey.shape)
    corner = np.array([y, x]) - side // 2 + rng.integers(-side // 4, side // 4 + 1, 2)
    top, left = np.clip(corner, 0, np.array(grey.shape) - side)
    down, across = rng.choice([-1, 1], 2)
    image = standardise(levels[0])
    crop = image[top : top + side, left : left + side][::down, :: across if mirror else down]
    return crop * np.float32(rng.uniform(0.9, 1.1)) + np.float32(rng.uniform(-0.1, 0.1))
