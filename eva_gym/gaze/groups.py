"""Scores for each group or condition, with intervals over participants as well as images."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from eva_gym.gaze.pairing import Trial, measure_each
from eva_gym.gaze.recordings import Recordings, Scanpath
from eva_gym.gaze.saliency import Maps
from eva_gym.gaze.scoring import HUMAN, RESAMPLES, Scores, Study, samples_of

MAX_GROUPS = 24
FEW = 8  # participants, with whom a bootstrap's intervals are too narrow


def score_groups(
    people: Recordings,
    models: Mapping[str, Sequence[Scanpath]],
    length: int = 12,
    seed: int = 0,
    maps: Mapping[str, Maps] | None = None,
) -> dict[str, Scores]:
    """By each scanpath's `group`, and then for each difference, as in "patient − control"."""
    groups, rng = _groups(people), np.random.default_rng(seed)
    images = _resampled(((path.image, path.group) for path in people.scanpaths), rng)
    subjects = _resampled(((path.subject, path.group) for path in people.scanpaths), rng)
    found = {}
    for name, paths in groups.items():
        study = Study.of(replace(people, scanpaths=paths), models, length, rng, maps)
        means = {row: _means(study, row, images, subjects) for row in study.trials}
        count = len({path.subject for path in paths})
        notes = [f"{count} participants.", *study.notes]
        notes += ["So few make the intervals too narrow."] if count < FEW else []
        found[name] = study.scores(samples_of(means), notes)
    for (first, a), (second, b) in combinations(list(found.items()), 2):
        samples = {
            row: {name: values - b.samples[row][name] for name, values in each.items()}
            for row, each in a.samples.items()
        }
        found[f"{first} − {second}"] = replace(a, samples=samples, notes=())
    return found


def _groups(people: Recordings) -> dict[str, list[Scanpath]]:
    groups = defaultdict(list)
    for path in people.scanpaths:
        groups[path.group].append(path)
    if len(groups) > MAX_GROUPS:
        raise ValueError(
            f"There are {len(groups)} groups. Choose a column with up to {MAX_GROUPS}."
        )
    for name, paths in groups.items():
        if min(len({path.subject for path in paths}), len({path.image for path in paths})) < 2:
            raise ValueError(
                f"The group {name!r} needs two or more participants, and as many images. Check "
                "its spelling, or leave its rows out."
            )
    return dict(groups)


def _resampled(members: Iterable[tuple[str, str]], rng: Any) -> dict[str, np.ndarray]:
    """How often each is drawn: once, and then in each resample.

    Those who are in the same groups are drawn from among each other. So a group keeps its size,
    and conditions that the same people met stay paired.
    """
    groups_of, strata = defaultdict(set), defaultdict(list)
    for member, group in members:
        groups_of[member].add(group)
    for member, groups in groups_of.items():
        strata[frozenset(groups)].append(member)
    counts: dict[str, np.ndarray] = {}
    for peers in strata.values():
        draws = rng.multinomial(len(peers), np.full(len(peers), 1 / len(peers)), RESAMPLES)
        counts |= zip(peers, np.vstack([np.ones(len(peers)), draws]).T, strict=True)
    return counts


def _means(
    study: Study, row: str, images: Mapping[str, np.ndarray], subjects: Mapping[str, np.ndarray]
) -> np.ndarray:
    """(1 + RESAMPLES, MEASURES). Each scanpath meets one person at a time."""
    pairs: list[Trial] = [
        trial._replace(people=[person]) for trial in study.trials[row] for person in trial.people
    ]
    values = measure_each(pairs, study.length, study.geometry)
    number = {subject: n for n, subject in enumerate(subjects)}
    image, met = np.transpose([(pair.image, number[pair.people[0].subject]) for pair in pairs])
    own = np.array([number[pair.path.subject] for pair in pairs]) if row == HUMAN else met
    shares, two = 1 / np.bincount(image)[image], own != met
    draws = (
        np.transpose([images[name] for name in study.images]),
        np.transpose([*subjects.values()]),
    )
    means = []
    for of_image, of_subject in zip(*draws, strict=True):
        weights = shares * of_image[image] * of_subject[met] * np.where(two, of_subject[own], 1)
        with np.errstate(invalid="ignore"):  # a resample may hold one person alone
            means.append(weights @ values / weights.sum())
    return np.array(means)
