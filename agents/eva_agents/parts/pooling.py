"""Adaptive pooling on any device. Apple's MPS and ONNX need sizes that divide the input's."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional


def pooled(maps: Tensor, side: int, pool: Callable = functional.adaptive_max_pool2d) -> Tensor:
    is_uneven = maps.shape[-1] % side or maps.shape[-2] % side
    if is_uneven and maps.device.type == "mps":
        return pool(maps.cpu(), side).to(maps.device)
    if is_uneven and torch.compiler.is_exporting():
        reduce = torch.amax if pool is functional.adaptive_max_pool2d else torch.mean
        return _by_slices(_by_slices(maps, side, reduce).mT, side, reduce).mT
    return pool(maps, side)


def _by_slices(maps: Tensor, side: int, reduce: Callable) -> Tensor:
    """Pool the last axis over torch's own windows."""
    length = maps.shape[-1]
    windows = (slice(n * length // side, -(-(n + 1) * length // side)) for n in range(side))
    return torch.stack([reduce(maps[..., window], dim=-1) for window in windows], dim=-1)


class MaxPoolTo(nn.Module):
    def __init__(self, side: int) -> None:
        super().__init__()
        self.side = side

    def forward(self, maps: Tensor) -> Tensor:
        return pooled(maps, self.side)
