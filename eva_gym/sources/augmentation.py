"""Random flips and shifts of training images."""

from dataclasses import dataclass

import numpy as np

from eva_gym.basics.arrays import Array, like, namespace
from eva_gym.sources.boxes import mirrored


@dataclass(frozen=True)
class Augmentation:
    """What leaves an image's class unchanged. A shift repeats the edge pixels in the gap."""

    flip: bool
    shift: int  # the most pixels in either direction

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """(count, 3): whether to flip, the shift across and the shift down."""
        low, high = [0, -self.shift, -self.shift], [int(self.flip), self.shift, self.shift]
        return rng.integers(low, high, (count, 3), endpoint=True)


def apply(images: Array, draws: np.ndarray) -> Array:
    """Images (N, H, W, C) changed as `Augmentation.draw` chose."""
    count, height, width, _ = images.shape
    flips, across, down = draws.T[:, :, None]
    rows = (np.arange(height) + down).clip(0, height - 1)
    columns = (np.arange(width) + across).clip(0, width - 1)
    columns = np.where(flips, width - 1 - columns, columns)
    slots = like(np.arange(count)[:, None], images)
    # Whole lines are gathered, first rows and then columns: much quicker than single pixels.
    planes = namespace(images).moveaxis(images[slots, like(rows, images)], 3, 1)  # (N, C, H, W)
    return planes[slots, :, :, like(columns, images)].swapaxes(1, 3).swapaxes(2, 3)


def move(boxes: np.ndarray, draws: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Boxes (N, K, 5), where `apply` puts their objects in images of (H, W)."""
    boxes = np.where(draws[:, :1, None], mirrored(boxes), boxes)
    shifts = np.tile(2 * draws[:, None, 1:] / size[::-1], 2)
    boxes[..., :4] = (boxes[..., :4] - shifts).clip(-1, 1)
    boxes[(boxes[..., :2] >= boxes[..., 2:4]).any(axis=2)] = np.nan
    return boxes
