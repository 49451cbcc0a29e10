"""The network that describes every patch of a picture, so that a target can be matched with it."""

import torch
from torch import Tensor, nn
from torch.nn import functional

PATCH, STRIDE = 18, 4  # in the pixels that the network gets
SHARPNESS = 16.0  # turns the cosine of two descriptions into a logit


class Describer(nn.Module):
    """From pixels (N, 3, H, W) from 0 to 1 to a unit vector for each patch, (N, D, rows, columns).

    No layer pads, so a patch has the same description alone as in a picture.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        layers, inputs = list[nn.Module](), 3
        for times, kernel, stride in ((1, 4, 2), (2, 3, 1), (3, 2, 2), (4, 3, 1)):
            convolution = nn.Conv2d(inputs, inputs := times * width, kernel, stride, bias=False)
            layers.append(nn.Sequential(convolution, nn.BatchNorm2d(inputs), nn.ReLU()))
        self.layers, self.head = nn.Sequential(*layers), nn.Conv2d(inputs, 3 * width, 1)

    def forward(self, pixels: Tensor) -> Tensor:
        centred = (4 * pixels - 2).contiguous(memory_format=torch.channels_last)
        return functional.normalize(self.head(self.layers(centred)).float())


def likeness(scenes: Tensor, targets: Tensor) -> Tensor:
    """Slide each target's descriptions (N, D, h, w) over its scene's, and return mean cosines."""
    count, _, height, width = targets.shape
    sums = functional.conv2d(scenes.flatten(0, 1)[None], targets, groups=count)
    return sums[0] / (height * width)
