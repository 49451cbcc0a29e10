"""Which scanpath meets which person's, cut to which length, and what each image then scores."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eva_gym.gaze import metrics
from eva_gym.gaze.geometry import Geometry
from eva_gym.gaze.metrics import FRAME, MOVEMENTS, SIMILARITIES
from eva_gym.gaze.recordings import Scanpath

MEASURES = (*SIMILARITIES, *MOVEMENTS)
CELLS_AT_ONCE = 2**18  # of the alignments' tables


class Trial(NamedTuple):
    """One scanpath or one map, and the people whom it is compared with."""

    image: int
    path: Scanpath
    people: Sequence[Scanpath]
    saliency: np.ndarray | None = None  # scored in place of the path, by NSS and AUC alone


def measure(trials: Sequence[Trial], length: int, geometry: Geometry) -> np.ndarray:
    """(images, MEASURES): the means over each image's trials."""
    sums, owners = np.zeros((len(geometry.scales), len(MEASURES))), [t.image for t in trials]
    np.add.at(sums, owners, measure_each(trials, length, geometry))
    return sums / np.bincount(owners)[:, None]


def measure_each(trials: Sequence[Trial], length: int, geometry: Geometry) -> np.ndarray:
    """(trials, MEASURES).

    A person's first `length` fixations count. The other path is cut to as many or, if it is
    shorter, stays at its last. Fixations outside the image are moved to its edge.
    """
    paths = list(dict.fromkeys(path for trial in trials for path in (trial.path, *trial.people)))
    row_of = {path: row for row, path in enumerate(paths)}
    counts = np.array([min(length, len(path.fixations)) for path in paths])
    held = [path.fixations.take(np.arange(length), axis=0, mode="clip") for path in paths]
    points = FRAME.from_fixations(np.clip(held, -1, 1))

    places = metrics.places_of(points, (metrics.MAP_CELLS,) * 2)
    made = np.arange(length) < counts[:, None]

    values = np.zeros((len(trials), len(MEASURES)))
    pairs = []  # the trial's number, its image, the two paths' rows, and how many pairs it has
    mapped, saliency = None, np.empty(0)
    for number, trial in enumerate(trials):
        own, others = row_of[trial.path], np.array([row_of[person] for person in trial.people])
        if trial.saliency is not None:
            saliency, values[number] = trial.saliency.ravel(), np.nan
        else:
            pairs += [(number, trial.image, own, other, len(others)) for other in others.tolist()]
            if own != mapped:
                blur = geometry.blur / geometry.scales[trial.image]
                mapped, saliency = (
                    own,
                    metrics.fixation_map(points[own, : counts[own]], blur).ravel(),
                )
        looked = places[others][made[others]]
        values[number, 2:4] = metrics.nss_at(saliency, looked), metrics.auc_at(saliency, looked)

    every = np.array(pairs, int).reshape(-1, 5)
    for count in np.unique(counts[every[:, 3]]):
        alike = every[counts[every[:, 3]] == count]
        for batch in np.array_split(alike, 1 + len(alike) * count**2 // CELLS_AT_ONCE):
            numbers, images, own_rows, other_rows, among = batch.T
            ours, theirs = points[own_rows, :count], points[other_rows, :count]
            scale, shape = geometry.scales[images, None], geometry.bin_shapes[images, None]
            found = {
                "dtw": metrics.dtw(ours * scale, theirs * scale),
                "scanmatch": metrics.scanmatch(ours, theirs, bin_shape=shape),
                **metrics.movement(ours, scale=scale, collapse=geometry.collapse),
            }
            for name, each in found.items():
                np.add.at(values[:, MEASURES.index(name)], numbers, each / among)
    return values
