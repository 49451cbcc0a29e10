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


def stuck_outside(points: np.ndarray, fixations: np.ndarray) -> np.ndarray:
    """Rows at one point off the picture, which comes back exactly, and far oftener than others."""
    places = points[:, 0] + 1j * points[:, 1]
    distinct, counts = np.unique(places, return_counts=True)
    if len(distinct) < 2:
        return np.zeros(len(points), bool)
    second, most = np.partition(counts, -2)[-2:]
    stands_out = most >= max(REPEATS, STANDING_OUT * second)
    outside = (np.abs(fixations) >= 1).any(axis=1)
    return (places == distinct[counts.argmax()]) & outside & stands_out
