"""A batch of images, from which a retina cuts glimpses."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from eva_gym.basics.arrays import Array, from_host, like, namespace, to_numpy, windows

if TYPE_CHECKING:
    from eva_gym.envs.retina import Retina

GREY = 127.5  # the pixel value inside a scotoma
BLUR_REACH = 3  # the radius of the blur's kernel, in standard deviations


def window_corners(fixations: Array, extent: Array, side: int) -> Array:
    """Return the (column, row) at which each window starts. `extent` is the images' (W, H)."""
    return _corners((fixations + 1) / 2 * extent, side)


def _corners(centres: Array, side: int) -> Array:
    xp = namespace(centres)
    # The extra 0.001 avoids rounding ties at pixel centres.
    corners = xp.floor(centres + (0.501 - side / 2))
    return xp.asarray(corners, dtype=xp.int64)


def margins(size: tuple[int, int], shape: tuple[int, int]) -> tuple[int, int]:
    """Return the top and left margins of an image of `size` (H, W) that is fitted into `shape`."""
    zoom = min(shape[0] / size[0], shape[1] / size[1])
    top, left = (
        min(round((n - zoom * own) / 2), (n - 1) // 2) for n, own in zip(shape, size, strict=True)
    )
    return top, left


class Scene:
    """A batch of images, padded once with black so that each glimpse reads only its own pixels."""

    extent: Array  # (N, 2): each image's width and height
    _longest: float = math.inf  # the images' longest side, which limits the blur's border

    def __init__(self, retina: "Retina", images: Array) -> None:
        xp = namespace(images)
        count, height, width, channels = images.shape
        retina.check_fits((height, width))
        self.retina, self._sides = retina, retina.sides
        self._longest = max(height, width)
        self._border = border = border_for(retina, self._longest)
        shape = (count, channels, height + 2 * border, width + 2 * border)
        self._planes = xp.zeros(shape, dtype=xp.uint8, device=images.device)
        self._planes[:, :, border:-border, border:-border] = xp.moveaxis(images, 3, 1)
        self._slots = xp.arange(count, device=images.device)
        self.extent = xp.empty((count, 2), dtype=xp.float32, device=images.device)
        self.extent[:, 0], self.extent[:, 1] = width, height

    def images(self, slots: slice) -> Sequence[np.ndarray]:
        return list(to_numpy(self._inner()[slots]).transpose(0, 2, 3, 1).copy())

    def replace(self, slots: np.ndarray, other: "Scene") -> None:
        self._planes[from_host(slots, self._slots)] = other._planes

    def glimpse(self, fixations: Array, slots: np.ndarray | None = None) -> dict[str, Array]:
        """Return `fovea` and `periphery` at float32 fixations (N, 2), for `slots` or for all."""
        extent, rows = self.extent, self._slots
        if slots is not None:
            rows = from_host(slots, rows)
            extent = extent[rows]
        return self._cut(fixations, extent, rows)

    def overview(self, shape: tuple[int, int], stretch: bool) -> Array:
        """Area-average the whole images to (N, C, *shape), either stretched or with margins."""
        xp = namespace(self._planes)
        planes = xp.asarray(self._inner(), dtype=xp.float32)
        if (size := planes.shape[2:]) == shape:
            return planes / 255
        blank = (0, 0) if stretch else margins(size, shape)
        down, across = (like(each, planes) for each in map(area_weights, shape, size, blank))
        return xp.asarray(down @ planes @ across.T / 255, dtype=xp.float32).clip(0, 1)

    @cached_property
    def _blurs(self) -> dict[int, Array]:
        """The blur weights for each window side, cached to copy them to a device only once."""
        return {}

    def _cut(self, fixations: Array, extent: Array, rows: Array) -> dict[str, Array]:
        retina = self.retina
        read = self._filtered if retina.scotoma or retina.blur or retina.bilinear else self._window
        centres = (fixations + 1) / 2 * extent
        fovea, *wider = [read(centres, rows, side) for side in self._sides]
        if len(wider) < 2:
            return {"fovea": fovea, "periphery": wider[0]} if wider else {"fovea": fovea}
        return {"fovea": fovea, "periphery": namespace(fovea).concatenate(wider, axis=1)}

    def _inner(self) -> Array:
        return self._planes[:, :, self._border : -self._border, self._border : -self._border]

    def _windows(self, rows: Array, corners: Array, side: int, stride: int) -> Array:
        return windows(self._planes, rows, corners + self._border, side, stride)

    def _window(self, centres: Array, rows: Array, side: int) -> Array:
        xp, fovea = namespace(centres), self._sides[0]
        cell = side // fovea
        dealt = self._windows(rows, _corners(centres, side), side, cell)
        sums = xp.asarray(dealt[0], dtype=xp.float32)
        for number in range(1, cell):
            sums += dealt[number]
        while sums.shape[-1] > fovea:
            sums = sums[..., ::2] + sums[..., 1::2]
        sums /= 255 * cell**2
        return sums

    def _filtered(self, centres: Array, rows: Array, side: int) -> Array:
        """Read a window as `_window` does, with a scotoma, blur or bilinear interpolation."""
        xp, retina = namespace(centres), self.retina
        blur = retina.blur if side > retina.fovea else 0
        rim = _rim(retina, self._longest) if blur else 0
        wide = side + 2 * rim + retina.bilinear
        corners = _corners(centres, wide)
        pixels = xp.asarray(self._windows(rows, corners, wide, 1)[0], dtype=xp.float32)
        # (N, x and y, wide): from the fixation to the pixels' centres
        steps = xp.arange(wide, dtype=xp.float32, device=centres.device) + 0.5
        offsets = (xp.asarray(corners, dtype=xp.float32) - centres)[..., None] + steps
        hidden = offsets[:, :1, None] ** 2 + offsets[:, 1:, :, None] ** 2 < retina.scotoma**2
        pixels = xp.where(hidden, GREY, pixels)  # first, or the blur would spread what it hides
        if blur:
            if side not in self._blurs:
                self._blurs[side] = like(_gaussian_weights(side, blur, rim), pixels)
            weights, inner = self._blurs[side], slice(rim, rim + side)
            pixels = xp.where(hidden[:, :, inner, inner], GREY, weights @ pixels @ weights.T)
        if retina.bilinear:
            shares = ((1 - side) / 2 - offsets[..., :1, None]).clip(0, 1)
            pixels = pixels[..., :-1] + shares[:, :1] * (pixels[..., 1:] - pixels[..., :-1])
            pixels = pixels[:, :, :-1] + shares[:, 1:] * (pixels[:, :, 1:] - pixels[:, :, :-1])
        cells = pixels.reshape(*pixels.shape[:2], *[retina.fovea, side // retina.fovea] * 2)
        return xp.asarray(cells.mean(axis=(3, 5)) / 255, dtype=xp.float32).clip(0, 1)


def border_for(retina: "Retina", longest: float = math.inf) -> int:
    """Return how many pixels the retina may read beyond the edge of an image of that side."""
    return (retina.sides[-1] + 1) // 2 + _rim(retina, longest) + retina.bilinear


def _rim(retina: "Retina", longest: float) -> int:
    """Return the border, in pixels, that the blur needs around a window.

    It need not reach past the image and the scotoma, where everything is black.
    """
    return math.ceil(min(BLUR_REACH * retina.blur, max(longest, retina.scotoma)))


def _gaussian_weights(side: int, blur: float, rim: int) -> np.ndarray:
    """Return the matrix (side, side + 2·rim) that blurs along one axis."""
    reach = math.ceil(BLUR_REACH * blur)
    distances = np.arange(side + 2 * rim) - rim - np.arange(side)[:, None]
    weights = np.exp(-0.5 * (distances / blur) ** 2) * (abs(distances) <= reach)
    total = np.exp(-0.5 * (np.arange(-reach, reach + 1) / blur) ** 2).sum()
    return (weights / total).astype(np.float32)


def area_weights(cells: int, pixels: int, margin: int) -> np.ndarray:
    """Return the fraction (cells, pixels) of each cell that each pixel covers."""
    inner = cells - 2 * margin
    covered = np.clip(np.linspace(0, pixels, inner + 1)[:, None] - np.arange(pixels), 0, 1)
    weights = np.diff(covered, axis=0) * inner / pixels
    return np.pad(weights, [(margin, margin), (0, 0)]).astype(np.float32)
