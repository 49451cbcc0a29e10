"""A view of a decoded picture on the disk."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from eva_gym.sources.cache import Pixels
from eva_gym.sources.views import Size, shrunk, whole

KEPT_BYTES = 400 * 2**20


class Overviews(dict[tuple[int, int, int], np.ndarray]):
    """A cache of a source's overviews, up to `KEPT_BYTES`. Each needs a whole picture to make.

    Nothing is evicted. Images come in a new order on each pass, so eviction would gain nothing.
    """

    room = KEPT_BYTES

    def __reduce__(self) -> Any:
        return Overviews, ()


@dataclass(frozen=True)
class Stored:
    pixels: Pixels
    first: int  # the picture's first pixel in the file
    size: Size
    overviews: Overviews

    def window(self, left: int, top: int, height: int, width: int) -> np.ndarray:
        lines = self.pixels.lines(self.first + top * self.size[1], height, self.size[1])
        return lines[:, left : left + width].copy()

    def overview(self, height: int, width: int) -> np.ndarray:
        if (key := (self.first, height, width)) in self.overviews:
            return self.overviews[key]
        small = shrunk(whole(self), (height, width))
        if small.nbytes <= self.overviews.room:
            self.overviews[key] = small
            self.overviews.room -= small.nbytes
        return small
