"""Compare scanpaths as sequences of saccades (MultiMatch) or of regions (sequence score).

Scanpaths are given as in `metrics`, and may be batches.
"""

from typing import Any

import numpy as np

from eva_gym.gaze.metrics import BLUR, SIDE, best_alignment, distances, points_of, warping
from eva_gym.gaze.recordings import Scanpath

MULTIMATCH = ("shape", "direction", "length", "position", "duration")
BANDWIDTH = 2  # the clusters' bandwidth, in multiples of the fixation maps' σ
MOST_SHIFTS = 300


def multimatch(first: Any, second: Any, *, durations: Any = None, scale: Any = 1) -> dict[str, Any]:
    """Return MultiMatch's five similarities, each at most 1 (Dewhurst et al., 2012).

    They compare aligned saccades by shape, direction, length, position and duration. The scanpaths
    are not simplified first. All five are NaN if a scanpath has no saccade.

    "duration" is NaN unless both scanpaths have durations, which `durations` can give as a pair.
    `scale` gives the units of length per pixel, as one number or as (x, y).
    """
    ours, theirs = points_of(first) * scale, points_of(second) * scale
    if durations is None and isinstance(first, Scanpath) and isinstance(second, Scanpath):
        durations = first.chosen_durations, second.chosen_durations
    if min(ours.shape[-2], theirs.shape[-2]) < 2:
        return dict.fromkeys(MULTIMATCH, np.full(ours.shape[:-2], np.nan)[()])
    diagonal = np.linalg.norm(np.full((1, 2), SIDE) * scale, axis=-1)[..., 0]
    a, b = np.diff(ours, axis=-2), np.diff(theirs, axis=-2)
    apart = distances(a, b)
    turn = _differences(*(np.arctan2(x[..., 1], x[..., 0]) for x in (a, b)))
    tables = {  # each (n, m, ...)
        "shape": apart / (2 * diagonal),
        "direction": np.minimum(turn, 2 * np.pi - turn) / np.pi,
        "length": _differences(*(np.linalg.norm(x, axis=-1) for x in (a, b))) / diagonal,
        "position": distances(ours[..., :-1, :], theirs[..., :-1, :]) / diagonal,
        "duration": np.full_like(apart, np.nan),
    }
    if durations is not None:
        one, other = (np.asarray(each, float)[..., :-1] for each in durations)
        with np.errstate(invalid="ignore"):
            tables["duration"] = _differences(one, other) / _outer(np.maximum, one, other)
    rows, columns = _cheapest_path(apart)
    batch, count = np.indices(apart.shape[2:], sparse=True), np.sum(rows >= 0, axis=0)
    found = {}
    for name, table in tables.items():
        along = np.where(rows >= 0, table[rows, columns, *batch], np.inf)
        middle = np.take_along_axis(np.sort(along, 0), np.stack([count - 1, count]) // 2, axis=0)
        found[name] = np.where(np.isnan(along).any(axis=0), np.nan, 1 - middle.mean(axis=0))[()]
    return found


def sequence_score(first: Any, second: Any, centres: Any) -> Any:
    """Return the sequence score of two scanpaths, from 0 to 1 (Borji et al., 2013).

    Each fixation is assigned to the nearest of `centres` (k, 2), such as those from `clusters`. The
    score is the length of the longest common subsequence, divided by the longer scanpath's length.
    """
    names = (nearest(points_of(each), np.asarray(centres, float)) for each in (first, second))
    return common_share(*names)


def clusters(points: Any, bandwidth: float = BANDWIDTH * BLUR) -> np.ndarray:
    """Cluster fixations (n, 2) by mean shift, and return the centres (k, 2), largest first.

    The result equals that of scikit-learn's `MeanShift`, which is a hundred times slower on so few
    points.
    """
    centres = points = np.asarray(points, float)
    for _ in range(MOST_SHIFTS):
        near = distances(centres, points) <= bandwidth
        before, centres = centres, near @ points / near.sum(axis=1, keepdims=True)
        if np.abs(centres - before).max() <= 1e-9 * bandwidth:
            break
    left, kept = centres[np.lexsort([*centres.T[::-1], near.sum(axis=1)])[::-1]], []
    while len(left):
        kept.append(left[0])
        left = left[np.hypot(*(left - left[0]).T) > bandwidth]
    return np.array(kept)


def nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return np.square(points[..., None, :] - centres).sum(axis=-1).argmin(axis=-1)


def common_share(first: np.ndarray, second: np.ndarray) -> Any:
    """Return the longest common subsequence of (..., n) and (..., m), over the longer length."""
    same = _outer(np.equal, first, second)
    return best_alignment(same) / max(same.shape[:2])


def _cheapest_path(costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Trace the best alignment backwards. Return rows and columns (steps, ...), padded with -1."""
    totals, batch = warping(costs), np.indices(costs.shape[2:], sparse=True)
    row, column = (np.full(costs.shape[2:], side - 1) for side in costs.shape[:2])
    steps = []
    for _ in range(sum(costs.shape[:2]) - 1):
        steps.append((row, column))
        i, j = row.clip(0), column.clip(0)
        way = np.argmin([totals[i + y, j + x, *batch] for y, x in ((0, 0), (0, 1), (1, 0))], axis=0)
        row, column = row - (way < 2), column - (way != 1)
    rows, columns = np.moveaxis(np.array(steps).clip(-1), 1, 0)
    return rows, columns


def _differences(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.abs(_outer(np.subtract, first, second))


def _outer(operation: np.ufunc, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Apply `operation` to all pairs from (..., n) and (..., m), and return (n, m, ...)."""
    return np.moveaxis(operation(first[..., :, None], second[..., None, :]), (-2, -1), (0, 1))
