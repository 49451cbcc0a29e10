"""Change contrast by scaling images about their mean, and round to 256 levels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eva_gym.basics.arrays import Array, namespace
from eva_gym.sources.views import Size, View

SKETCH = 64  # the side of the overview from which a large image's mean is taken


def with_contrast(images: Array, factor: float, means: Array | None = None) -> Array:
    """Scale the contrast of uint8 images (..., H, W, C) by `factor`."""
    xp = namespace(images)
    values = xp.asarray(images, dtype=xp.float32)
    means = values.mean(axis=(-3, -2, -1), keepdims=True) if means is None else means
    return xp.asarray((means + factor * (values - means) + 0.5).clip(0, 255), dtype=xp.uint8)


@dataclass(frozen=True)
class Contrasted:
    view: View
    factor: float

    @property
    def size(self) -> Size:
        return self.view.size

    def window(self, left: int, top: int, height: int, width: int) -> np.ndarray:
        return with_contrast(self.view.window(left, top, height, width), self.factor, self._mean)

    def overview(self, height: int, width: int) -> np.ndarray:
        return with_contrast(self.view.overview(height, width), self.factor, self._mean)

    @cached_property
    def _mean(self) -> float:
        return float(self.view.overview(*(min(side, SKETCH) for side in self.size)).mean())
