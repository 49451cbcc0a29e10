"""Find the pictures that are copies of each other: mirrored, turned, recoloured or resized.

A picture's sketch says where it is lighter or darker than its surroundings, which such changes
keep. Fundus photographs, or parts on one production line, all have similar sketches. So two
pictures count as copies only if they are far closer to each other than to their other neighbours.
"""

from collections.abc import Iterator

import numpy as np
from PIL import Image

SIDE = 32
SKETCH_SHAPE = (2, SIDE, SIDE)  # of int8. Luma survives a loss of colour, lightness a change of hue
GREY_WEIGHTS = (0.299, 0.587, 0.114)  # as in Pillow
SURROUND = 1.5  # the σ of a cell's surroundings, in cells
SOFTNESS = 0.02  # differences below this share of the picture's contrast count for little
# Distances are 1 less the correlation of two sketches. Unrelated photographs are about 0.8 apart.
MAX_DISTANCE = 0.15
STRICTNESS = 0.5  # a copy lies within this, times the square of the distance to the look-alikes
FAMILY = (8, 24)  # the fewest and the most near copies of one picture that can be told from those
STRAYS = 4  # the most copies of a picture that may have been given another class
SHORTLIST, LONGLIST = 3, 48  # the neighbours that are compared for every picture, and for suspects
CHUNK = 8192  # sketches in memory at a time

_CELLS = np.arange(SIDE)
_BLUR = np.exp(-0.5 * ((_CELLS[:, None] - _CELLS) / SURROUND) ** 2)
_BLUR /= _BLUR.sum(axis=1, keepdims=True)
_COSINES = np.cos(np.pi / SIDE * np.outer(np.arange(1, 8), _CELLS + 0.5)).astype(np.float32)


def sketch_of(picture: Image.Image) -> np.ndarray:
    """The sketch of an RGB picture."""
    small = np.asarray(picture.resize((SIDE, SIDE), Image.Resampling.BILINEAR))
    colours = np.ascontiguousarray(small.transpose(2, 0, 1), float)  # planes are quicker to compare
    planes = np.stack([small @ GREY_WEIGHTS, (colours.max(axis=0) + colours.min(axis=0)) / 2])
    detail = planes - _BLUR @ planes @ _BLUR.T
    contrast = planes.std(axis=(1, 2), keepdims=True) + 0.1
    return np.rint(127 * np.tanh(detail / (SOFTNESS * contrast))).astype(np.int8)


def near_copies(sketches: np.ndarray, rows: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return the pairs (P, 2) of copies among `sketches[rows]`, as positions in `rows`.

    `classes` has each picture's number. What resembles half of its class, or several pictures of
    another class, is taken for a look-alike.
    """
    pairs = [np.empty((0, 2), int)]
    if len(rows) > 2:
        for plane in range(SKETCH_SHAPE[0]):
            pairs += _copies_in(sketches[:, plane], rows, classes)
    return np.concatenate(pairs)


def _copies_in(planes: np.ndarray, rows: np.ndarray, classes: np.ndarray) -> Iterator[np.ndarray]:
    from scipy.spatial import KDTree

    keys = np.concatenate([_keys(planes[part]) for part in _chunks(rows, CHUNK)])
    tree, families = KDTree(keys), np.clip(np.bincount(classes)[classes] // 2, *FAMILY)

    def neighbours(chosen: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        # An approximate search takes n log n, and still finds what is much nearer than the rest.
        _, found = tree.query(keys[chosen], min(count + 1, len(rows)), eps=3, workers=-1)
        distances = _distances(planes[rows[chosen]], planes[rows[found]])
        return found, np.where(found == chosen[:, None], np.inf, distances)

    for chosen in _chunks(np.arange(len(rows)), CHUNK // LONGLIST):
        suspects = chosen[neighbours(chosen, SHORTLIST)[1].min(axis=1) < MAX_DISTANCE]
        if not len(suspects):
            continue
        found, distances = neighbours(suspects, LONGLIST)
        rank = np.minimum(families[suspects], found.shape[1] - 1) - 1
        to_lookalikes = np.sort(distances)[np.arange(len(suspects)), rank]
        to_others = np.where(classes[found] != classes[suspects, None], distances, np.inf)
        to_others = np.sort(to_others)[:, min(STRAYS, found.shape[1] - 1)]
        to_lookalikes = np.minimum(to_lookalikes, to_others)
        limits = np.minimum(MAX_DISTANCE, STRICTNESS * to_lookalikes**2)
        first, second = np.nonzero(distances < limits[:, None] - 1e-6)
        yield np.column_stack([suspects[first], found[first, second]])


def _keys(planes: np.ndarray) -> np.ndarray:
    """Summarise planes (N, SIDE, SIDE) in a few numbers that mirroring and turning keep."""
    waves = np.abs(_COSINES @ _unit(planes) @ _COSINES.T)
    keys = (waves + waves.mT)[:, *np.triu_indices(len(_COSINES))]
    return keys / (np.linalg.norm(keys, axis=1, keepdims=True) + 1e-9)


def _distances(planes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """From planes (N, SIDE, SIDE) to each one's others (N, K, SIDE, SIDE), turned as fits best."""
    planes, steps = _unit(planes), (1, -1)
    turned = [each[:, ::y, ::x] for each in (planes, planes.mT) for y in steps for x in steps]
    flat = np.stack(turned, axis=1).reshape(len(planes), len(turned), -1)
    return 1 - (_unit(others).reshape(*others.shape[:2], -1) @ flat.mT).max(axis=2)


def _unit(planes: np.ndarray) -> np.ndarray:
    planes = np.array(planes, np.float32)
    lengths = np.sqrt(np.einsum("...ij,...ij->...", planes, planes))
    planes /= lengths[..., None, None] + 1e-9
    return planes


def _chunks(values: np.ndarray, length: int) -> list[np.ndarray]:
    return [values[first : first + length] for first in range(0, len(values), length)]
