"""A batch of tiled images, of which a glimpse looks up only its own pixels."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from eva_gym.basics.arrays import Array, from_host, namespace, to_device, to_numpy
from eva_gym.envs.retina import Retina
from eva_gym.envs.scene import Scene
from eva_gym.sources.tiled import drawn


class TileSet:
    """Tiles uint8 (K, side, side, C), in the forms in which scenes read them."""

    def __init__(self, tiles: np.ndarray, device: Any) -> None:
        self.side, self.pictures = tiles.shape[1], to_device(tiles, device)
        self.pixels = to_device(tiles.transpose(3, 0, 1, 2).reshape(tiles.shape[3], -1), device)
        self.means = to_device(tiles.mean(axis=(1, 2), dtype=np.float32).T / 255, device)
        self.device = device


class TiledScene(Scene):
    def __init__(self, retina: Retina, tiles: TileSet, layouts: np.ndarray) -> None:
        count, rows, columns = layouts.shape
        self.retina, self._sides, self._tiles = retina, retina.sides, tiles
        framed = np.zeros((count, rows + 2, columns + 2), np.int64)  # by black tiles
        framed[:, 1:-1, 1:-1] = layouts
        extent = np.full((count, 2), (columns * tiles.side, rows * tiles.side), np.float32)
        self._layouts, self.extent, self._slots = (
            to_device(each, tiles.device) for each in (framed, extent, np.arange(count))
        )

    def images(self, slots: slice) -> Sequence[np.ndarray]:
        return list(to_numpy(drawn(self._tiles.pictures, self._layouts[slots, 1:-1, 1:-1])))

    def replace(self, slots: np.ndarray, other: Any) -> None:
        self._layouts[from_host(slots, self._slots)] = other._layouts

    def overview(self, shape: tuple[int, int], stretch: bool) -> Array:
        layouts = self._layouts[:, 1:-1, 1:-1]
        if shape == layouts.shape[1:]:
            return self._tiles.means[:, layouts].swapaxes(0, 1)
        return Scene(self.retina, drawn(self._tiles.pictures, layouts)).overview(shape, stretch)

    def _windows(self, rows: Array, corners: Array, side: int, stride: int) -> Array:
        xp, cell, (_, height, width) = namespace(rows), self._tiles.side, self._layouts.shape
        pixels = corners[:, :, None] + xp.arange(cell, cell + side, device=rows.device)
        cells, within = pixels // cell, pixels % cell  # each (N, x and y, side)
        across, down = cells[:, :1].clip(0, width - 1), cells[:, 1, :, None].clip(0, height - 1)
        tiles = self._layouts.take((rows[:, None, None] * height + down) * width + across)
        places = (tiles * cell + within[:, 1, :, None]) * cell + within[:, :1]
        planes = xp.stack([channel.take(places) for channel in self._tiles.pixels], axis=1)
        return xp.moveaxis(planes.reshape(*planes.shape[:2], -1, stride, side), 3, 0)
