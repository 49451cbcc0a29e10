"""A search experiment: its trials, and the scanpaths in which people or a model searched."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from eva_gym.gaze.recordings import Frame, Recordings, Scanpath
from eva_gym.sources.search_trials import Trial


@dataclass(frozen=True)
class Searches:
    """N scanpaths. Each ends on the target, at its limit, or where the searcher gave up."""

    trials: np.ndarray
    """The index (N,) of each search's trial in `Experiment.trials`."""
    subjects: np.ndarray
    """The person (N,) who searched, or whose search a model repeated."""
    points: np.ndarray
    """The fixations (N, 1 + length, 2) in the picture's pixels, including the start.
    They are NaN after a search has ended.
    """
    limits: np.ndarray
    """The number of saccades (N,) that each search was allowed."""
    found: np.ndarray
    """Whether each search (N,) reached the target."""

    def __len__(self) -> int:
        return len(self.trials)

    def __getitem__(self, rows: Any) -> "Searches":
        return Searches(*(getattr(self, each.name)[rows] for each in fields(self)))

    @cached_property
    def saccades(self) -> np.ndarray:
        """The number of saccades (N,) that each search made."""
        return np.sum(~np.isnan(self.points[:, 1:, 0]), axis=1)

    @classmethod
    def of(
        cls, listed: Sequence[Trial], trials: Any, subjects: Any, points: np.ndarray, limits: Any
    ) -> "Searches":
        """End each scanpath at its limit, or at its first fixation on the target."""
        reach = np.array([trial.reach for trial in listed])[trials, None]
        is_allowed = np.arange(points.shape[1]) <= np.asarray(limits)[:, None]
        hits = is_allowed & ((reach[..., :2] <= points) & (points <= reach[..., 2:])).all(axis=2)
        is_kept = is_allowed & (hits.cumsum(axis=1) == hits)
        points = np.where(is_kept[..., None], points, np.nan)
        trials, subjects, limits = map(np.asarray, (trials, subjects, limits))
        return cls(trials, subjects, points, limits, hits.sum(axis=1) > 0)


@dataclass(frozen=True)
class Experiment:
    """A visual search experiment: its trials, and the searches that people made in them."""

    root: Path
    """The folder of the pictures."""
    trial_list: Path
    """The file that lists the trials."""
    margin: float | None
    """How near to a target's box counts as on it, in pixels, or None for the default."""
    trials: list[Trial]
    """All listed trials, including those that nobody searched."""
    people: Searches
    """The searches that people made."""
    notes: tuple[str, ...] = ()
    """Remarks for the reader, such as which data was left out."""

    @property
    def length(self) -> int:
        """The maximum number of saccades in a search."""
        return self.people.points.shape[1] - 1

    @cached_property
    def sizes(self) -> np.ndarray:
        """The width and height (trials, 2) of each trial's picture, in pixels."""
        return np.array([trial.size for trial in self.trials], float)

    @cached_property
    def target_centres(self) -> np.ndarray:
        """The centre (trials, 2) of each trial's target, in pixels."""
        return np.reshape([trial.box for trial in self.trials], (-1, 2, 2)).mean(axis=1)

    def repeating(self, people: Searches, points: np.ndarray) -> Searches:
        """Return a model's `points` (N, T, 2) as searches under the limits that `people` had."""
        points = padded(points, self.length)
        return Searches.of(self.trials, people.trials, people.subjects, points, people.limits)

    def scanpaths(self, searches: Searches) -> list[Scanpath]:
        """Convert searches to `Scanpath` objects, whose `task` is the target's name."""
        paths = []
        for row, number in enumerate(searches.trials):
            trial, points = self.trials[number], searches.points[row, : 1 + searches.saccades[row]]
            fixations, subject = (
                Frame(*trial.size).to_fixations(points),
                str(searches.subjects[row]),
            )
            task = trial.target or ""
            paths.append(Scanpath(trial.image, subject, fixations, task=task, forced=True))
        return paths

    def recordings(self) -> Recordings:
        """Return people's searches as `Recordings`, for the free-viewing metrics and figures."""
        stimuli: Any = {trial.image: self.root / trial.image for trial in self.trials}
        frames = {trial.image: Frame(*trial.size) for trial in self.trials}
        return Recordings(self.scanpaths(self.people), stimuli, frames, notes=self.notes)


def padded(paths: Any, length: int) -> np.ndarray:
    """Return paths, each (n, 2), cut or filled up with NaN to (N, 1 + `length`, 2)."""
    points = np.full((len(paths), 1 + length, 2), np.nan)
    for row, path in zip(points, paths, strict=True):
        row[: len(path)] = path[: len(row)]
    return points
