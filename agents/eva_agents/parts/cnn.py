"""Small CNNs that turn a patch (N, C, f, f) into features (N, width)."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def standardized(pixels: Tensor) -> Tensor:
    """Pixels in [0, 1] brought to about zero mean and unit variance, for photographs."""
    return (pixels - 0.45) * 4


class PaperCnn(nn.Sequential):
    """Four 3×3 convolutions; on an 8×8 patch, two at 8×8, one at 4×4 and one at 2×2."""

    def __init__(self, inputs: int, channels: tuple[int, ...]) -> None:
        layers: list[nn.Module] = []
        for number, outputs in enumerate(channels):
            convolution = nn.Conv2d(inputs, outputs, 3, padding=1)
            nn.init.kaiming_normal_(convolution.weight)
            pool = [nn.MaxPool2d(2, ceil_mode=True)] if 0 < number < len(channels) - 1 else []
            layers += [convolution, *pool, nn.ReLU()]
            inputs = outputs
        super().__init__(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten())
        self.width = inputs

    def forward(self, patch: Tensor) -> Tensor:
        return super().forward(patch.contiguous(memory_format=torch.channels_last))


class CompactCnn(nn.Module):
    """Two convolutions, each max-pooled: 8×8 → 6×6 → 3×3 → 2×2 → `map_side`.

    Nothing is padded, since on so small a patch most products would be with zeros.
    """

    neighbours: Tensor

    def __init__(self, inputs: int, side: int, channels: tuple[int, ...], map_side: int) -> None:
        super().__init__()
        self.first = WhitenedConvolution(inputs, channels[0])
        # The second convolution, 2×2, is one matrix product over gathered neighbours: on maps
        # this small that takes half the time of conv2d.
        self.second = nn.Linear(4 * channels[0], channels[1])
        pooled = (max(side, 8) - 1) // 2
        neighbours = torch.arange(pooled**2).view(pooled, pooled).unfold(0, 2, 1).unfold(1, 2, 1)
        self.register_buffer("neighbours", neighbours.flatten(), persistent=False)
        self.map_side = map_side
        self.width = channels[1] * map_side**2

    def forward(self, patch: Tensor) -> Tensor:
        if (missing := 8 - patch.shape[-1]) > 0:
            patch = functional.pad(patch, (0, missing, 0, missing))
        maps = self.first(patch.contiguous(memory_format=torch.channels_last))
        maps = functional.max_pool2d(maps, 2, ceil_mode=True).permute(0, 2, 3, 1)  # (N, H, W, C)
        count, side = len(maps), maps.shape[1] - 1
        squares = functional.gelu(maps).flatten(1, 2).index_select(1, self.neighbours)
        maps = self.second(squares.view(count, side, side, -1)).permute(0, 3, 1, 2)
        if side != self.map_side:
            maps = functional.adaptive_max_pool2d(maps, self.map_side)
        return functional.gelu(maps.permute(0, 2, 3, 1).flatten(1))


class WhitenedConvolution(nn.Conv2d):
    """A 3×3 convolution of whitened patches, which learns edges as fast as it learns brightness.

    The whitening is folded into the weights. It assumes no data set, only that neighbouring
    pixels, and the channels of one pixel, correlate at about 0.9, as they do in photographs.
    """

    whitening: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 3)
        places = torch.cartesian_prod(torch.arange(3.0), torch.arange(3.0))
        colours = 0.9 + 0.1 * torch.eye(inputs)
        values, vectors = torch.linalg.eigh(torch.kron(colours, 0.9 ** torch.cdist(places, places)))
        self.register_buffer("whitening", vectors * (values + 0.03).rsqrt() @ vectors.T)

    def forward(self, patch: Tensor) -> Tensor:
        weight = (self.weight.flatten(1) @ self.whitening).view(self.weight.shape)
        weight = weight.contiguous(memory_format=torch.channels_last)
        return functional.conv2d(patch, weight, self.bias)
