"""The network that describes every patch of a picture, so that a target can be matched with it."""

import torch
from torch import Tensor, nn
from torch.nn import functional

PATCH, STRIDE = 18, 4  # in pixels of the network's input
SHARPNESS = 16.0  # turns the cosine similarity of two descriptors into a logit


class Describer(nn.Module):
    """A CNN that maps pixels (N, 3, H, W) in [0, 1] to unit descriptors (N, D, rows, columns).

    No layer uses padding, so a patch has the same descriptor alone as inside a picture.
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
    """Slide each target's descriptors (N, D, h, w) over its scene's, and return mean cosines."""
    count, _, height, width = targets.shape
    sums = functional.conv2d(scenes.flatten(0, 1)[None], targets, groups=count)
    return sums[0] / (height * width)
