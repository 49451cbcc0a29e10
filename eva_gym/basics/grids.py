"""Spread any number of points evenly over an image."""

import math


def grid_points(count: int) -> list[tuple[float, float]]:
    """Return the centres of `count` cells that tile [-1, 1]² in rows, in reading order."""
    rows = round(math.sqrt(count))
    points = []
    for row in range(rows):
        columns = round(count * (row + 1) / rows) - round(count * row / rows)
        y = (2 * row + 1) / rows - 1
        points += [((2 * column + 1) / columns - 1, y) for column in range(columns)]
    return points
