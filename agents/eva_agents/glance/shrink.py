"""Average pictures down by area. A matrix product would spend nearly all its work on zeros."""

import torch
from torch import Tensor, nn

from eva_gym.envs.scene import area_weights
from eva_gym.sources.views import Size


class Shrink(nn.Sequential):
    """A layer that averages pixels (N, C, *size) down to (N, C, *smaller)."""

    def __init__(self, size: Size, smaller: Size) -> None:
        axes = zip((2, 3), size, smaller, strict=True)
        super().__init__(*(_Axis(axis, n, cells) for axis, n, cells in axes if cells != n))


class _Axis(nn.Module):
    """Each cell is a weighted sum of the few pixels that it covers."""

    taps: Tensor
    weights: Tensor

    def __init__(self, axis: int, pixels: int, cells: int) -> None:
        super().__init__()
        shares = torch.tensor(area_weights(cells, pixels, 0))
        weights, taps = shares.topk(int((shares > 0).sum(dim=1).max()))
        self.axis = axis
        self.register_buffer("taps", taps.T.contiguous(), persistent=False)
        self.register_buffer(
            "weights", weights.T[..., None] if axis == 2 else weights.T, persistent=False
        )

    def forward(self, pixels: Tensor) -> Tensor:
        total = pixels.index_select(self.axis, self.taps[0]) * self.weights[0]
        for number in range(1, len(self.taps)):
            total = total + pixels.index_select(self.axis, self.taps[number]) * self.weights[number]
        return total
