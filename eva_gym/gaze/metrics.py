"""Similarity of scanpaths (section 3.6 and appendix C.1 of the EVA paper).

A scanpath is either a `Scanpath`, whose forced first fixation is left out, or an array (n, 2) of
(x, y) points. The points are in pixels of a 224 × 224 frame, measured from its top left. `dtw`,
`scanmatch`, `fixation_map` and `movement` also take batches (..., n, 2).
"""

import math
import warnings
from typing import Any

import numpy as np

from eva_gym.gaze.recordings import MOST_OUTSIDE, Frame, Scanpath

SIDE = 224
FRAME = Frame(SIDE, SIDE)
# The paper does not specify these values.
BINS, THRESHOLD = (16, 12), 3.5  # ScanMatch, as in the public COCO-Search18 code
MAP_CELLS, BLUR = 56, 14.0  # a map's side, and the Gaussian's σ in pixels
COVERAGE_CELLS, DIRECTIONS, COLLAPSE = 8, 8, 5.0  # A saccade under 5 pixels counts as collapsed.
MOVEMENT_SCALE, EPSILON = 1.0, 1e-6  # τ (24) and ε (23)
MOVEMENT_WEIGHT = 0.1  # λ (25)

SIMILARITIES = ("dtw", "scanmatch", "nss", "auc")
MOVEMENTS = ("path_length", "amplitude", "centre_distance", "coverage", "entropy", "collapse")


def dtw(first: Any, second: Any, *, scale: Any = 1) -> Any:
    """Return the dynamic time warping (DTW) distance between two scanpaths. Lower is closer.

    It is the sum of the distances along the best alignment. Each scanpath is a `Scanpath`, or (x,
    y) points (..., n, 2) in a frame of 224 × 224 pixels. The result is in pixels, unless `scale`
    gives other units per pixel, as one number or as (x, y).
    """
    return warping(distances(points_of(first) * scale, points_of(second) * scale))[-1, -1]


def scanmatch(
    first: Any,
    second: Any,
    bins: tuple[int, int] = BINS,
    threshold: float = THRESHOLD,
    *,
    bin_shape: Any = 1,
) -> Any:
    """Return the ScanMatch similarity of two scanpaths, from 0 to 1 (Cristino et al., 2010).

    Fixations are put in a grid of `bins` (columns, rows), and aligned by Needleman-Wunsch with no
    gap penalty. Two fixations add to the score if they are less than `threshold` bins apart.
    `bin_shape` scales those distances in x and y.
    """
    cells = (_cells(points_of(each), bins) * bin_shape for each in (first, second))
    gains = threshold - distances(*cells)
    return best_alignment(gains) / (threshold * max(gains.shape[:2]))


def fixation_map(points: Any, blur: Any = BLUR, cells: int = MAP_CELLS) -> np.ndarray:
    """Return a map (..., cells, cells) with a Gaussian at each point.

    `blur` is the Gaussian's σ in pixels of the 224 × 224 frame, as one number or as (x, y).
    """
    centres = (np.arange(cells) + 0.5) * SIDE / cells
    offsets = points_of(points)[..., None] - centres
    bumps = np.exp(-0.5 * (offsets / np.reshape(blur, (-1, 1))) ** 2)
    return bumps[..., 1, :].mT @ bumps[..., 0, :]


def density_of(fixations: np.ndarray) -> np.ndarray:
    """Return one map of all the fixations (..., 2), given in coordinates from -1 to 1."""
    return fixation_map(FRAME.from_fixations(fixations.reshape(-1, 2)))


def nss(saliency: Any, points: Any) -> float:
    """Return the normalised scanpath saliency (NSS): the map's mean z-score at the points.

    The map covers the whole 224 × 224 frame. A flat map scores 0.
    """
    return _on_map(saliency, points)[0]


def auc(saliency: Any, points: Any) -> float:
    """Return the area under the ROC curve (AUC-Judd) of a saliency map at the points.

    The points are the positives, and all cells without a point are the negatives. Ties are
    interpolated linearly, so a flat map scores 0.5.
    """
    return _on_map(saliency, points)[1]


