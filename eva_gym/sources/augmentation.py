"""Random flips and shifts of training images."""

from dataclasses import dataclass

import numpy as np

from eva_gym.basics.arrays import Array, like, namespace
from eva_gym.sources.boxes import mirrored


@dataclass(frozen=True)
class Augmentation:
    """The changes that keep an image's class. A shift fills the gap with the edge pixels."""

    flip: bool
    shift: int  # the largest shift in pixels, in either direction

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Draw (count, 3) random changes: whether to flip, the x shift and the y shift."""
        low, high = [0, -self.shift, -self.shift], [int(self.flip), self.shift, self.shift]
        return rng.integers(low, high, (count, 3), endpoint=True)


def apply(images: Array, draws: np.ndarray) -> Array:
    """Return images (N, H, W, C) with the changes from `Augmentation.draw` applied."""
    count, height, width, _ = images.shape
    flips, across, down = draws.T[:, :, None]
    rows = (np.arange(height) + down).clip(0, height - 1)
    columns = (np.arange(width) + across).clip(0, width - 1)
    columns = np.where(flips, width - 1 - columns, columns)
    slots = like(np.arange(count)[:, None], images)
    # Gathering whole rows and then whole columns is much faster than gathering single pixels.
    planes = namespace(images).moveaxis(images[slots, like(rows, images)], 3, 1)  # (N, C, H, W)
    return planes[slots, :, :, like(columns, images)].swapaxes(1, 3).swapaxes(2, 3)


def move(boxes: np.ndarray, draws: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Move boxes (N, K, 5) in the same way as `apply` moves images of `size` (H, W)."""
    boxes = np.where(draws[:, :1, None], mirrored(boxes), boxes)
    shifts = np.tile(2 * draws[:, None, 1:] / size[::-1], 2)
    boxes[..., :4] = (boxes[..., :4] - shifts).clip(-1, 1)
    boxes[(boxes[..., :2] >= boxes[..., 2:4]).any(axis=2)] = np.nan
    return boxes
