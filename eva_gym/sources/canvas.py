"""Digits placed at random on a larger canvas, among pieces of other digits."""

import numpy as np


def scatter(
    digits: np.ndarray, copies: int, *, canvas: int, scraps: int, scrap: int, seed: int
) -> np.ndarray:
    """Place each digit (N, side, side) on `copies` canvases, with `scraps` pieces of clutter.

    `canvas` and `scrap` are sides in pixels. Where ink overlaps, the brighter pixel is kept.
    """
    rng = np.random.RandomState(seed)  # NumPy promises that its streams never change
    canvases = np.zeros((len(digits) * copies, canvas, canvas), np.uint8)
    for _ in range(scraps):
        donors = rng.randint(len(digits), size=len(canvases))
        pieces = _squares(digits, scrap)[_places(rng, donors, digits.shape[-1] - scrap)]
        _stamp(canvases, pieces, rng)
    _stamp(canvases, np.tile(digits, (copies, 1, 1)), rng)
    return canvases


def _stamp(canvases: np.ndarray, stamps: np.ndarray, rng: np.random.RandomState) -> None:
    side = stamps.shape[-1]
    places = _places(rng, np.arange(len(canvases)), canvases.shape[-1] - side)
    squares = _squares(canvases, side)
    squares[places] = np.maximum(squares[places], stamps)


def _squares(images: np.ndarray, side: int) -> np.ndarray:
    return np.lib.stride_tricks.sliding_window_view(images, (side, side), (1, 2), writeable=True)


def _places(rng: np.random.RandomState, images: np.ndarray, room: int) -> tuple[np.ndarray, ...]:
    """Return an index into `_squares` that picks a random square from each given image."""
    return images, *rng.randint(room + 1, size=(2, len(images)))
