"""Adaptive pooling on any device. Apple's MPS pools only to sizes that divide the input's."""

from collections.abc import Callable

from torch import Tensor, nn
from torch.nn import functional


def pooled(maps: Tensor, side: int, pool: Callable = functional.adaptive_max_pool2d) -> Tensor:
    if maps.device.type == "mps" and (maps.shape[-1] % side or maps.shape[-2] % side):
        return pool(maps.cpu(), side).to(maps.device)
    return pool(maps, side)


class MaxPoolTo(nn.Module):
    def __init__(self, side: int) -> None:
        super().__init__()
        self.side = side

    def forward(self, maps: Tensor) -> Tensor:
        return pooled(maps, self.side)
