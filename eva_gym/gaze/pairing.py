"""Pair each model scanpath with the human scanpaths on the same image, and score the pairs."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from eva_gym.gaze import metrics, sequences
from eva_gym.gaze.geometry import Geometry
from eva_gym.gaze.metrics import FRAME, MOVEMENTS, SIMILARITIES
from eva_gym.gaze.recordings import Scanpath

SEQUENCES = ("sequence_score", *(f"multimatch_{name}" for name in sequences.MULTIMATCH))
MEASURES = (*SIMILARITIES, *MOVEMENTS, *SEQUENCES)
NSS, AUC = MEASURES.index("nss"), MEASURES.index("auc")
RESAMPLES = 1000
CELLS_AT_ONCE = 2**18  # limits the size of the alignment tables in one batch


class Trial(NamedTuple):
    """One scanpath or saliency map, with the human scanpaths that it is compared with."""

    image: int
    path: Scanpath
    people: Sequence[Scanpath]
    saliency: np.ndarray | None = None  # scored in place of the path, by NSS and AUC alone


class Meetings:
    """All pairs of a trial and one of its human scanpaths.

    The first `length` chosen fixations of each scanpath are compared. Fixations outside the image
    are moved to its edge. Movement statistics use the trial's whole scanpath.
    """

    def __init__(
        self, trials: Sequence[Trial], length: int, geometry: Geometry, centres: Sequence[Any]
    ) -> None:
        """`centres` holds each image's cluster centres, in the geometry's unit."""
        self.trials, self._geometry = trials, geometry
        image_of = {path: t.image for t in trials for path in (t.path, *t.people)}
        row_of = {path: row for row, path in enumerate(image_of)}
        self._counts = np.array([min(length, len(path.chosen)) for path in image_of])
        steps = np.arange(length)  # A shorter scanpath repeats its last fixation.
        held = [path.chosen.take(steps, axis=0, mode="clip") for path in image_of]
        self._points = FRAME.from_fixations(np.clip(held, -1, 1))
        self._durations = np.array([p.chosen_durations.take(steps, mode="clip") for p in image_of])
        self._clusters = np.array(
            [
                sequences.nearest(points * geometry.scales[image], centres[image])
                for points, image in zip(self._points, image_of.values(), strict=True)
            ]
        )
        self.people = [person for trial in trials for person in trial.people]
        self.trial = np.repeat(np.arange(len(trials)), [len(trial.people) for trial in trials])
        self.image = np.array([trial.image for trial in trials])[self.trial]
        self._own = np.array([row_of[trial.path] for trial in trials])[self.trial]
        self._met = np.array([row_of[person] for person in self.people])

    def measure(self, apart: bool) -> np.ndarray:
        """Return the scores (pairs, MEASURES), with NaN where a measure is undefined.

        If `apart` is false, NSS and AUC pool the fixations of all of a trial's people.
        """
        values = np.full((len(self.trial), len(MEASURES)), np.nan)
        values[:, [NSS, AUC]] = list(self._on_maps(apart))
        if self.trials[0].saliency is None:
            for rows, found in (*self._aligned(), *self._in_sequence()):
                for name, each in found.items():
                    values[rows, MEASURES.index(name)] = each
            values[:, [MEASURES.index(name) for name in MOVEMENTS]] = self._movements()[self.trial]
        return values

    def _on_maps(self, apart: bool) -> Iterator[tuple[float, float]]:
        places = metrics.places_of(self._points, (metrics.MAP_CELLS,) * 2)
        looked, first = [each[:n] for each, n in zip(places, self._counts, strict=True)], 0
        for trial in self.trials:
            own, saliency = self._own[first], trial.saliency
            if saliency is None:
                blur = self._geometry.blur / self._geometry.scales[trial.image]
                saliency = metrics.fixation_map(self._points[own, : self._counts[own]], blur)
            ranked = metrics.RankedMap(saliency)
            theirs = [looked[row] for row in self._met[first : first + len(trial.people)]]
            if apart:
                yield from map(ranked.scores, theirs)
            else:
                yield from [ranked.scores(np.concatenate(theirs))] * len(theirs)
            first += len(theirs)

    def _aligned(self) -> Iterator[tuple[np.ndarray, dict[str, Any]]]:
        """Yield DTW and ScanMatch, with both scanpaths at the human scanpath's length."""
        for (count,), rows in _batches(self._counts[self._met, None]):
            ours, theirs = (self._points[each[rows], :count] for each in (self._own, self._met))
            scale = self._geometry.scales[self.image[rows], None]
            shape = self._geometry.bin_shapes[self.image[rows], None]
            yield rows, {"dtw": metrics.dtw(ours, theirs, scale=scale)}
            yield rows, {"scanmatch": metrics.scanmatch(ours, theirs, bin_shape=shape)}

    def _in_sequence(self) -> Iterator[tuple[np.ndarray, dict[str, Any]]]:
        """Yield MultiMatch and the sequence score, with each scanpath at its own length."""
        for (n, m), rows in _batches(self._counts[np.column_stack([self._own, self._met])]):
            points, durations, names = (
                (table[self._own[rows], :n], table[self._met[rows], :m])
                for table in (self._points, self._durations, self._clusters)
            )
            scale = self._geometry.scales[self.image[rows], None]
            found = sequences.multimatch(*points, durations=durations, scale=scale)
            yield rows, {f"multimatch_{name}": each for name, each in found.items()}
            yield rows, {"sequence_score": sequences.common_share(*names)}

    def _movements(self) -> np.ndarray:
        """Return the movement statistics (trials, MOVEMENTS)."""
        values, paths = np.empty((len(self.trials), len(MOVEMENTS))), [t.path for t in self.trials]
        for rows in rows_by((len(path.fixations), path.forced) for path in paths).values():
            points = FRAME.from_fixations(np.clip([paths[row].fixations for row in rows], -1, 1))
            found = metrics.movement(
                points,
                forced=paths[rows[0]].forced,
                scale=self._geometry.scales[[self.trials[row].image for row in rows], None],
                collapse=self._geometry.collapse,
            )
            values[rows] = np.transpose([found[name] for name in MOVEMENTS])
        return values


