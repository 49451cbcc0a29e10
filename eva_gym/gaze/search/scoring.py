"""Scores of search: how soon targets are found, by which paths, and which trials are hard."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import scipy

from eva_gym.basics.tables import Estimate
from eva_gym.gaze import sequences
from eva_gym.gaze.metrics import SIDE
from eva_gym.gaze.pairing import means_by, resampled, rows_by, weighted_means
from eva_gym.gaze.search.experiment import Experiment, Searches

PEOPLE = "people"
MULTIMATCH = sequences.MULTIMATCH[:4]  # Models have no durations.
MOST_PAIRS, MOST_CLUSTERED = 400, 20  # the pairs of scanpaths, and the people, for each trial


@dataclass(frozen=True)
class SearchScores:
    """The result of `score_search`: how people and each model searched."""

    samples: dict[str, dict[str, np.ndarray]]
    """The scores, as `samples[row][measure]`.
    Each array holds the score, followed by its bootstrap resamples over trials.
    """
    curves: dict[str, np.ndarray]
    """For each row, the fraction of targets found within 0, 1, 2, ... saccades."""
    trials: int
    """The number of trials that were scored."""
    notes: tuple[str, ...]
    """Remarks for the reader, such as which data was left out."""

    def interval(self, row: str, measure: str) -> Estimate:
        """Return the score, with the ends of its 95% interval."""
        value, *others = self.samples[row][measure].tolist()
        known = [other for other in others if not np.isnan(other)]
        low, high = np.percentile(known, (2.5, 97.5)).tolist() if known else (np.nan, np.nan)
        return value, low, high


def score_search(
    experiment: Experiment, models: Mapping[str, Searches], seed: int = 0
) -> SearchScores:
    """Score people against each other, and each model against people."""
    if PEOPLE in models:
        raise ValueError(f"{PEOPLE} is already the name of a row in the table. Rename that model.")
    people, rng = experiment.people, np.random.default_rng(seed)
    searched = np.unique(people.trials)
    weights = np.zeros((len(draws := resampled(len(searched), rng)), len(experiment.trials)))
    weights[:, searched] = draws
    centres = _clusters(experiment)
    is_odd = np.unique(people.subjects, return_inverse=True)[1] % 2 == 1
    samples, curves = {}, {}
    for name, own in {PEOPLE: people, **models}.items():
        found = found_curves(own, weights)
        pair = (people[is_odd], people[~is_odd]) if name == PEOPLE else (own, people)
        first, second = (speeds(each, len(experiment.trials)) for each in pair)
        by_trial = _by_trial(experiment, own, centres, np.random.default_rng([seed, 1]))
        means = weighted_means(weights, np.column_stack(list(by_trial.values()))).T
        curves[name] = found[0]
        samples[name] = {
            "auc": area_under(found),
            "rank_correlation": _rank_correlations(first, second, weights),
            **dict(zip(by_trial, means, strict=True)),
        }
    return SearchScores(samples, curves, len(searched), experiment.notes)


def found_curves(searches: Searches, weights: np.ndarray) -> np.ndarray:
    """Return the fraction (K, 1 + length) found within n saccades, of searches that allowed n.

    Each of the `weights` (K, trials) says how often each trial counts.
    """
    steps = np.arange(searches.points.shape[1])
    allowed = searches.limits[:, None] >= steps
    found = allowed & searches.found[:, None] & (searches.saccades[:, None] <= steps)
    sums = np.zeros((weights.shape[1], 2, len(steps)))
    np.add.at(sums, searches.trials, np.stack([found, allowed], axis=1))
    with np.errstate(invalid="ignore"):
        return weights @ sums[:, 0] / (weights @ sums[:, 1])


def area_under(curves: np.ndarray) -> np.ndarray:
    """Return the area under curves (..., 1 + length), with their axis scaled from 0 to 1."""
    return np.trapezoid(curves) / (curves.shape[-1] - 1)


def speeds(searches: Searches, count: int) -> np.ndarray:
    """Return each trial's speed (count,): its targets found, over those expected on average.

    This is the log-rank test's ratio of observed to expected events. Unlike a mean number of
    saccades, it does not grow with a trial's limit, which in Interiors differs from room to room.
    """
    steps = np.arange(searches.points.shape[1])
    ends = np.where(searches.found, searches.saccades, searches.limits)[:, None]
    finds, at_risk = searches.found[:, None] & (ends == steps), ends >= steps
    expected = at_risk @ (finds.sum(axis=0) / np.maximum(at_risk.sum(axis=0), 1))
    observed, expected = (
        np.bincount(searches.trials, x, count) for x in (searches.found, expected)
    )
    return np.divide(observed, expected, out=np.full(count, np.nan), where=expected > 0)


def _rank_correlations(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return Spearman's correlation for each row of `weights`, or NaN if all trials tie."""
    known, found = np.flatnonzero(~np.isnan(first + second)), np.full(len(weights), np.nan)
    for row, counts in enumerate(weights[:, known].astype(int)):
        ranks = scipy.stats.rankdata(
            np.stack([first, second])[:, known.repeat(counts)].round(9), axis=1
        )
        if counts.sum() > 2 and np.ptp(ranks, axis=1).all():
            found[row] = np.corrcoef(ranks)[0, 1]
    return found


