"""Operations for which torch's own choice of a kernel is slow when an agent answers on a CPU.

Each gives the result of its namesake in torch, up to rounding. Training, export and other devices
use that namesake.
"""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

LARGE_PRODUCT = 2**23  # multiply-adds
FEW_NUMBERS = 4096
MANY_ROWS = 1024


def answers_on_cpu(inputs: Tensor) -> bool:
    if torch.is_grad_enabled() or torch.is_autocast_enabled("cpu") or torch.compiler.is_exporting():
        return False
    return inputs.is_cpu and inputs.dtype is torch.float32


def in_parts(layers: Callable[[Tensor], Tensor], pixels: Tensor, cached_pixels: int) -> Tensor:
    """Apply layers to a few images (N, C, H, W) at a time, so that their maps stay in the cache."""
    if answers_on_cpu(pixels):
        most = max(1, cached_pixels // pixels.shape[2:].numel()) * torch.get_num_threads()
        if len(pixels) > most:
            return torch.cat([layers(part) for part in pixels.split(most)])
    return layers(pixels)


def _suits_onednn(inputs: Tensor, weight: Tensor) -> bool:
    """oneDNN takes time to start, but torch's default, MKL, leaves AVX-512 unused on AMD's CPUs."""
    is_large = answers_on_cpu(inputs) and inputs.numel() * weight.shape[0] >= LARGE_PRODUCT
    return is_large and torch.backends.cpu.get_cpu_capability() == "AVX512"


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    if _suits_onednn(inputs, weight):
        return functional.linear(inputs.to_mkldnn(), weight, bias).to_dense()
    return functional.linear(inputs, weight, bias)


def gelu(inputs: Tensor) -> Tensor:
    """Write out the formula for a few numbers, since oneDNN takes longer than that to start."""
    if answers_on_cpu(inputs) and inputs.numel() <= FEW_NUMBERS:
        halves = inputs / 2
        return halves.addcmul_(halves, (inputs * math.sqrt(0.5)).erf_())
    return functional.gelu(inputs)


def layer_norm(rows: Tensor, eps: float) -> Tensor:
    """Normalise along the last axis. Torch's kernel is slow on many short rows."""
    width = rows.shape[-1]
    if answers_on_cpu(rows) and rows.numel() >= MANY_ROWS * width:
        centred = rows - rows.mean(dim=-1, keepdim=True)
        variances = torch.linalg.vector_norm(centred, dim=-1, keepdim=True).square_().div_(width)
        return centred.mul_(variances.add_(eps).rsqrt_())
    return functional.layer_norm(rows, (width,), eps=eps)


class Linear(nn.Linear):
    def forward(self, inputs: Tensor) -> Tensor:
        return linear(inputs, self.weight, self.bias)


class GELU(nn.Module):
    def forward(self, inputs: Tensor) -> Tensor:
        return gelu(inputs)


class LSTMCell(nn.LSTMCell):
    def forward(self, input: Tensor, hx: Any = None) -> tuple[Tensor, Tensor]:
        if hx is None or not _suits_onednn(input, self.weight_ih):
            return super().forward(input, hx)
        # Torch gives oneDNN only whole LSTMs, so this is a sequence of one step.
        _, hidden, cell = torch.lstm(
            input[None],
            [each[None] for each in hx],
            [self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh],
            has_biases=True,
            num_layers=1,
            dropout=0,
            train=False,
            bidirectional=False,
            batch_first=False,
        )
        return hidden[0], cell[0]
