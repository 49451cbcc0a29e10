"""The fixed points that trackers write while they cannot see the eye."""

import numpy as np

HUGE = 9999  # as in 9999, -32768 and 1e8
REPEATS, STANDING_OUT = 3, 3


def marked_as_lost(points: np.ndarray, sizes: np.ndarray, centred: bool) -> np.ndarray:
    """Blanks, huge numbers, and points such as (0, 0) and (-1, -1). `sizes` are the pictures'."""
    x, y = points.T
    huge = (np.abs(points) >= np.maximum(HUGE, 2 * sizes)).any(axis=1)
    # Around a central origin, these are places like any other.
    return np.isnan(x) | huge | ((x == y) & (x <= 0) & (not centred))


def stuck_point(points: np.ndarray, fixations: np.ndarray) -> np.ndarray:
    """A point off the picture that comes back exactly, and far oftener than any other, or NaN."""
    _, firsts, counts = np.unique(points @ (1, 1j), return_index=True, return_counts=True)
    if len(counts) > 1:
        row, (second, most) = firsts[counts.argmax()], np.partition(counts, -2)[-2:]
        if most >= max(REPEATS, STANDING_OUT * second) and np.abs(fixations[row]).max() >= 1:
            return points[row]
    return np.full(2, np.nan)
