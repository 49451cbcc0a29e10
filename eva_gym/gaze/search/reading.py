"""Read people's searches, and other models': from ViSioNS's files, or from tables of fixations."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from eva_gym.basics.checks import whole_number
from eva_gym.gaze.csv_format import read_model
from eva_gym.gaze.pairing import rows_by
from eva_gym.gaze.recordings import Frame, Recordings, Scanpath
from eva_gym.gaze.search.experiment import Experiment, Searches, padded
from eva_gym.sources.faults import counted, some_of
from eva_gym.sources.files import checked_root
from eva_gym.sources.listing import found_from
from eva_gym.sources.names import FileNames
from eva_gym.sources.search_trials import VISIONS, Trial, read_json, read_trials, visions_info

Place = str | os.PathLike[str]
LENGTH, MAX_LENGTH = 12, 100  # in saccades


class _Search(NamedTuple):
    trial: int
    subject: str
    points: np.ndarray  # (n, 2) in the picture's pixels
    limit: int = MAX_LENGTH


def read_visions(root: Place, length: int = LENGTH, margin: float | None = None) -> Experiment:
    """Read a data set of ViSioNS (Travi et al., 2022), such as Interiors, to `length` saccades."""
    folder = checked_root(root, f"a data set's folder, with {VISIONS} and human_scanpaths")
    trials = list(read_trials(folder, folder / VISIONS, margin).values())
    people = folder / visions_info(folder).get("scanpaths_dir", "human_scanpaths")
    if not (files := sorted(people.glob("[!.]*.json"))):
        raise FileNotFoundError(f"{people} holds no JSON file. Put people's scanpaths there.")
    trial_of = _matcher(trials, folder / VISIONS)
    searches = [each for file in files for each in _of_visions(file, trials, trial_of)]
    return _experiment(folder, folder / VISIONS, margin, trials, searches, length, ())


def with_trials(
    people: Recordings,
    root: Place,
    trials: Place,
    length: int = LENGTH,
    margin: float | None = None,
) -> Experiment:
    """Combine recordings, such as those from `read_own`, with a CSV file of their search trials.

    Where a picture has several trials, each scanpath's `task` names its target's picture.
    """
    folder = checked_root(root, "the folder of the pictures that people searched")
    path = found_from(folder, trials)
    listed = list(read_trials(folder, path, margin).values())
    searches = _of_scanpaths(people.scanpaths, listed, path)
    return _experiment(folder, path, margin, listed, searches, length, people.notes)


def read_searches(path: Place, experiment: Experiment) -> Searches:
    """Read a model's searches from a CSV file, or from one of ViSioNS's `Scanpaths.json`.

    Each human search is paired with one of the model's, which keeps its own start and gets that
    person's limit of saccades.
    """
    path, trials, people = Path(path).expanduser(), experiment.trials, experiment.people
    if not path.is_file():
        raise ValueError(
            f"{path} is no file. For search, pass a model as a CSV or JSON file of its scanpaths."
        )
    if path.suffix.lower() == ".json":
        own = list(_of_visions(path, trials, _matcher(trials, experiment.trial_list)))
    else:
        scanpaths = read_model(path, experiment.recordings())[0]
        own = _of_scanpaths(scanpaths, trials, experiment.trial_list)
    rows = rows_by(search.trial for search in own)
    if missing := [trials[number].image for number in sorted({*people.trials} - {*rows})]:
        raise ValueError(
            f"{path} has no scanpath for {counted(len(missing), 'trial')} ({some_of(missing)}). "
            "Every row is scored on the same trials, so add them."
        )
    chosen = np.empty(len(people), int)
    for number, theirs in rows_by(people.trials).items():
        chosen[theirs] = np.resize(rows[number], len(theirs))
    return experiment.repeating(people, padded([x.points for x in own], experiment.length)[chosen])


def _matcher(trials: Sequence[Trial], trial_list: Path) -> Callable[[str, str, str], int]:
    """Return a function that finds a trial's index from a picture's name and a task."""
    of_image = rows_by(trial.image for trial in trials)
    names = FileNames(of_image)

    def trial_of(image: str, task: str, place: str) -> int:
        if not names.candidates(image):
            raise ValueError(f"{place} searched {image}, which {trial_list} lacks. Add its trial.")
        numbers = of_image[names.meant_by(image, place)]
        if len(numbers) > 1:
            numbers = [n for n in numbers if FileNames([trials[n].target or ""]).candidates(task)]
        if len(numbers) != 1:
            raise ValueError(
                f"{trial_list} has several trials on {image}, and the task {task!r} of {place} "
                "does not pick one. Give each trial a target, and name that target in a column "
                "`task` of the gaze file."
            )
        return numbers[0]

    return trial_of


def _of_scanpaths(paths: Iterable[Scanpath], trials: list[Trial], file: Path) -> list[_Search]:
    trial_of, searches = _matcher(trials, file), []
    for path in paths:
        number = trial_of(path.image, path.task, f"the subject {path.subject}")
        points = Frame(*trials[number].size).from_fixations(path.fixations)
        searches.append(_Search(number, path.subject, points))
    return searches


def _of_visions(
    file: Path, trials: list[Trial], trial_of: Callable[[str, str, str], int]
) -> Iterator[_Search]:
    for image, entry in read_json(file, dict).items():
        number = trial_of(image, "", str(file))
        try:
            frame = float(entry["image_width"]), float(entry["image_height"])
            points = np.column_stack([entry["X"], entry["Y"]]).astype(float)
            limit = int(entry["max_fixations"]) - 1
            if not (len(points) and np.isfinite(points).all() and min(*frame, limit) > 0):
                raise ValueError
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(
                f"{file}: the trial on {image} needs numbers X and Y of equal length, image_width, "
                "image_height and max_fixations. Correct that entry."
            ) from error
        # A model that works on a grid gives the numbers of its cells.
        points += 0.5 * (entry.get("receptive_width") == 1)
        zoom = np.divide(trials[number].size, frame)
        yield _Search(number, str(entry.get("subject", file.stem)), points * zoom, limit)


def _experiment(
    root: Path,
    trial_list: Path,
    margin: float | None,
    trials: list[Trial],
    searches: list[_Search],
    length: int,
    notes: tuple[str, ...],
) -> Experiment:
    whole_number("length", length, most=MAX_LENGTH)
    if not searches:
        raise ValueError(
            f"The gaze data has no search for any trial of {trial_list}. Check the gaze files."
        )
    numbers, subjects, paths, limits = zip(*searches, strict=True)
    length = min(length, max(limits))
    points, limits = padded(paths, length), np.minimum(limits, length)
    people = Searches.of(trials, np.array(numbers), subjects, points, limits)
    if trivial := np.sum(started_there := people.found & (people.saccades == 0)):
        notes += (f"Left out, with a start on the target: {counted(trivial, 'scanpath')}.",)
    people = people[~started_there]
    if len(set(people.trials)) < 2:
        raise ValueError("Scores and their intervals need people's searches in two or more trials.")
    return Experiment(root, trial_list, margin, trials, people, notes)
