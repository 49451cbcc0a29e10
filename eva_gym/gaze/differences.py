"""Paired differences between each model and two controls: the centre and its swapped scanpaths."""

from dataclasses import replace

import numpy as np

from eva_gym.basics.tables import markdown
from eva_gym.gaze import presentation
from eva_gym.gaze.metrics import SIMILARITIES
from eva_gym.gaze.scoring import CENTRE, SWAPPED, Scores

METHOD = (
    "Each difference is paired: both sides are scored on the same resamples of the images. "
    "A model is ahead where the whole interval is above zero, or below zero for DTW."
)


def from_controls(scores: Scores) -> Scores:
    """Return scores with the rows "NAME − centre" and "NAME − swapped" for each model."""
    rows, samples = scores.samples, {}
    for model in (row for row in rows if row + SWAPPED in rows):
        for label, control in ((CENTRE, CENTRE), ("swapped", model + SWAPPED)):
            with np.errstate(invalid="ignore"):  # A GCS may be infinite.
                samples[f"{model} − {label}"] = {
                    name: values - rows[control][name] for name, values in rows[model].items()
                }
    return replace(scores, samples=samples, by_image={})


def to_markdown(differences: Scores) -> str:
    """Format the result of `from_controls` as a table of the main similarity measures."""
    titles = {name: presentation.HEADINGS[name][0] for name in (*SIMILARITIES, "gcs")}
    rows = [
        {"Difference": row}
        | {title: presentation.cell(differences, row, name) for name, title in titles.items()}
        for row in differences.samples
    ]
    return f"{markdown(rows)}\n\n{METHOD}"
