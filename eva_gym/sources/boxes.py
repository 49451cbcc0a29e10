"""Bounding boxes, as rows (left, top, right, bottom, class) in coordinates from -1 to 1.

The class is an index into the source's classes, or `OTHER`. Rows of NaN pad a batch.
"""

from collections.abc import Sequence

import numpy as np

OTHER = -1  # an object that belongs to none of the classes
NO_BOXES = np.empty((0, 5), np.float32)


def from_pixels(boxes: np.ndarray, frame: Sequence[float]) -> np.ndarray:
    """Convert boxes (K, 5) from pixels, and clip them to `frame` (left, top, right, bottom)."""
    low, high = np.tile(frame[:2], 2), np.tile(frame[2:], 2)
    corners = (2 * (boxes[:, :4] - low) / (high - low) - 1).clip(-1, 1)
    inside = (corners[:, 2:] > corners[:, :2]).all(axis=1)
    return np.column_stack([corners, boxes[:, 4]])[inside].astype(np.float32)


def mirrored(boxes: np.ndarray) -> np.ndarray:
    return boxes[..., [2, 1, 0, 3, 4]] * np.array([-1, 1, -1, 1, 1], np.float32)


def padded(boxes: Sequence[np.ndarray], count: int) -> np.ndarray:
    """Stack each image's boxes into (N, `count`, 5), padded with NaN."""
    batch = np.full((len(boxes), count, 5), np.nan, np.float32)
    for rows, own in zip(batch, boxes, strict=True):
        rows[: len(own)] = own
    return batch


def holds(boxes: np.ndarray, fixations: np.ndarray) -> np.ndarray:
    """Return (N, T, K): whether each fixation (N, T, 2) lies in each box (N, K, 5)."""
    points, corners = fixations[:, :, None], boxes[:, None]
    return np.all((corners[..., :2] <= points) & (points <= corners[..., 2:4]), axis=3)
