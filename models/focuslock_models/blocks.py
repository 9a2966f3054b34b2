"""The parts of WaveMamba-IQA. Tokens are (batch, tokens, channels) between them."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, gelu, pad, silu, softplus

from focuslock_models.scan import selective_scan


def haar_filters(patch_px: int, levels: int) -> Tensor:
    """Return (patch_px ** 2, 1, patch_px, patch_px) filters: a patch's whole Haar transform.

    They come in the order of `pywt.wavedec2`: LL, then LH, HL and HH from coarse to fine.
    """
    low, high = torch.tensor([1.0, 1.0]), torch.tensor([1.0, -1.0])
    pairs = ((low, low), (high, low), (low, high), (high, high))
    kernels = torch.stack([torch.outer(down, across) / 2 for down, across in pairs])[:, None]
    approximation = torch.eye(patch_px**2).reshape(-1, 1, patch_px, patch_px)
    details: list[Tensor] = []
    for _ in range(levels):
        bands = conv2d(approximation, kernels, stride=2)
        approximation = bands[:, :1]
        details.insert(0, bands[:, 1:].flatten(1))
    responses = torch.cat([approximation.flatten(1), *details], 1)
    return responses.T.reshape(-1, 1, patch_px, patch_px)


class PatchWavelets(nn.Module):
    """The DWT of each patch, with all sub-bands of all input channels along the channel axis."""

    filters: Tensor

    def __init__(self, channels: int, patch_px: int, levels: int) -> None:
        super().__init__()
        # One dense convolution: the NPU runs a grouped one of this size on the CPU.
        filters = torch.block_diag(*[haar_filters(patch_px, levels).flatten(1)] * channels)
        shaped = filters.reshape(-1, channels, patch_px, patch_px)
        self.register_buffer("filters", shaped, persistent=False)
        self.patch_px = patch_px

    def forward(self, image: Tensor) -> Tensor:
        return conv2d(image, self.filters, stride=self.patch_px)


def attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Written out, since on a CPU PyTorch's fused attention trains at half the speed."""
    return (query * int(query.shape[-1]) ** -0.5 @ key.transpose(-1, -2)).softmax(-1) @ value


class TransformerBlock(nn.Module):
    """A pre-norm block, named as in timm so that its ViT weights load."""

    def __init__(self, width: int, heads: int, expansion: int) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(width, 1e-6), nn.LayerNorm(width, 1e-6)
        self.attn = nn.ModuleDict(
            {"qkv": nn.Linear(width, 3 * width), "proj": nn.Linear(width, width)}
        )
        wide = width * expansion
        self.mlp = nn.ModuleDict({"fc1": nn.Linear(width, wide), "fc2": nn.Linear(wide, width)})
        self.heads = heads

    def forward(self, x: Tensor) -> Tensor:
        _, tokens, width = map(int, x.shape)
        query, key, value = (
            part.reshape(-1, tokens, self.heads, width // self.heads).transpose(1, 2)
            for part in self.attn["qkv"](self.norm1(x)).split(width, -1)
        )
        mixed = attend(query, key, value)
        x = x + self.attn["proj"](mixed.transpose(1, 2).reshape(-1, tokens, width))
        return x + self.mlp["fc2"](gelu(self.mlp["fc1"](self.norm2(x))))


class TransposedAttention(nn.Module):
    """MLTA: attention between channels, each of which is a vector over the token grid."""

    def __init__(self, tokens: int, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.query, self.key, self.value, self.out = (nn.Linear(tokens, tokens) for _ in range(4))
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(self.out.bias)

    def forward(self, x: Tensor) -> Tensor:
        channels = self.norm(x).transpose(1, 2)[:, None]
        mixed = attend(self.query(channels), self.key(channels), self.value(channels))
        return x + self.out(mixed).flatten(1, 2).transpose(1, 2)


class ScanDirection(nn.Module):
    """One direction of a Vim block, on (batch, channels, 1, tokens): local mixing, then a scan."""

    KERNEL = 4

    def __init__(self, width: int, states: int) -> None:
        super().__init__()
        self.mix = nn.Conv2d(width, width, (1, self.KERNEL), groups=width)
        rank = math.ceil(width / 16)
        self.step = nn.Sequential(nn.Conv2d(width, rank, 1, bias=False), nn.Conv2d(rank, width, 1))
        self.write = nn.Conv2d(width, states, 1, bias=False)
        self.read = nn.Conv2d(width, states, 1, bias=False)
        rates = torch.arange(1.0, states + 1).repeat_interleave(width)
        self.log_rate = nn.Parameter(rates.log().reshape(1, -1, 1, 1))
        self.skip = nn.Parameter(torch.ones(1, width, 1, 1))
        first_steps = torch.logspace(-2.5, -1, width)
        self.step[1].bias = nn.Parameter(first_steps.expm1().log())

    def forward(self, x: Tensor) -> Tensor:
        x = silu(self.mix(pad(x, (self.KERNEL - 1, 0))))
        step, rate = softplus(self.step(x)), self.log_rate.exp().to(x.dtype)
        return selective_scan(x, step, rate, self.write(x), self.read(x)) + self.skip * x


class VimBlock(nn.Module):
    """Vision Mamba: the mean of a forward and a backward scan over the tokens, gated."""

    def __init__(self, width: int, inner: int, states: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.expand, self.gate = nn.Linear(width, inner), nn.Linear(width, inner)
        self.forwards, self.backwards = ScanDirection(inner, states), ScanDirection(inner, states)
        self.out = nn.Linear(inner, width)

    def forward(self, x: Tensor) -> Tensor:
        normal = self.norm(x)
        sequence = self.expand(normal).transpose(1, 2)[:, :, None]
        both = self.forwards(sequence) + self.backwards(sequence.flip(-1)).flip(-1)
        return x + self.out((both / 2).flatten(2).transpose(1, 2) * silu(self.gate(normal)))
