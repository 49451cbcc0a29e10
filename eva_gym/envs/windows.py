"""A batch of large images, of which each glimpse reads only its own windows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from eva_gym.basics.arrays import Array, from_host, to_device, to_numpy, windows
from eva_gym.envs.retina import Retina
from eva_gym.envs.scene import Scene, margins
from eva_gym.sources.views import Size, View, whole


class WindowScene(Scene):
    def __init__(self, retina: Retina, views: Sequence[View], channels: int, device: Any) -> None:
        self.retina, self._sides = retina, retina.sides
        self._views, self._channels = list(views), channels
        self._device, self._extent = device, np.array([x.size[::-1] for x in views], np.float32)
        self.extent = to_device(self._extent.copy(), device)

    def glimpse(self, fixations: Array, slots: np.ndarray | None = None) -> dict[str, Array]:
        """Cut the glimpses on the host, which has the pixels, and send only them to the device."""
        rows = np.arange(len(self._views)) if slots is None else slots
        cut = self._cut(to_numpy(fixations), self._extent[rows], rows)
        return {key: to_device(patches, self._device) for key, patches in cut.items()}

    def images(self, slots: slice) -> Sequence[np.ndarray]:
        return [whole(view) for view in self._views[slots]]

    def replace(self, slots: np.ndarray, other: Any) -> None:
        self._extent[slots], self.extent[from_host(slots, self.extent)] = (
            other._extent,
            other.extent,
        )
        for slot, view in zip(slots, other._views, strict=True):
            self._views[slot] = view

    def overview(self, shape: Size, stretch: bool) -> Array:
        planes = np.zeros((len(self._views), self._channels, *shape), np.uint8)
        for plane, view in zip(planes, self._views, strict=True):
            top, left = (0, 0) if stretch else margins(view.size, shape)
            height, width = shape[0] - 2 * top, shape[1] - 2 * left
            pixels = view.overview(height, width)
            plane[:, top : top + height, left : left + width] = pixels.transpose(2, 0, 1)
        return to_device(planes, self._device) / np.float32(255)

    def _windows(self, rows: Array, corners: Array, side: int, stride: int) -> Array:
        planes = np.zeros((len(rows), self._channels, side, side), np.uint8)
        views = [self._views[slot] for slot in rows.tolist()]
        for plane, view, (x, y) in zip(planes, views, corners.tolist(), strict=True):
            left, top = max(x, 0), max(y, 0)
            height, width = min(y + side, view.size[0]) - top, min(x + side, view.size[1]) - left
            if height > 0 and width > 0:
                pixels = view.window(left, top, height, width).transpose(2, 0, 1)
                plane[:, top - y :, left - x :][:, :height, :width] = pixels
        return windows(planes, np.arange(len(rows)), np.zeros_like(corners), side, stride)
