"""The fixed points that trackers write while they cannot see the eye."""

import numpy as np

HUGE = 9999  # as in 9999, -32768 and 1e8
STANDING_OUT = 3  # times the count of the commonest point on the picture


def marked_as_lost(points: np.ndarray, sizes: np.ndarray, centred: bool) -> np.ndarray:
    """Blanks, huge numbers, and points such as (0, 0) and (-1, -1). `sizes` are the pictures'."""
    x, y = points.T
    huge = (np.abs(points) >= np.maximum(HUGE, 2 * sizes)).any(axis=1)
    # Around a central origin, these are places like any other.
    return np.isnan(x) | huge | ((x == y) & (x <= 0) & (not centred))


def stuck_points(points: np.ndarray, fixations: np.ndarray) -> np.ndarray:
    """The points, as x + iy, that may be a tracker's code and recur far oftener than real ones.

    A code lies off the picture, or is (0, 0) or (-1, -1) around a central origin.
    """
    places, firsts, counts = np.unique(points @ (1, 1j), return_index=True, return_counts=True)
    suspect = (np.abs(fixations[firsts]) >= 1).any(axis=1) | np.isin(places, (0, -1 - 1j))
    usual = counts[~suspect].max(initial=0) or len(points)
    return places[suspect & (counts >= STANDING_OUT * usual)]
