"""Random flips and shifts of training images."""

from dataclasses import dataclass

import numpy as np

from eva_gym.basics.arrays import Array, like, namespace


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