def means_by(owners: Any, values: np.ndarray) -> np.ndarray:
    """Average the rows of `values` by owner, ignoring NaN. Owners are numbered from 0."""
    sums, counts = np.zeros((2, np.max(owners) + 1, values.shape[1]))
    np.add.at(sums, owners, np.nan_to_num(values))
    np.add.at(counts, owners, ~np.isnan(values))
    with np.errstate(invalid="ignore"):
        return sums / counts


def resampled(count: int, rng: np.random.Generator) -> np.ndarray:
    """Return counts (1 + RESAMPLES, count): a row of ones, then a row per bootstrap resample."""
    return np.vstack([np.ones(count), rng.multinomial(count, np.full(count, 1 / count), RESAMPLES)])


def weighted_means(weights: Iterable[np.ndarray], values: np.ndarray) -> np.ndarray:
    """Return a weighted mean of the rows for each vector of `weights`, ignoring NaN."""
    known, zeroed = 1.0 * ~np.isnan(values), np.nan_to_num(values)
    with np.errstate(invalid="ignore"):
        return np.array([each @ zeroed / (each @ known) for each in weights])


def rows_by(keys: Iterable[Hashable]) -> dict[Any, list[int]]:
    rows = defaultdict(list)
    for row, key in enumerate(keys):
        rows[key].append(row)
    return dict(rows)


def _batches(lengths: np.ndarray) -> Iterator[tuple[tuple[int, ...], np.ndarray]]:
    """Yield the rows that share the same lengths, in batches that need little memory."""
    for key, rows in rows_by(map(tuple, lengths.tolist())).items():
        for part in np.array_split(rows, 1 + len(rows) * max(key) ** 2 // CELLS_AT_ONCE):
            yield key, part
