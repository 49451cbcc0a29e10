"""Images that are grids of tiles, and so need never be drawn whole."""

from collections.abc import Sequence

import numpy as np

from eva_gym.basics.arrays import Array


class TiledSource:
    """Images as grids of tiles. `layouts` (N, rows, columns) indexes `tiles` (K, side, side, C).

    Tile 0 is black. `objects` (N, K, 5) are the images' boxes, and none crosses a cell's edge.
    """

    tiles: np.ndarray
    layouts: np.ndarray
    objects: np.ndarray
    labels: np.ndarray
    classes: Sequence[str]

    def __len__(self) -> int:
        return len(self.layouts)

    def __getitem__(self, indices: np.ndarray) -> np.ndarray:
        return drawn(self.tiles, self.layouts[indices])


def drawn(tiles: Array, layouts: Array) -> Array:
    """Return the images (N, H, W, C) of layouts (N, rows, columns)."""
    (count, rows, columns), (_, side, _, channels) = layouts.shape, tiles.shape
    return tiles[layouts].swapaxes(2, 3).reshape(count, rows * side, columns * side, channels)


def rolled(
    layouts: np.ndarray, boxes: np.ndarray, shifts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Shift each image by `shifts` (N, 2) cells across and down, wrapping around the edges."""
    count, rows, columns = layouts.shape
    across = (np.arange(columns) - shifts[:, :1]) % columns
    down = (np.arange(rows) - shifts[:, 1:]) % rows
    centres = (boxes[..., :2] + boxes[..., 2:4]) / 2
    new_centres = (centres + 1 + 2 * shifts[:, None] / (columns, rows)) % 2 - 1
    boxes = boxes.copy()
    boxes[..., :4] += np.tile(new_centres - centres, 2)
    return layouts[np.arange(count)[:, None, None], down[:, :, None], across[:, None]], boxes
