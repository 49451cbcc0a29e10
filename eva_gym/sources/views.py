"""Large images, of which only the parts that are looked at are read or drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from PIL import Image

Size = tuple[int, int]  # (H, W)
QUICK_FACTORS = (2, 4, 8, 16)
STRIP = 64  # rows that are averaged at a time, so that they stay in the processor's cache


class View(Protocol):
    """One image. Its methods return uint8 arrays (height, width, C), which must not be changed."""

    @property
    def size(self) -> Size: ...

    def window(self, left: int, top: int, height: int, width: int) -> np.ndarray:
        """Return a window that lies wholly inside the image."""

    def overview(self, height: int, width: int) -> np.ndarray:
        """Return the whole image, averaged down to this size."""


def whole(view: View) -> np.ndarray:
    return view.window(0, 0, *view.size)


def shrunk(pixels: np.ndarray, size: Size, box: Sequence[float] | None = None) -> np.ndarray:
    """Average the pixels, or their part `box`, down to `size`."""
    if box is None and pixels.shape[:2] == size:
        return pixels
    factor = len(pixels) // size[0]
    if (
        box is None
        and factor in QUICK_FACTORS
        and pixels.shape[:2] == (size[0] * factor, size[1] * factor)
    ):
        return _block_means(pixels, factor)
    picture = Image.fromarray(pixels if pixels.shape[2] > 1 else pixels[..., 0])
    # Each axis is rounded in its turn, and Pillow's own order depends on its version.
    (left, top, right, bottom), average = box or (0, 0, *picture.size), Image.Resampling.BOX
    narrow = picture.resize((size[1], picture.height), average, (left, 0, right, picture.height))
    small = narrow.resize(size[::-1], average, (0, top, size[1], bottom))
    return np.asarray(small).reshape(*size, -1)


def _block_means(pixels: np.ndarray, factor: int) -> np.ndarray:
    """Average along the rows and then down the columns, as Pillow does but in less time."""
    height, width, channels = pixels.shape
    shift = factor.bit_length() - 1
    planes = np.empty((channels, height // factor, width // factor), np.uint16)
    for top in range(0, height, STRIP):
        sums = pixels[top : top + STRIP].astype(np.uint16, order="C")
        # NumPy is quick only along whole rows, so every pixel gets the sum of those after it.
        flat = sums.reshape(-1)
        for distance in channels << np.arange(shift):
            flat[:-distance] += flat[distance:]
        flat += factor // 2
        flat >>= shift
        sums = sums.reshape(-1, factor, width, channels).sum(axis=1, dtype=np.uint16)
        planes[:, top // factor : (top + STRIP) // factor] = sums[:, ::factor].transpose(2, 0, 1)
    return ((planes + factor // 2) >> shift).astype(np.uint8).transpose(1, 2, 0)


@dataclass(frozen=True)
class Whole:
    """Pixels (H, W, C) that are in memory."""

    pixels: np.ndarray

    @property
    def size(self) -> Size:
        return self.pixels.shape[0], self.pixels.shape[1]

    def window(self, left: int, top: int, height: int, width: int) -> np.ndarray:
        return self.pixels[top : top + height, left : left + width]

    def overview(self, height: int, width: int) -> np.ndarray:
        return shrunk(self.pixels, (height, width))


@dataclass(frozen=True)
class Black:
    size: Size

    def window(self, left: int, top: int, height: int, width: int) -> np.ndarray:
        return self.overview(height, width)

    def overview(self, height: int, width: int) -> np.ndarray:
        return np.zeros((height, width, 1), np.uint8)


@dataclass(frozen=True)
class Mirrored:
    view: View

    @property
    def size(self) -> Size:
        return self.view.size

    def window(self, left: int, top: int, height: int, width: int) -> np.ndarray:
        return self.view.window(self.size[1] - left - width, top, height, width)[:, ::-1]

    def overview(self, height: int, width: int) -> np.ndarray:
        return self.view.overview(height, width)[:, ::-1]


@dataclass(frozen=True)
class Tinted:
    """An RGB view, with each channel times its gain."""

    view: View
    gains: np.ndarray

    @property
    def size(self) -> Size:
        return self.view.size

    def window(self, left: int, top: int, height: int, width: int) -> np.ndarray:
        return self._tinted(self.view.window(left, top, height, width))

    def overview(self, height: int, width: int) -> np.ndarray:
        return self._tinted(self.view.overview(height, width))

    def _tinted(self, pixels: np.ndarray) -> np.ndarray:
        # Tiling lets NumPy use long loops.
        gains = np.tile(self.gains.astype(np.float32), (pixels.shape[1], 1))
        return np.minimum(pixels * gains + 0.5, 255).astype(np.uint8)


@dataclass(frozen=True)
class Collage:
    """Opaque `stamps`, each (h, w, C), laid in order on a background, and wholly inside it."""

    background: View
    stamps: Sequence[np.ndarray]
    corners: np.ndarray  # (stamps, 2): the column and the row at which each starts

    @property
    def size(self) -> Size:
        return self.background.size

    def window(self, left: int, top: int, height: int, width: int) -> np.ndarray:
        pixels = np.array(self.background.window(left, top, height, width))
        meeting = (self.corners < (left + width, top + height)) & (self._ends > (left, top))
        for number in np.flatnonzero(meeting.all(axis=1)).tolist():
            x, y = (self.corners[number] - (left, top)).tolist()
            part = self.stamps[number][max(-y, 0) : height - y, max(-x, 0) : width - x]
            pixels[max(y, 0) :, max(x, 0) :][: len(part), : part.shape[1]] = part
        return pixels

    def overview(self, height: int, width: int) -> np.ndarray:
        """Return the background's overview, with the cells under each stamp recomputed."""
        pixels = np.array(self.background.overview(height, width))
        size, cells = np.array(self.size[::-1]), np.array([width, height])
        first, last = self.corners * cells // size, -(-self._ends * cells // size)
        start, end = first * size // cells, -(-last * size // cells)
        boxes = np.hstack([first * size / cells - start, last * size / cells - start])
        places = np.hstack([first, last - first, start, end - start]).tolist()
        for (x, y, across, down, left, top, w, h), box in zip(places, boxes.tolist(), strict=True):
            part = self.window(left, top, h, w)
            pixels[y : y + down, x : x + across] = shrunk(part, (down, across), box)
        return pixels

    @cached_property
    def _ends(self) -> np.ndarray:
        extents = np.array([stamp.shape[1::-1] for stamp in self.stamps], int).reshape(-1, 2)
        return self.corners + extents
