"""The pictures' names and the rows of fixations, in the form that `eva-gym gaze` reads."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from eva_gym.gaze.csv_format import rows_of
from eva_gym.gaze.recordings import Frame, Scanpath
from eva_gym.play.experiment import Experiment
from eva_gym.play.trial import Trial

# No separator, no dot, and none of the names that Windows keeps for its devices.
PLAIN_NAME = re.compile(r"(?!(?i:con|prn|aux|nul|(com|lpt)\d)$)[^\W_]([\w ,'()+-]{0,48}[\w)+])?")


def picture_names(experiment: Experiment) -> dict[int, str]:
    """Name each picture by its index.

    `gaze` takes a picture's class from its folder. Classes get folders only if all their names are
    plain words, which can lead nowhere else on any file system.
    """
    classes, labels = experiment.classes, experiment.core.labels
    are_distinct = len({name.casefold() for name in classes}) == len(classes)
    if classes and are_distinct and all(map(PLAIN_NAME.fullmatch, classes)):
        return {index: f"{classes[labels[index]]}/{index}.png" for index in experiment.scored}
    return {index: f"{index}.png" for index in experiment.scored}


def fixation_rows(
    experiment: Experiment, subject: str, image: str, number: int, trial: Trial
) -> list[dict[str, Any]]:
    """Return a row for each fixation of a finished trial."""
    core, index = experiment.core, trial.picture
    height, width = core.sizes[index].tolist()
    durations = np.array(trial.durations, object)  # so that None stays a blank cell
    path = Scanpath(image, subject, np.array(trial.path), durations, forced=True)
    outcome = {
        "response": _name(experiment.classes, trial.answer),
        "rt": trial.time,
        "label": _name(experiment.classes, core.labels[index]),
        "correct": int(bool(trial.right)),
    }
    outcome |= {name: values[index] for name, values in getattr(core.source, "factors", {}).items()}
    if files := getattr(core.source, "files", None):
        outcome["original"] = files[index]
    return [row | outcome for row in rows_of(path, Frame(width, height), number)]


def _name(classes: Sequence[str], number: int | None) -> str | None:
    return classes[number] if classes and number is not None else None
