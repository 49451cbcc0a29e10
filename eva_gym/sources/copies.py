"""Find the pictures that are copies of each other: mirrored, turned, recoloured or resized.

A picture's sketch is a small map of where it is lighter or darker than its surroundings, which
these changes preserve. Some unrelated pictures have similar sketches too, such as fundus
photographs or parts on one production line. So two pictures count as copies only if they are far
closer to each other than to their other neighbours.
"""

from collections.abc import Iterator

import numpy as np
from PIL import Image

SIDE = 32
# A sketch has two int8 planes. Luma survives conversion to grey, and lightness survives a change of
# hue.
SKETCH_SHAPE = (2, SIDE, SIDE)
GREY_WEIGHTS = (0.299, 0.587, 0.114)  # as in Pillow
SURROUND = 1.5  # the σ of a cell's surroundings, in cells
SOFTNESS = 0.02  # differences below this share of the picture's contrast count for little
# The distance between two sketches is 1 minus their correlation. Unrelated photographs are about
# 0.8 apart.
MAX_DISTANCE = 0.15
STRICTNESS = 0.5  # A copy must be closer than this times the squared distance to the look-alikes.
FAMILY = (8, 24)  # bounds on the rank of the neighbour that is taken as the first mere look-alike
STRAYS = 4  # the most copies of a picture that may have a different label
SHORTLIST, LONGLIST = 3, 48  # how many neighbours are checked for each picture, and for suspects
CHUNK = 8192  # sketches in memory at a time

_CELLS = np.arange(SIDE)
_BLUR = np.exp(-0.5 * ((_CELLS[:, None] - _CELLS) / SURROUND) ** 2)
_BLUR /= _BLUR.sum(axis=1, keepdims=True)
_COSINES = np.cos(np.pi / SIDE * np.outer(np.arange(1, 8), _CELLS + 0.5)).astype(np.float32)


def sketch_of(picture: Image.Image) -> np.ndarray:
    """Return the sketch of an RGB picture."""
    small = np.asarray(picture.resize((SIDE, SIDE), Image.Resampling.BILINEAR))
    colours = np.ascontiguousarray(small.transpose(2, 0, 1), float)  # planes are quicker to compare
    planes = np.stack([small @ GREY_WEIGHTS, (colours.max(axis=0) + colours.min(axis=0)) / 2])
    detail = planes - _BLUR @ planes @ _BLUR.T
    contrast = planes.std(axis=(1, 2), keepdims=True) + 0.1
    return np.rint(127 * np.tanh(detail / (SOFTNESS * contrast))).astype(np.int8)


def near_copies(sketches: np.ndarray, rows: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return the pairs (P, 2) of copies among `sketches[rows]`, as positions in `rows`.

    `classes` holds each picture's class index. A picture that resembles half of its class, or
    several pictures of another class, is treated as a look-alike and not as a copy.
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
        # Approximate search takes n log n time, and still finds neighbours that stand out.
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
    """Summarise planes (N, SIDE, SIDE) in a few numbers that are invariant to flips and turns."""
    waves = np.abs(_COSINES @ _unit(planes) @ _COSINES.T)
    keys = (waves + waves.mT)[:, *np.triu_indices(len(_COSINES))]
    return keys / (np.linalg.norm(keys, axis=1, keepdims=True) + 1e-9)


def _distances(planes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return distances from planes (N, SIDE, SIDE) to their `others` (N, K, SIDE, SIDE).

    Each distance is the smallest over all flips and quarter turns.
    """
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
