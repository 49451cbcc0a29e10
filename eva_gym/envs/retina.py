"""The retina: nested square windows around a fixation, each averaged down to the fovea's size."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from eva_gym.basics.arrays import Array, like, namespace, to_numpy, windows
from eva_gym.basics.checks import whole_number

MAX_SCALES = 8
MIXED_REACH = 0.9  # where the images have no one size


@dataclass(frozen=True)
class Retina:
    """Cuts glimpses from a batch of images, given as NumPy arrays or as torch tensors.

    Fixations are (x, y) in [-1, 1]², with (-1, -1) the image's top left corner. Each scale
    doubles the side of the one before.

    >>> images = np.full((1, 32, 32, 3), 255, np.uint8)
    >>> glimpse = Retina(fovea=8, scales=2)(images, [[-1.0, -1.0]])
    >>> glimpse["fovea"].shape, float(glimpse["periphery"].mean())
    ((1, 3, 8, 8), 0.25)
    """

    fovea: int = 8
    scales: int = 2

    def __post_init__(self) -> None:
        whole_number("fovea", self.fovea)
        whole_number("scales", self.scales, most=MAX_SCALES)

    @property
    def sides(self) -> list[int]:
        """The side of each window in pixels, the fovea's first."""
        return [self.fovea * 2**scale for scale in range(self.scales)]

    def __str__(self) -> str:
        return " + ".join(f"{side}×{side}" for side in self.sides)

    def __call__(self, images: Array, fixations: Any) -> dict[str, Array]:
        """Glimpses of uint8 images (N, H, W, C) at fixations (N, 2), as in an observation."""
        xp = namespace(images)
        if images.ndim != 4 or images.dtype != xp.uint8:
            raise ValueError(
                f"The retina takes uint8 images (N, H, W, C), not {images.dtype} "
                f"{tuple(images.shape)}."
            )
        fixations = like(fixations, images, xp.float32)
        if fixations.shape != (len(images), 2) or not xp.isfinite(fixations).all():
            raise ValueError(f"Give one finite (x, y) for each image: shape ({len(images)}, 2).")
        return Scene(self, images).glimpse(fixations.clip(-1, 1))

    def check_fits(self, size: tuple[int, int]) -> None:
        height, width = size
        if self.fovea > min(size):
            raise ValueError(
                f"A fovea of {self.fovea} pixels is larger than the {height}×{width} images. "
                f"Use fovea={min(size)} or less, and images shaped (N, H, W, C)."
            )
        if self.sides[-1] > 8 * max(size):
            raise ValueError(
                f"With scales={self.scales} the widest window has {self.sides[-1]} pixels, over 8 "
                f"times the side of the {height}×{width} images. Use fewer scales."
            )

    def reach(self, size: tuple[int, int] | None) -> tuple[float, float]:
        """The largest |x| and |y| at which the fovea is wholly inside an image of (H, W)."""
        if size is None:
            return MIXED_REACH, MIXED_REACH
        return 1 - self.fovea / size[1], 1 - self.fovea / size[0]


def window_corners(fixations: Array, extent: Array, side: int) -> Array:
    """The (column, row) at which each window starts, in images whose (W, H) is `extent`."""
    xp = namespace(fixations)
    # The odd thousandth keeps pixel centres off rounding ties.
    corners = xp.floor((fixations + 1) / 2 * extent + (0.501 - side / 2))
    return xp.asarray(corners, dtype=xp.int64)


def margins(size: tuple[int, int], shape: tuple[int, int]) -> tuple[int, int]:
    """The rows above and the columns left of an image of (H, W) that is fitted into `shape`."""
    zoom = min(shape[0] / size[0], shape[1] / size[1])
    top, left = (
        min(round((n - zoom * own) / 2), (n - 1) // 2) for n, own in zip(shape, size, strict=True)
    )
    return top, left


class Scene:
    """Images laid out once with a black border, so that a glimpse costs only its own pixels."""

    def __init__(self, retina: Retina, images: Array) -> None:
        xp = namespace(images)
        count, height, width, channels = images.shape
        retina.check_fits((height, width))
        self._sides = retina.sides
        self._border = border = (retina.sides[-1] + 1) // 2
        shape = (count, channels, height + 2 * border, width + 2 * border)
        self._planes = xp.zeros(shape, dtype=xp.uint8, device=images.device)
        self._planes[:, :, border:-border, border:-border] = xp.moveaxis(images, 3, 1)
        self._slots = xp.arange(count, device=images.device)
        self._images, self.extent = images, like([width, height], images, xp.float32)

    def images(self, slots: slice) -> Sequence[np.ndarray]:
        return list(to_numpy(self._images[slots]))

    def glimpse(self, fixations: Array) -> dict[str, Array]:
        """`fovea` and `periphery` at float32 fixations (N, 2) that lie in [-1, 1]."""
        fovea, *wider = (self._window(fixations, side) for side in self._sides)
        if not wider:
            return {"fovea": fovea}
        return {"fovea": fovea, "periphery": namespace(fovea).concatenate(wider, axis=1)}

    def overview(self, shape: tuple[int, int], stretch: bool) -> Array:
        """The whole images, area-averaged to (N, C, *shape), stretched or between margins."""
        xp, border = namespace(self._planes), self._border
        planes = xp.asarray(self._planes[:, :, border:-border, border:-border], dtype=xp.float32)
        if (size := planes.shape[2:]) == shape:
            return planes / 255
        blank = (0, 0) if stretch else margins(size, shape)
        down, across = (like(each, planes) for each in map(_area_weights, shape, size, blank))
        return xp.asarray(down @ planes @ across.T / 255, dtype=xp.float32).clip(0, 1)

    def _windows(self, corners: Array, side: int, stride: int) -> Array:
        return windows(self._planes, self._slots, corners + self._border, side, stride)

    def _window(self, fixations: Array, side: int) -> Array:
        xp, fovea = namespace(fixations), self._sides[0]
        cell = side // fovea
        first, *others = self._windows(window_corners(fixations, self.extent, side), side, cell)
        sums = xp.asarray(first, dtype=xp.float32)
        for rows in others:
            sums += rows
        while sums.shape[-1] > fovea:
            sums = sums[..., ::2] + sums[..., 1::2]
        sums /= 255 * cell**2
        return sums


def _area_weights(cells: int, pixels: int, margin: int) -> np.ndarray:
    """(cells, pixels): the share of each cell that each pixel covers."""
    inner = cells - 2 * margin
    covered = np.clip(np.linspace(0, pixels, inner + 1)[:, None] - np.arange(pixels), 0, 1)
    weights = np.diff(covered, axis=0) * inner / pixels
    return np.pad(weights, [(margin, margin), (0, 0)]).astype(np.float32)
