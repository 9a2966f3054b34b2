"""WaveMamba-IQA, the micro-assembly paper's sharpness score: one definition, two presets."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from focuslock.inference.encoding import PAPER_CROP_PX, PYRAMID_CHANNELS, PYRAMID_CROP_PX
from focuslock_models.blocks import PatchWavelets, TransformerBlock, TransposedAttention, VimBlock
from focuslock_models.pretrained import load_backbone, read_pretrained

VIT_WEIGHTS = "timm/vit_base_patch8_224.augreg2_in21k_ft_in1k"
PATCH_PX = 8
WAVELET_LEVELS = 2
FIRST_TAP, LAST_TAP = 6, 9


@dataclass(frozen=True)
class Preset:
    crop_px: int
    channels: int
    vit_width: int
    vit_heads: int
    vit_expansion: int
    wavelet_width: int
    wavelet_heads: int
    wavelet_layers: int
    mamba_width: int
    scan_width: int
    scan_states: int
    weighs_crops: bool
    """Whether a second output gives each crop's log error, by which crops are weighed."""

    @property
    def tokens(self) -> int:
        return (self.crop_px // PATCH_PX) ** 2


PRESETS = {
    "paper": Preset(PAPER_CROP_PX, 3, 768, 12, 4, 384, 8, 4, 384, 768, 8, False),
    "edge": Preset(PYRAMID_CROP_PX, PYRAMID_CHANNELS, 32, 1, 2, 96, 2, 2, 96, 16, 4, True),
}


def _learned(*shape: int) -> nn.Parameter:
    return nn.Parameter(0.02 * torch.randn(1, *shape))


class VitBranch(nn.Module):
    """A ViT's blocks 6 to 9, side by side. Its later blocks feed nothing, and are not built."""

    def __init__(self, preset: Preset) -> None:
        super().__init__()
        width = preset.vit_width
        self.patch_embed = nn.ModuleDict(
            {"proj": nn.Conv2d(preset.channels, width, PATCH_PX, PATCH_PX)}
        )
        self.cls_token, self.pos_embed = _learned(1, width), _learned(preset.tokens + 1, width)
        self.blocks = nn.ModuleList(
            TransformerBlock(width, preset.vit_heads, preset.vit_expansion) for _ in range(LAST_TAP)
        )

    def forward(self, image: Tensor) -> Tensor:
        patches = self.patch_embed["proj"](image).flatten(2).transpose(1, 2)
        class_token = self.cls_token.repeat(int(image.shape[0]), 1, 1)
        x = torch.cat([class_token, patches], 1) + self.pos_embed
        outputs = [x := block(x) for block in self.blocks]
        return torch.cat(outputs[FIRST_TAP - 1 :], -1)[:, 1:]


class WaveletBranch(nn.Module):
    """Each patch's sub-bands and their magnitudes, through a Transformer."""

    def __init__(self, preset: Preset) -> None:
        super().__init__()
        width = preset.wavelet_width
        self.transform = PatchWavelets(preset.channels, PATCH_PX, WAVELET_LEVELS)
        self.embed = nn.Conv2d(2 * preset.channels * PATCH_PX**2, width, 1)
        self.position = _learned(preset.tokens, width)
        self.blocks = nn.Sequential(
            *(
                TransformerBlock(width, preset.wavelet_heads, 2)
                for _ in range(preset.wavelet_layers)
            )
        )

    def forward(self, image: Tensor) -> Tensor:
        bands = self.transform(image)
        tokens = self.embed(torch.cat([bands, bands.abs()], 1)).flatten(2).transpose(1, 2)
        return self.blocks(tokens + self.position)


class WaveMamba(nn.Module):
    """Maps crops to (batch, 1 or 2): one minus the paper's score, then the crop's log error.

    The head's ReLU so caps the score at 1, and lets it go on falling below 0.
    """

    def __init__(self, preset: Preset) -> None:
        super().__init__()
        self.preset = preset
        self.vit, self.wavelets = VitBranch(preset), WaveletBranch(preset)
        fused = preset.wavelet_width + (LAST_TAP - FIRST_TAP + 1) * preset.vit_width
        self.mlta = TransposedAttention(preset.tokens, fused)
        self.narrow = nn.Linear(fused, preset.mamba_width)
        self.vim = VimBlock(preset.mamba_width, preset.scan_width, preset.scan_states)
        self.head = nn.Linear(preset.mamba_width, 1 + preset.weighs_crops)
        nn.init.normal_(self.head.weight, std=0.002)
        nn.init.constant_(self.head.bias, 0.5)

    def features(self, crops: Tensor) -> Tensor:
        fused = torch.cat([self.wavelets(crops), self.vit(crops)], -1)
        return self.vim(self.narrow(self.mlta(fused))).float().mean(1)

    def forward(self, crops: Tensor) -> Tensor:
        output = self.head(self.features(crops))
        if not self.preset.weighs_crops:
            return output.relu()
        return torch.cat([output[:, :1].relu(), output[:, 1:]], 1)

    def start_from_vit(self, source: str = VIT_WEIGHTS) -> None:
        load_backbone(self.vit, read_pretrained(source), source)
