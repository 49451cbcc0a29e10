"""Recognise the placeholder points that trackers write when they lose the eye."""

import numpy as np

HUGE = 9999  # as in 9999, -32768 and 1e8
STANDING_OUT = 3  # A placeholder is this many times as frequent as any point on the picture.


def marked_as_lost(points: np.ndarray, sizes: np.ndarray, centred: bool) -> np.ndarray:
    """Mark blanks, huge numbers, and points like (0, 0) and (-1, -1), given picture `sizes`."""
    x, y = points.T
    huge = (np.abs(points) >= np.maximum(HUGE, 2 * sizes)).any(axis=1)
    # If the origin is at the centre, these points are ordinary positions.
    return np.isnan(x) | huge | ((x == y) & (x <= 0) & (not centred))


def stuck_points(points: np.ndarray, fixations: np.ndarray) -> np.ndarray:
    """Return likely placeholders, as x + iy: points that recur far more often than real ones.

    A placeholder lies off the picture, or is (0, 0) or (-1, -1) if the origin is at the centre.
    """
    places, firsts, counts = np.unique(points @ (1, 1j), return_index=True, return_counts=True)
    suspect = (np.abs(fixations[firsts]) >= 1).any(axis=1) | np.isin(places, (0, -1 - 1j))
    usual = counts[~suspect].max(initial=0) or len(points)
    return places[suspect & (counts >= STANDING_OUT * usual)]
