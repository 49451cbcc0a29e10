"""Small CNNs that turn a patch (N, C, f, f) into features (N, width)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from eva_agents.parts import kernels
from eva_agents.parts.pooling import pooled

# The maps of this many pixels fit in a core's cache, for the strided CNN and for the compact one.
CACHED_SCENE, CACHED_PATCHES = 2**17, 2**12


def standardized(pixels: Tensor) -> Tensor:
    """Bring a photograph's pixels from [0, 1] to about zero mean and unit variance."""
    return (pixels - 0.45) * 4


class PaperCnn(nn.Sequential):
    """Four 3×3 convolutions; on an 8×8 patch, two at 8×8, one at 4×4 and one at 2×2."""

    def __init__(self, inputs: int, channels: tuple[int, ...], whiten: bool = False) -> None:
        layers: list[nn.Module] = []
        for number, outputs in enumerate(channels):
            kind = WhitenedConv2d if whiten and not number else SmallMapConv2d
            convolution = kind(inputs, outputs, 3, 1, 1)
            nn.init.kaiming_normal_(convolution.weight)
            pool = [nn.MaxPool2d(2, ceil_mode=True)] if 0 < number < len(channels) - 1 else []
            layers += [convolution, *pool, nn.ReLU(inplace=True)]
            inputs = outputs
        super().__init__(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten())
        self.width = inputs

    def forward(self, patch: Tensor) -> Tensor:
        return super().forward(patch.contiguous(memory_format=torch.channels_last))


class SmallMapConv2d(nn.Conv2d):
    """A padded 3×3 convolution. On a 2×2 map it is one matrix product, which skips the padding."""

    def forward(self, maps: Tensor) -> Tensor:
        if maps.shape[2:] != (2, 2):
            return super().forward(maps)
        taps = self.weight.permute(0, 2, 3, 1)
        windows = [taps[:, y : y + 2, x : x + 2] for y in (1, 0) for x in (1, 0)]
        pixels = maps.permute(0, 2, 3, 1).flatten(1)
        biases = None if self.bias is None else self.bias.repeat(4)
        outputs = kernels.linear(pixels, torch.cat(windows).flatten(1), biases)
        return outputs.unflatten(1, (2, 2, -1)).permute(0, 3, 1, 2)


