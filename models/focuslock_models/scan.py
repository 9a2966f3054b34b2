"""Mamba's selective scan, in operations that all run on the RK3588's NPU."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import conv2d, pad


def _decay(exponent: Tensor) -> Tensor:
    """Return exp(-exponent), for exponent >= 0. The NPU has Sigmoid and Div, but no Exp."""
    if torch.onnx.is_in_onnx_export():
        return torch.sigmoid(-exponent) / torch.sigmoid(exponent)
    return torch.exp(-exponent)


def _earlier(x: Tensor, tokens: int) -> Tensor:
    """Shift along the sequence, so that each place holds the value `tokens` before it."""
    return pad(x[..., :-tokens], (tokens, 0))


def selective_scan(x: Tensor, step: Tensor, rate: Tensor, write: Tensor, read: Tensor) -> Tensor:
    """Run h[t] = exp(-step[t] rate) h[t-1] + step[t] write[t] x[t], and return read[t] . h[t].

    `x` and `step` are (batch, channels, 1, tokens); `write` and `read`, Mamba's B and C, are
    (batch, states, 1, tokens); `rate`, its -A, is (1, states x channels, 1, 1). `states` is a
    power of two.

    Each round doubles the history that a token holds (Hillis and Steele). Its decay comes from
    the summed steps, since a product of numbers near 1 loses too much in fp16. States lie along
    the channel axis, copied out in full: the NPU has no rule to broadcast one against the other.
    """
    channels, states, tokens = int(x.shape[1]), int(write.shape[1]), int(x.shape[3])
    copies = np.eye(states, dtype=np.float32).repeat(channels, 0)[:, :, None, None]
    to_channels = torch.from_numpy(copies).to(x)
    state = torch.cat([step * x] * states, 1) * conv2d(write, to_channels)
    exponent, reach = torch.cat([step] * states, 1) * rate, 1
    while reach < tokens:
        state = state + _decay(exponent) * _earlier(state, reach)
        exponent = exponent + _earlier(exponent, reach)
        reach *= 2
    output = state * conv2d(read, to_channels)
    while states > 1:  # ReduceSum would put a Transpose on the CPU.
        states //= 2
        output = output[:, : states * channels] + output[:, states * channels :]
    return output