def places_of(points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return the index of each point in a flattened map of this shape."""
    return _cells(points, shape[::-1]) @ (1, shape[1])


class RankedMap:
    """A saliency map that is sorted once, so that many sets of points can be scored quickly."""

    def __init__(self, saliency: np.ndarray) -> None:
        values = saliency.ravel() - saliency.flat[0]  # so that a flat map is exactly 0
        self._depths = -values  # negated, so that sorting puts the highest first
        self._ranked, self._mean = np.sort(self._depths), values.sum() / len(values)
        values = values - self._mean
        self._spread = math.sqrt(values @ values / len(values))

    def scores(self, places: np.ndarray) -> tuple[float, float]:
        """Return the NSS and the AUC at the given flat indices."""
        hits = np.sort(self._depths[places])
        visited = np.sort(self._depths[list(set(places.tolist()))])
        others = len(self._ranked) - len(visited)
        nss = float(-hits.sum() / len(hits) - self._mean) / self._spread if self._spread else 0.0
        if not others:
            return nss, 0.5
        above = self._ranked.searchsorted(hits) - visited.searchsorted(hits)
        not_below = self._ranked.searchsorted(hits, "right") - visited.searchsorted(hits, "right")
        first, after = hits.searchsorted(hits), hits.searchsorted(hits, "right")
        into_tie = (np.arange(1, len(hits) + 1) - first) / (after - first)
        alarms = (above + (not_below - above) * into_tie) / others
        # The ROC curve rises by one hit between false-alarm rates. Subtract the area to its left.
        return nss, float(1 - (alarms.sum() - alarms[-1] / 2) / len(hits))


def movement(
    points: Any, *, scale: Any = 1, collapse: float = COLLAPSE, forced: bool = False
) -> dict[str, Any]:
    """Return the six movement statistics of equation 23 in the EVA paper.

    They are `path_length`, mean saccade `amplitude`, `centre_distance`, `coverage`, direction
    `entropy` in bits, and the `collapse` rate, which counts saccades shorter than `collapse`. A
    path of one fixation scores 0 on the statistics of saccades.

    Lengths are in pixels, unless `scale` gives other units per pixel. A `forced` first fixation is
    left out, but the saccade that leaves it counts.
    """
    if isinstance(points, Scanpath):
        points, forced = FRAME.from_fixations(points.fixations), points.forced
    points = points_of(points)
    saccades = np.diff(points, axis=-2) * scale
    points = points[..., forced and points.shape[-2] > 1 :, :]
    amplitudes, count = np.linalg.norm(saccades, axis=-1), max(1, saccades.shape[-2])
    moved = amplitudes >= collapse
    turns = np.arctan2(saccades[..., 1], saccades[..., 0]) / (2 * np.pi)
    sectors = np.rint(turns * DIRECTIONS) % DIRECTIONS
    tallies = ((sectors[..., None] == np.arange(DIRECTIONS)) & moved[..., None]).sum(axis=-2)
    shares = tallies / np.maximum(1, tallies.sum(axis=-1, keepdims=True))
    visited = np.sort(places_of(points, (COVERAGE_CELLS, COVERAGE_CELLS)), axis=-1)
    return {
        "path_length": amplitudes.sum(axis=-1),
        "amplitude": amplitudes.sum(axis=-1) / count,
        "centre_distance": np.linalg.norm((points - SIDE / 2) * scale, axis=-1).mean(axis=-1),
        "coverage": (1 + np.count_nonzero(np.diff(visited), axis=-1)) / COVERAGE_CELLS**2,
        "entropy": (shares * np.log2(1 / np.maximum(shares, 1e-12))).sum(axis=-1),  # in bits
        "collapse": (~moved).sum(axis=-1) / count,
    }


def gcs(model: Any, human: Any, centre: Any, corner: Any) -> Any:
    """Return the gaze consistency score (GCS), equations 20 to 25 of the EVA paper.

    It measures how much closer to people a model is than looking at the centre, and adds a small
    term for moving as people do. Each argument maps the names of the four similarities and the six
    movement statistics to their means.
    """
    # One formula serves DTW too, since its two references swap places.
    gains = [(model[m] - centre[m]) / (human[m] - corner[m]) for m in SIMILARITIES]  # (20 to 22)
    errors = [(model[m] - human[m]) / (np.abs(human[m]) + EPSILON) for m in MOVEMENTS]
    distance = np.sqrt(np.mean(np.square(errors), axis=0))  # (23)
    return np.mean(gains, axis=0) + MOVEMENT_WEIGHT * np.exp(-distance / MOVEMENT_SCALE)  # (24, 25)


def points_of(points: Any) -> np.ndarray:
    """Return a scanpath's points in pixels of the 224 × 224 frame."""
    if isinstance(points, Scanpath):
        return FRAME.from_fixations(points.chosen)
    points = np.asarray(points, float)
    if points.ndim < 2 or points.shape[-1] != 2 or not points.size or not np.isfinite(points).all():
        raise ValueError(
            "A scanpath must be one or more finite (x, y) points. This one has shape "
            f"{points.shape}."
        )
    low, high = points.min(), points.max()
    huddled = low >= -1.5 and high <= 1.5 and points.any()
    far = (
        max(-low, high - SIDE) > SIDE / 10 and (abs(points - SIDE / 2) > 0.6 * SIDE).any(-1).mean()
    )
    if huddled or far > MOST_OUTSIDE:
        warnings.warn(
            f"These points run from {low:.3g} to {high:.3g}, and the metrics expect the pixels of "
            f"a frame of {SIDE}×{SIDE}. Pass a Scanpath, or convert them with gaze.Frame.",
            stacklevel=3,
        )
    return points


def warping(costs: np.ndarray) -> np.ndarray:
    """Return DTW's cumulative costs (1 + n, 1 + m, ...) for pairwise `costs` (n, m, ...)."""
    totals = np.full((len(costs) + 1, costs.shape[1] + 1, *costs.shape[2:]), np.inf)
    totals[0, 0] = 0
    for i, j in np.ndindex(costs.shape[:2]):
        before = np.minimum(np.minimum(totals[i, j + 1], totals[i + 1, j]), totals[i, j])
        totals[i + 1, j + 1] = costs[i, j] + before
    return totals


def best_alignment(gains: np.ndarray) -> Any:
    """Return the Needleman-Wunsch score for `gains` (n, m, ...), with no gap penalty."""
    totals = np.zeros((len(gains) + 1, gains.shape[1] + 1, *gains.shape[2:]))
    for i, j in np.ndindex(gains.shape[:2]):
        gap = np.maximum(totals[i, j + 1], totals[i + 1, j])
        totals[i + 1, j + 1] = np.maximum(gap, totals[i, j] + gains[i, j])
    return totals[-1, -1]


def distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return pairwise distances (n, m, ...). The batch comes last, to keep steps contiguous."""
    across, down = (first[..., :, None, axis] - second[..., None, :, axis] for axis in (0, 1))
    return np.ascontiguousarray(np.moveaxis(np.sqrt(across**2 + down**2), (-2, -1), (0, 1)))


def _cells(points: np.ndarray, counts: Any) -> np.ndarray:
    """Return each point's (column, row). A point outside the frame gets the nearest cell."""
    return np.clip(points * counts / SIDE, 0, np.subtract(counts, 1)).astype(int)


def _on_map(saliency: Any, points: Any) -> tuple[float, float]:
    saliency = np.asarray(saliency, float)
    if saliency.ndim != 2 or not np.isfinite(saliency).all():
        raise ValueError(
            f"A saliency map must be a finite 2-D array. This one has shape {saliency.shape}."
        )
    return RankedMap(saliency).scores(places_of(points_of(points), saliency.shape).ravel())
