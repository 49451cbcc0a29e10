"""MobileNet's convolutions, rewritten to avoid CPU kernels that are ten times slower."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Depthwise(nn.Conv2d):
    """A depthwise convolution that runs in float32 on a CPU, and skips the padding of 1×1 maps."""

    def forward(self, maps: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            maps = maps.to(self.weight.dtype)
            if maps.shape[2:] != (1, 1):
                return super().forward(maps)
            middle = self.kernel_size[0] // 2
            tap = self.weight[:, :, middle, middle, None, None]
            return functional.conv2d(maps, tap, self.bias, groups=self.groups)


class Pointwise(nn.Conv2d):
    """A 1×1 convolution, computed as a matrix product."""

    def forward(self, maps: Tensor) -> Tensor:
        return functional.linear(maps.movedim(1, 3), self.weight.flatten(1), self.bias).movedim(
            3, 1
        )


def speed_up_convolutions(net: nn.Module) -> None:
    """Replace slow convolutions in place. Outputs and parameter names stay the same."""
    for layer in net.modules():
        if type(layer) is nn.Conv2d and layer.groups > 1:
            layer.__class__ = Depthwise
        elif type(layer) is nn.Conv2d and layer.kernel_size == layer.stride == (1, 1):
            layer.__class__ = Pointwise
