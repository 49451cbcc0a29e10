"""The pictures' names and the rows of fixations, in the form that `eva-gym gaze` reads."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from eva_gym.gaze.csv_format import rows_of
from eva_gym.gaze.recordings import Frame, Scanpath
from eva_gym.play.experiment import Experiment
from eva_gym.play.trial import Trial


def picture_name(index: int) -> str:
    """Return a picture's file name, without its class. The column `label` holds the class."""
    return f"{index}.png"


def fixation_rows(
    experiment: Experiment, subject: str, number: int, trial: Trial
) -> list[dict[str, Any]]:
    """Return a row for each fixation of a finished trial."""
    core, index = experiment.core, trial.picture
    height, width = core.sizes[index].tolist()
    durations = np.array(trial.durations, object)  # so that None stays a blank cell
    path = Scanpath(picture_name(index), subject, np.array(trial.path), durations, forced=True)
    outcome = {
        "response": _name(experiment.classes, trial.answer),
        "rt": trial.time,
        "label": _name(experiment.classes, core.labels[index]),
        "clicked": 1,
        "correct": int(bool(trial.right)),
    }
    outcome |= {name: values[index] for name, values in getattr(core.source, "factors", {}).items()}
    if files := getattr(core.source, "files", None):
        outcome["original"] = files[index]
    return [row | outcome for row in rows_of(path, Frame(width, height), number)]


def _name(classes: Sequence[str], number: int | None) -> str | None:
    return classes[number] if classes and number is not None else None
