"""Scores for each participant, and for each group with intervals over participants and images."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from eva_gym.gaze.pairing import Meetings, means_by, resampled, weighted_means
from eva_gym.gaze.recordings import Recordings, Scanpath
from eva_gym.gaze.saliency import Maps
from eva_gym.gaze.scoring import HUMAN, Scores, Study, by_name, samples_of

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
        with np.errstate(invalid="ignore"):  # a GCS may be infinite
            samples = {
                row: {name: values - b.samples[row][name] for name, values in each.items()}
                for row, each in a.samples.items()
            }
        found[f"{first} − {second}"] = replace(a, samples=samples, notes=())
    return found


def score_participants(
    people: Recordings,
    models: Mapping[str, Sequence[Scanpath]],
    length: int = 12,
    seed: int = 0,
    maps: Mapping[str, Maps] | None = None,
) -> dict[str, dict[str, dict[str, float]]]:
    """`[row][subject][measure]`: each row against one person, over the images that they saw.

    In the human row it is that person's scanpaths, against each of the others.
    """
    study = Study.of(people, models, length, np.random.default_rng(seed), maps)
    found: dict[str, Any] = {}
    for row in study.trials:
        meetings = study.meetings(row)
        names, owners = np.unique(_subjects(meetings, row), return_inverse=True)
        found |= by_name(names.tolist(), {row: means_by(owners, meetings.measure(apart=True))})
    return found


def _subjects(meetings: Meetings, row: str) -> list[str]:
    """Whom each meeting speaks of."""
    paths = (
        [meetings.trials[n].path for n in meetings.trial.tolist()]
        if row == HUMAN
        else meetings.people
    )
    return [path.subject for path in paths]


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
        counts |= zip(peers, resampled(len(peers), rng).T, strict=True)
    return counts


def _means(
    study: Study, row: str, images: Mapping[str, np.ndarray], subjects: Mapping[str, np.ndarray]
) -> np.ndarray:
    """(1 + RESAMPLES, MEASURES). Each scanpath meets one person at a time."""
    meetings, number = study.meetings(row), {subject: n for n, subject in enumerate(subjects)}
    image, met = meetings.image, np.array([number[person.subject] for person in meetings.people])
    own = np.array([number[subject] for subject in _subjects(meetings, row)])
    shares, two = 1 / np.bincount(image)[image], own != met
    draws = (
        np.transpose([images[name] for name in study.images]),
        np.transpose([*subjects.values()]),
    )
    weights = (
        shares * of_image[image] * of_subject[met] * np.where(two, of_subject[own], 1)
        for of_image, of_subject in zip(*draws, strict=True)
    )
    return weighted_means(weights, meetings.measure(apart=True))