class StridedCnn(nn.Sequential):
    """A CNN for images of any size. Its maps (N, `channels[-1]`, H, W) shrink by each stride.

    It reads the logarithm of pixels in [0, 1], so that a dim object has the edges of a bright one.
    """

    def __init__(self, inputs: int, channels: tuple[int, ...], strides: tuple[int, ...]) -> None:
        layers: list[nn.Module] = []
        for outputs, stride in zip(channels, strides, strict=True):
            side, kind = max(3, stride + 1), nn.Conv2d if layers else WhitenedConv2d
            layers += [kind(inputs, outputs, side, stride, side // 2), _Rectified()]
            inputs = outputs
        super().__init__(*layers)
        self.width = inputs

    def forward(self, pixels: Tensor) -> Tensor:
        return kernels.in_parts(self._maps, pixels, CACHED_SCENE)

    def _maps(self, pixels: Tensor) -> Tensor:
        logarithms = (pixels + 0.06).log_().add_(1.2)
        return super().forward(logarithms.contiguous(memory_format=torch.channels_last))


class WhitenedConv2d(nn.Conv2d):
    """A convolution of whitened pixels. The whitening is folded into the weights."""

    whitening: Tensor

    def __init__(self, inputs: int, outputs: int, side: int, stride: int, padding: int) -> None:
        super().__init__(inputs, outputs, side, stride, padding)
        self.register_buffer("whitening", _whitening(inputs, side))

    @property
    def whitened_weight(self) -> Tensor:
        return self.weight.flatten(1) @ self.whitening

    def forward(self, pixels: Tensor) -> Tensor:
        weight = self.whitened_weight.view_as(self.weight)
        return functional.conv2d(pixels, weight, self.bias, self.stride, self.padding)


class _Rectified(nn.Module):
    """Each place's channels are normalised first, so a crop gives what the whole image would."""

    def forward(self, maps: Tensor) -> Tensor:
        return kernels.layer_norm(maps.permute(0, 2, 3, 1), eps=0.01).relu_().permute(0, 3, 1, 2)


class CompactCnn(nn.Module):
    """Two convolutions, each max-pooled: 8×8 → 6×6 → 3×3 → 2×2 → `map_side`.

    Nothing is padded, since on so small a patch most products would be with zeros. Each
    convolution is one matrix product over gathered windows, which takes half the time of conv2d.
    """

    neighbours: Tensor

    def __init__(self, inputs: int, side: int, channels: tuple[int, ...], map_side: int) -> None:
        super().__init__()
        self.first = GatheredConv2d(inputs, channels[0], max(side, 8))
        self.second = kernels.Linear(4 * channels[0], channels[1])
        halved = (max(side, 8) - 1) // 2
        self.register_buffer("neighbours", _windows(1, halved, 2), persistent=False)
        self.map_side = map_side
        self.width = channels[1] * map_side**2

    def forward(self, patch: Tensor) -> Tensor:
        return kernels.in_parts(self._features, _at_least_8(patch), CACHED_PATCHES)

    def _features(self, patch: Tensor) -> Tensor:
        maps = self.first(patch)
        maps = functional.max_pool2d(maps, 2, ceil_mode=True).permute(0, 2, 3, 1)  # (N, H, W, C)
        count, side = maps.shape[0], maps.shape[1] - 1
        squares = kernels.gelu(maps).flatten(1, 2).index_select(1, self.neighbours)
        maps = self.second(squares.view(count, side, side, -1)).permute(0, 3, 1, 2)
        if side != self.map_side:
            maps = pooled(maps, self.map_side)
        return kernels.gelu(maps.permute(0, 2, 3, 1).flatten(1))


class GatheredConv2d(WhitenedConv2d):
    """An unpadded 3×3 convolution of patches of one `side`, computed as one matrix product."""

    pixels: Tensor

    def __init__(self, inputs: int, outputs: int, side: int) -> None:
        super().__init__(inputs, outputs, 3, 1, 0)
        self.register_buffer("pixels", _windows(inputs, side, 3), persistent=False)

    def forward(self, patch: Tensor) -> Tensor:
        if torch.compiler.is_exporting():  # ONNX Runtime gathers slowly, and convolves quickly.
            return super().forward(patch)
        count, _, side, _ = patch.shape
        windows = patch.flatten(1).index_select(1, self.pixels).view(-1, self.whitening.shape[0])
        maps = functional.linear(windows, self.whitened_weight, self.bias)
        return maps.view(count, side - 2, side - 2, -1).permute(0, 3, 1, 2)


def _whitening(channels: int, side: int) -> Tensor:
    """Return the matrix that whitens a square window, so edges are learned as fast as brightness.

    It assumes no data set, only that neighbouring pixels, and the channels of one pixel, correlate
    at about 0.9, as they do in photographs.
    """
    places = torch.cartesian_prod(*[torch.arange(float(side))] * 2)
    colours = 0.9 + 0.1 * torch.eye(channels)
    values, vectors = torch.linalg.eigh(torch.kron(colours, 0.9 ** torch.cdist(places, places)))
    return vectors * (values + 0.03).rsqrt() @ vectors.T


def _windows(channels: int, side: int, window: int) -> Tensor:
    """Return the indices of each window's entries in a flattened (channels, side, side) map."""
    entries = torch.arange(channels * side**2).view(channels, side, side)
    return entries.unfold(1, window, 1).unfold(2, window, 1).movedim(0, 2).flatten()


def _at_least_8(patch: Tensor) -> Tensor:
    missing = 8 - patch.shape[-1]
    return functional.pad(patch, (0, missing, 0, missing)) if missing > 0 else patch
