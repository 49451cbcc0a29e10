"""Which scanpath meets which person's, cut to which length, and what each image then scores."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eva_gym.gaze import metrics
from eva_gym.gaze.metrics import FRAME, MOVEMENTS, SIMILARITIES
from eva_gym.gaze.recordings import Scanpath

MEASURES = (*SIMILARITIES, *MOVEMENTS)
CELLS_AT_ONCE = 2**18  # of the alignments' tables


class Trial(NamedTuple):
    """One scanpath, and the people whom it is compared with."""

    image: int
    path: Scanpath
    people: Sequence[Scanpath]


def measure(trials: Sequence[Trial], length: int, images: int) -> np.ndarray:
    """(images, MEASURES): the means over each image's trials.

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
    pairs = []  # the trial's number, the rows of the two paths, and how many pairs the trial has
    for number, trial in enumerate(trials):
        own, others = row_of[trial.path], np.array([row_of[person] for person in trial.people])
        saliency = metrics.fixation_map(points[own, : counts[own]]).ravel()
        looked = places[others][made[others]]
        values[number, 2:4] = metrics.nss_at(saliency, looked), metrics.auc_at(saliency, looked)
        pairs += [(number, own, other, len(others)) for other in others.tolist()]

    every = np.array(pairs)
    for count in np.unique(counts[every[:, 2]]):
        alike = every[counts[every[:, 2]] == count]
        for batch in np.array_split(alike, 1 + len(alike) * count**2 // CELLS_AT_ONCE):
            numbers, own_rows, other_rows, among = batch.T
            ours, theirs = points[own_rows, :count], points[other_rows, :count]
            found = {"dtw": metrics.dtw(ours, theirs), "scanmatch": metrics.scanmatch(ours, theirs)}
            for name, each in (found | metrics.movement(ours)).items():
                np.add.at(values[:, MEASURES.index(name)], numbers, each / among)

    sums, owners = np.zeros((images, len(MEASURES))), [trial.image for trial in trials]
    np.add.at(sums, owners, values)
    return sums / np.bincount(owners)[:, None]
