"""Score gaze by participant and by group, with intervals over participants and images."""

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
FEW = 8  # With fewer participants, bootstrap intervals are too narrow.


def score_groups(
    people: Recordings,
    models: Mapping[str, Sequence[Scanpath]],
    length: int = 12,
    seed: int = 0,
    maps: Mapping[str, Maps] | None = None,
) -> dict[str, Scores]:
    """Score the models separately against each `group` of the human scanpaths.

    The result has an entry for each group, and one for each difference between two groups, such as
    "patient − control". The intervals resample both participants and images. The arguments are
    those of `score`.
    """
    groups, rng = _groups(people), np.random.default_rng(seed)
    images = _resampled(((path.image, path.group) for path in people.scanpaths), rng)
    subjects = _resampled(((path.subject, path.group) for path in people.scanpaths), rng)
    found = {}
    for name, paths in groups.items():
        study = Study.of(replace(people, scanpaths=paths), models, length, rng, maps)
        means = {row: _means(study, row, images, subjects) for row in study.trials}
        count = len({path.subject for path in paths})
        notes = [f"{count} participants.", *study.notes]
        notes += ["With so few participants, the intervals are too narrow."] if count < FEW else []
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
    """Score the models against each person, and return `result[row][subject][measure]`.

    Each score is a mean over the images that the person saw. The human row compares that person's
    scanpaths with everyone else's. The arguments are those of `score`.
    """
    study = Study.of(people, models, length, np.random.default_rng(seed), maps)
    found: dict[str, Any] = {}
    for row in study.trials:
        meetings = study.meetings(row)
        names, owners = np.unique(_subjects(meetings, row), return_inverse=True)
        found |= by_name(names.tolist(), {row: means_by(owners, meetings.measure(apart=True))})
    return found


def _subjects(meetings: Meetings, row: str) -> list[str]:
    """Return the participant whom each pair's score belongs to."""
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
                f"The group {name!r} needs two or more participants, and two or more images. "
                "Check its spelling, or leave its rows out."
            )
    return dict(groups)


def _resampled(members: Iterable[tuple[str, str]], rng: Any) -> dict[str, np.ndarray]:
    """Return each member's counts: 1 for the original sample, then one per bootstrap resample.

    Members of the same groups are resampled together. This keeps each group's size, and keeps
    conditions paired when the same people took part in them.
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
    """Return means (1 + RESAMPLES, MEASURES), comparing with one person at a time."""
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
