"""Operations for which torch's own choice of a kernel is slow when an agent answers on a CPU.

Each gives the result of its namesake in `torch.nn.functional`, up to rounding. Training, export
and other devices use that namesake.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

LARGE_PRODUCT = 2**24  # multiply-adds
FEW_NUMBERS = 4096
MANY_ROWS = 1024


def answers_on_cpu(inputs: Tensor) -> bool:
    if torch.is_grad_enabled() or torch.is_autocast_enabled("cpu") or torch.compiler.is_exporting():
        return False
    return inputs.is_cpu and inputs.dtype is torch.float32


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Give large products to oneDNN. Torch's default, MKL, leaves AVX-512 unused on AMD's CPUs."""
    if (
        answers_on_cpu(inputs)
        and inputs.numel() * len(weight) >= LARGE_PRODUCT
        and torch.backends.cpu.get_cpu_capability() == "AVX512"
    ):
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


class Gelu(nn.Module):
    def forward(self, inputs: Tensor) -> Tensor:
        return gelu(inputs)