def _by_trial(
    experiment: Experiment, own: Searches, centres: dict[int, np.ndarray], rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Return each measure's mean in each trial, or NaN."""
    count, people = len(experiment.trials), experiment.people
    ours, theirs = _pairs(own, people, rng, lambda searches: searches.saccades > 0)
    names = [_in_clusters(experiment, each, centres) for each in (ours, theirs)]
    shares = np.empty(len(ours))
    for (n, m), rows in rows_by(zip(ours.saccades, theirs.saccades, strict=True)).items():
        shares[rows] = sequences.common_share(names[0][rows, 1 : 1 + n], names[1][rows, 1 : 1 + m])
    moved = own[own.saccades > 0]
    found = moved[moved.found]
    measures = {
        "amplitude": _means(moved, _path_lengths(moved) / moved.saccades, count),
        "efficiency": _means(found, _efficiencies(experiment, found), count),
        "sequence_score": _means(ours, shares, count),
    }
    # As in ViSioNS, MultiMatch compares searches that found the target in two saccades or more.
    ours, theirs = _pairs(own, people, rng, lambda each: each.found & (each.saccades > 1))
    parts = _multimatch(experiment, ours, theirs)
    parts = {"multimatch": np.mean(list(parts.values()), axis=0)} | parts
    return measures | {name: _means(ours, values, count) for name, values in parts.items()}


def _pairs(
    own: Searches,
    people: Searches,
    rng: np.random.Generator,
    counts: Callable[[Searches], np.ndarray],
) -> tuple[Searches, Searches]:
    """Pair eligible searches with people's in the same trial, but never with the same person."""
    is_people = own is people
    own, people, pairs = own[counts(own)], people[counts(people)], [np.empty((0, 2), int)]
    theirs = rows_by(people.trials)
    for trial, rows in rows_by(own.trials).items():
        every = np.stack(np.meshgrid(rows, np.array(theirs.get(trial, []), int)), -1).reshape(-1, 2)
        if is_people:
            every = every[own.subjects[every[:, 0]] != people.subjects[every[:, 1]]]
        pairs.append(every[rng.permutation(len(every))[:MOST_PAIRS]])
    first, second = np.concatenate(pairs).T
    return own[first], people[second]


def _multimatch(experiment: Experiment, ours: Searches, theirs: Searches) -> dict[str, np.ndarray]:
    values, scales = np.empty((len(MULTIMATCH), len(ours))), experiment.sizes[ours.trials] / SIDE
    first, second = _in_frame(experiment, ours), _in_frame(experiment, theirs)
    for (n, m), rows in rows_by(zip(ours.saccades, theirs.saccades, strict=True)).items():
        pair = first[rows, : 1 + n], second[rows, : 1 + m]
        found = sequences.multimatch(*pair, scale=scales[rows, None])
        values[:, rows] = [found[name] for name in MULTIMATCH]
    return {f"multimatch_{name}": each for name, each in zip(MULTIMATCH, values, strict=True)}


def _efficiencies(experiment: Experiment, found: Searches) -> np.ndarray:
    """Return the distance from the start to the target's centre, divided by the path's length."""
    straight = np.linalg.norm(experiment.target_centres[found.trials] - found.points[:, 0], axis=1)
    return np.minimum(straight / _path_lengths(found), 1)


def _path_lengths(searches: Searches) -> np.ndarray:
    return np.nansum(np.linalg.norm(np.diff(searches.points, axis=1), axis=2), axis=1)


def _clusters(experiment: Experiment) -> dict[int, np.ndarray]:
    """Return the centres of the clusters of people's fixations in each trial."""
    people = experiment.people[experiment.people.saccades > 0]
    chosen, centres = _in_frame(experiment, people)[:, 1:], {}
    for trial, rows in rows_by(people.trials).items():
        points = chosen[rows[:MOST_CLUSTERED]].reshape(-1, 2)
        centres[trial] = sequences.clusters(points[~np.isnan(points[:, 0])])
    return centres


def _in_clusters(
    experiment: Experiment, own: Searches, centres: dict[int, np.ndarray]
) -> np.ndarray:
    points, names = _in_frame(experiment, own), np.empty(own.points.shape[:2], int)
    for trial, rows in rows_by(own.trials).items():
        names[rows] = sequences.nearest(points[rows], centres[trial])
    return names


def _in_frame(experiment: Experiment, own: Searches) -> np.ndarray:
    """Return the points in the square frame of `metrics`, with those outside moved to its edge."""
    return SIDE * (own.points / experiment.sizes[own.trials, None]).clip(0, 1)


def _means(searches: Searches, values: np.ndarray, count: int) -> np.ndarray:
    return means_by([*searches.trials, count - 1], np.append(values, np.nan)[:, None])[:, 0]
