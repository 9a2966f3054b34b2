"""The maritime paper's network: MobileNetV2 on one grey channel, with a 1280-512-1 head.

Layers are named as in timm, so that its ImageNet weights load without a table of names.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d, relu6

from focuslock_models.pretrained import load_backbone, read_pretrained

IMAGENET_WEIGHTS = "timm/mobilenetv2_100.ra_in1k"
FEATURES = 1280
# Expansion, channels, repeats and first stride of each stage after the first.
STAGES = (
    (6, 24, 2, 2),
    (6, 32, 3, 2),
    (6, 64, 4, 2),
    (6, 96, 3, 1),
    (6, 160, 3, 2),
    (6, 320, 1, 1),
)


def _depthwise(channels: int, stride: int) -> nn.Conv2d:
    return nn.Conv2d(channels, channels, 3, stride, 1, groups=channels, bias=False)


def _pointwise(before: int, after: int) -> nn.Conv2d:
    return nn.Conv2d(before, after, 1, bias=False)


class SeparableBlock(nn.Module):
    """The first block, which does not expand."""

    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        self.conv_dw, self.bn1 = _depthwise(before, 1), nn.BatchNorm2d(before)
        self.conv_pw, self.bn2 = _pointwise(before, after), nn.BatchNorm2d(after)

    def forward(self, x: Tensor) -> Tensor:
        return self.bn2(self.conv_pw(relu6(self.bn1(self.conv_dw(x)))))


class InvertedResidual(nn.Module):
    def __init__(self, before: int, after: int, expansion: int, stride: int) -> None:
        super().__init__()
        wide = before * expansion
        self.conv_pw, self.bn1 = _pointwise(before, wide), nn.BatchNorm2d(wide)
        self.conv_dw, self.bn2 = _depthwise(wide, stride), nn.BatchNorm2d(wide)
        self.conv_pwl, self.bn3 = _pointwise(wide, after), nn.BatchNorm2d(after)
        self.skips = stride == 1 and before == after

    def forward(self, x: Tensor) -> Tensor:
        y = relu6(self.bn1(self.conv_pw(x)))
        y = self.bn3(self.conv_pwl(relu6(self.bn2(self.conv_dw(y)))))
        return x + y if self.skips else y


class DefocusNet(nn.Module):
    """Maps (batch, 1, height, width) to (batch, 1): signed defocus over the manifest's scale."""

    def __init__(self) -> None:
        super().__init__()
        self.conv_stem, self.bn1 = nn.Conv2d(1, 32, 3, 2, 1, bias=False), nn.BatchNorm2d(32)
        self.blocks, before = nn.Sequential(nn.Sequential(SeparableBlock(32, 16))), 16
        for expansion, after, repeats, stride in STAGES:
            stage = nn.Sequential(InvertedResidual(before, after, expansion, stride))
            stage.extend(InvertedResidual(after, after, expansion, 1) for _ in range(repeats - 1))
            self.blocks.append(stage)
            before = after
        self.conv_head, self.bn2 = _pointwise(before, FEATURES), nn.BatchNorm2d(FEATURES)
        self.head = nn.Sequential(
            nn.Linear(FEATURES, 512), nn.ReLU(), nn.Dropout(0.3), nn.Linear(512, 1)
        )

    def features(self, image: Tensor) -> Tensor:
        x = self.blocks(relu6(self.bn1(self.conv_stem(image))))
        # Not .mean(): the RKNN toolkit fails on a ReduceMean that feeds a Gemm.
        return adaptive_avg_pool2d(relu6(self.bn2(self.conv_head(x))).float(), 1).flatten(1)

    def forward(self, image: Tensor) -> Tensor:
        return self.head(self.features(image))

    @torch.no_grad()
    def round_backbone_to_fp16(self) -> None:
        """Nudge each filter so that, with its batch norm folded in, fp16 holds it exactly.

        Rounded weights shift every pixel alike, and pooling does not average that away. Rounded
        here, before the head is fitted, they are the same on the NPU as everywhere else.
        """
        convolutions = [layer for layer in self.modules() if isinstance(layer, nn.Conv2d)]
        norms = [layer for layer in self.modules() if isinstance(layer, nn.BatchNorm2d)]
        for convolution, norm in zip(convolutions, norms, strict=True):
            mean, variance, _ = norm.buffers()
            gain = norm.weight / torch.sqrt(variance + norm.eps)
            folded = convolution.weight * gain[:, None, None, None]
            convolution.weight.mul_(torch.nan_to_num(folded.half() / folded, 1.0))
            norm.bias.copy_((norm.bias - mean * gain).half() + mean * gain)

    def start_from_imagenet(self, source: str = IMAGENET_WEIGHTS) -> None:
        """Take the backbone from a hub name or a folder. Grey is the sum of the colour filters."""
        weights = read_pretrained(source)
        if "conv_stem.weight" in weights:
            weights["conv_stem.weight"] = weights["conv_stem.weight"].sum(1, keepdim=True)
        load_backbone(self, weights, source, fresh="head.")
