"""Gaze scores as tables."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from eva_gym.basics.tables import as_csv, escaped, interval_columns, interval_text, markdown
from eva_gym.gaze.metrics import MOVEMENTS, SIMILARITIES
from eva_gym.gaze.pairing import SEQUENCES
from eva_gym.gaze.scoring import Scores
from eva_gym.gaze.sequences import MULTIMATCH

# Each measure's heading, and its decimal places.
HEADINGS = {
    "dtw": ("DTW ↓", 0),
    "scanmatch": ("ScanMatch", 3),
    "nss": ("NSS", 2),
    "auc": ("AUC", 3),
    "gcs": ("GCS", 3),
    "path_length": ("Path length", 0),
    "amplitude": ("Saccade", 1),
    "centre_distance": ("From the centre", 1),
    "coverage": ("Coverage", 3),
    "entropy": ("Direction entropy", 2),
    "collapse": ("Collapse rate", 3),
    "sequence_score": ("Sequence score", 3),
    "multimatch_shape": ("MultiMatch: shape", 3),
    **{f"multimatch_{name}": (name.title(), 3) for name in MULTIMATCH[1:]},
}
# These get one more decimal place when in degrees.
LENGTHS = ("dtw", "path_length", "amplitude", "centre_distance")


def method(scores: Scores) -> str:
    return (
        f"The first {scores.length} chosen fixations on {scores.images:,} images, {scores.frame}. "
        "In brackets are 95% bootstrap intervals over images."
    )


def to_markdown(scores: Scores) -> str:
    return f"{_tables(scores)}\n\n{' '.join([method(scores), *map(escaped, scores.notes)])}"


def groups_markdown(groups: Mapping[str, Scores]) -> str:
    parts = [
        "By group. Here each scanpath is compared with one person at a time, and the intervals "
        "resample participants as well as images."
    ]
    for name, scores in groups.items():
        parts += [f"## {escaped(name)}", _tables(scores), " ".join(map(escaped, scores.notes))]
    return "\n\n".join(filter(None, parts))


def to_csv(scores: Scores) -> str:
    return as_csv(_rows(scores))


def details_csv(unit: str, details: Mapping[str, Mapping[str, Mapping[str, float]]]) -> str:
    """Return CSV text with a line for each row of the table and each image or participant."""
    return as_csv(
        [
            {"scanpaths": row, unit: name}
            | {key: None if math.isnan(value) else value for key, value in values.items()}
            for row, each in details.items()
            for name, values in each.items()
        ]
    )


def groups_csv(groups: Mapping[str, Scores]) -> str:
    return as_csv([{"group": name} | row for name, each in groups.items() for row in _rows(each)])


def guided_table(led: Mapping[str, Sequence[Mapping[str, Any]]]) -> str:
    """Format the results of `guided`, with a row per agent and a column per fixation count."""
    counts, rows = sorted({each["fixations"] for own in led.values() for each in own}), []
    for name, own in led.items():
        for measure, label in (("changed", "answers that change"), ("accuracy", "accuracy")):
            if own[0][measure] is not None:
                shares = {each["fixations"]: f"{each[measure]:.1%}" for each in own}
                cells = {str(count): shares.get(count) for count in counts}
                rows.append(
                    {"Agent": name, "With this many of a person's fixations": label} | cells
                )
    return markdown(rows)


def cell(scores: Scores, row: str, name: str) -> str | None:
    places = HEADINGS[name][1] + (name in LENGTHS and "degrees" in scores.frame)
    return interval_text(scores.interval(row, name), places)


def _tables(scores: Scores) -> str:
    tables = []
    for names in ([*SIMILARITIES, "gcs"], SEQUENCES, MOVEMENTS):
        rows = {
            row: {HEADINGS[n][0]: cell(scores, row, n) for n in names} for row in scores.samples
        }
        filled = [{"Scanpaths": escaped(k)} | row for k, row in rows.items() if any(row.values())]
        tables.append(markdown(filled, escape=False))
    return "\n\n".join(tables)


def _rows(scores: Scores) -> list[dict[str, Any]]:
    rows = []
    for row in scores.samples:
        cells: dict[str, Any] = {"scanpaths": row, "images": scores.images, "length": scores.length}
        for name in HEADINGS:
            cells |= interval_columns(name, scores.interval(row, name))
        rows.append(cells)
    return rows
