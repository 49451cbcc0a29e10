"""The picture of a search's target, and the changes that keep it from being an exact copy."""

import numpy as np
from PIL import Image

from eva_gym.sources.pictures import RESIZE_FILTER

TARGET_SIDE = 72  # in pixels, as in Interiors
SHIFT = 0.1  # the largest shift in x or y, as a fraction of the target's side
# The scale, the brightness and the gamma are each multiplied or divided by at most this.
SCALE, GAIN, GAMMA = 1.25, 1.4, 1.4


def squared(pixels: np.ndarray, side: int = TARGET_SIDE) -> np.ndarray:
    """Centre pixels (h, w, C) in a square that is filled with their mean colour."""
    square = np.empty((side, side, pixels.shape[2]), np.uint8)
    square[:] = np.rint(pixels.mean(axis=(0, 1)))
    (height, width), top, left = pixels.shape[:2], *((side - n) // 2 for n in pixels.shape[:2])
    square[top : top + height, left : left + width] = pixels
    return square


def changed(pixels: np.ndarray, rng: np.random.Generator, strength: float = 1) -> np.ndarray:
    """Randomly shift, scale and relight RGB pixels. Edge pixels fill any gap."""
    extent, draws = np.array(pixels.shape[1::-1]), strength * rng.uniform(-1, 1, 5)
    scale, gain, gamma = np.power((SCALE, GAIN, GAMMA), draws[:3])
    rim = int(extent.max() * strength / 2) + 1
    middle, half = rim + extent * (0.5 + SHIFT * draws[3:]), extent / (2 * scale)
    padded = Image.fromarray(np.pad(pixels, [(rim, rim), (rim, rim), (0, 0)], "edge"))
    moved = padded.resize(extent.tolist(), RESIZE_FILTER, (*(middle - half), *(middle + half)))
    levels = 255 * np.minimum(gain * np.linspace(0, 1, 256) ** gamma, 1)
    return np.rint(levels).astype(np.uint8)[np.asarray(moved)]
