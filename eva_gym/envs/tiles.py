"""A batch of images made of tiles. A glimpse looks up its pixels without drawing the image."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from eva_gym.basics.arrays import Array, from_host, namespace, to_device, to_numpy
from eva_gym.envs.retina import Retina
from eva_gym.envs.scene import Scene, border_for
from eva_gym.sources.tiled import drawn


class TileSet:
    """Tiles of uint8 (K, side, side, C), stored in the layouts that `TiledScene` reads."""

    def __init__(self, tiles: np.ndarray, retina: Retina, device: Any) -> None:
        self.retina, self.device, self.side = retina, device, tiles.shape[1]
        self.border = math.ceil(border_for(retina) / self.side)  # in cells
        self.pictures = to_device(tiles, device)
        self.planes = to_device(tiles.transpose(3, 0, 1, 2), device)
        self.plane_starts = to_device(tiles[..., 0].size * np.arange(tiles.shape[3]), device)
        self.means = to_device(tiles.mean(axis=(1, 2), dtype=np.float32).T / 255, device)


class TiledScene(Scene):
    def __init__(self, tiles: TileSet, layouts: np.ndarray) -> None:
        (count, rows, columns), border, device = layouts.shape, tiles.border, tiles.device
        self.retina, self._sides, self._tiles = tiles.retina, tiles.retina.sides, tiles
        framed = np.zeros((count, rows + 2 * border, columns + 2 * border), np.int64)
        framed[:, border:-border, border:-border] = layouts
        self._layouts, self._slots = to_device(framed, device), to_device(np.arange(count), device)
        extent = np.array([[columns * tiles.side, rows * tiles.side]], np.float32)
        self.extent = to_device(extent.repeat(count, axis=0), device)

    def images(self, slots: slice) -> Sequence[np.ndarray]:
        return list(to_numpy(drawn(self._tiles.pictures, self._inner()[slots])))

    def replace(self, slots: np.ndarray, other: Any) -> None:
        self._layouts[from_host(slots, self._slots)] = other._layouts

    def overview(self, shape: tuple[int, int], stretch: bool) -> Array:
        layouts = self._inner()
        if shape == layouts.shape[1:]:
            return self._tiles.means[:, layouts].swapaxes(0, 1)
        return Scene(self.retina, drawn(self._tiles.pictures, layouts)).overview(shape, stretch)

    def _inner(self) -> Array:
        border = self._tiles.border
        return self._layouts[:, border:-border, border:-border]

    def _windows(self, rows: Array, corners: Array, side: int, stride: int) -> Array:
        cell, (_, height, width) = self._tiles.side, self._layouts.shape
        first = cell * self._tiles.border
        pixels = corners[:, :, None] + namespace(rows).arange(
            first, first + side, device=rows.device
        )
        cells, within = pixels // cell, pixels % cell  # each (N, x and y, side)
        lines = (rows[:, None] * height + cells[:, 1]) * width
        tiles = self._layouts.take(lines[:, :, None] + cells[:, :1])
        places = tiles * cell**2 + (cell * within[:, 1, :, None] + within[:, :1])
        dealt = places.reshape(len(rows), 1, -1, stride, side).swapaxes(2, 3).swapaxes(1, 2)
        return self._tiles.planes.take(
            dealt.swapaxes(0, 1) + self._tiles.plane_starts[:, None, None]
        )
