"""The environment's scenes, in operations that make a small and quick ONNX graph."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from eva_gym.envs.retina import Retina
from eva_gym.envs.scene import Scene, margins
from eva_gym.sources.contrast import SKETCH, with_contrast


class TracedScene(Scene):
    """A scene of uint8 images (N, H, W, C), which are neither copied nor given a border."""

    def __init__(self, retina: Retina, images: Tensor, contrast: float) -> None:
        self.retina, self._sides, self._contrast = retina, retina.sides, contrast
        self._planes, self._slots = images, None
        self.extent = torch.tensor(
            [images.shape[2:0:-1]], dtype=torch.float32, device=images.device
        )
        self._means = None if contrast == 1 else self._sketch().mean(dim=(1, 2, 3), keepdim=True)

    def _sketch(self) -> Tensor:
        return self._planes.float()

    def _contrasted(self, pixels: Tensor) -> Tensor:
        return pixels if self._means is None else with_contrast(pixels, self._contrast, self._means)

    def _inner(self) -> Tensor:
        return self._contrasted(self._planes).movedim(3, 1)

    def _windows(self, rows: None, corners: Tensor, side: int, stride: int) -> list[Tensor]:
        _, height, width, channels = self._planes.shape
        places = corners[:, :, None] + torch.arange(side, device=corners.device)
        xs, ys = places[:, :1, None], places[:, 1:, :, None]  # to broadcast to (N, C, side, side)
        near_xs, near_ys = xs.clamp(0, width - 1), ys.clamp(0, height - 1)
        starts = torch.arange(channels, device=corners.device)[:, None, None]
        entries = (near_ys * (width * channels) + starts) + near_xs * channels
        pixels = (
            self._planes.flatten(1).gather(1, entries.flatten(1)).view(-1, channels, side, side)
        )
        pixels = self._contrasted(pixels).float() * ((xs == near_xs) & (ys == near_ys))
        # The caller adds to these in place, which on a view would become a slow scatter.
        return [pixels[:, :, first::stride].clone() for first in range(stride)]


class TracedWindows(TracedScene):
    """The traced form of `WindowScene`, which makes its overview before it changes contrast."""

    def overview(self, shape: tuple[int, int], stretch: bool) -> Tensor:
        _, height, width, _ = self._planes.shape
        top, left = (0, 0) if stretch else margins((height, width), shape)
        small = self._contrasted(_shrunk(self._planes, shape[0] - 2 * top, shape[1] - 2 * left))
        return functional.pad(small.movedim(3, 1) / 255, (left, left, top, top))

    def _sketch(self) -> Tensor:
        return _shrunk(self._planes, *(min(side, SKETCH) for side in self._planes.shape[1:3]))


def _shrunk(images: Tensor, height: int, width: int) -> Tensor:
    """Average images (N, H, W, C) down as Pillow does, which rounds after each axis."""
    # ONNX Runtime transposes a matrix twenty times as fast as it swaps the axes of an image.
    columns = images.flatten(2).mT.unflatten(1, images.shape[2:])  # (N, W, C, H)
    rows = _rows_averaged(columns, width).flatten(1, 2).mT.unflatten(2, (width, -1))
    return _rows_averaged(rows, height)


def _rows_averaged(images: Tensor, cells: int) -> Tensor:
    identity = Image.fromarray(np.eye(images.shape[1], dtype=np.float32))
    shares = np.array(identity.resize((cells, images.shape[1]), Image.Resampling.BOX))
    taps = np.argsort(-shares, axis=0)[: np.count_nonzero(shares, axis=0).max()]  # (taps, cells)
    weights = torch.tensor(np.take_along_axis(shares, taps, 0), device=images.device)
    total = weights.new_tensor(0.501)
    for rows, weight in zip(torch.tensor(taps, device=images.device), weights, strict=True):
        total = total + images.index_select(1, rows).float() * weight[:, None, None]
    return total.floor()
