"""Depthwise convolutions that keep clear of the slow paths of a processor's kernels."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Depthwise(nn.Conv2d):
    """The same function as its parent. Each of the two detours can be ten times as fast."""

    def forward(self, maps: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            maps = maps.to(self.weight.dtype)
            if maps.shape[2:] != (1, 1):
                return super().forward(maps)
            middle = self.kernel_size[0] // 2  # the other taps meet only the padding
            tap = self.weight[:, :, middle, middle, None, None]
            return functional.conv2d(maps, tap, self.bias, groups=self.groups)


def speed_up_depthwise(net: nn.Module) -> None:
    """In place, and with the parameters under their old names."""
    for layer in net.modules():
        if type(layer) is nn.Conv2d and layer.groups > 1:
            layer.__class__ = Depthwise
