"""Split the rows of a gaze table into trials."""

import re
from collections import defaultdict
from itertools import groupby
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

import numpy as np

from eva_gym.basics.sheets import BLANKS, Sheet
from eva_gym.basics.tables import as_written
from eva_gym.sources.names import FileNames

KEYS = ("image", "subject", "task", "group", "trial")
VALID = re.compile(r"1([.,]0*)?|true|yes|valid|fix(ation)?", re.IGNORECASE)


class TrialKey(NamedTuple):
    image: str
    subject: str
    task: str
    group: str
    trial: str
    showing: int


def trials_of(
    sheet: Sheet, names: FileNames, located: np.ndarray, streamed: bool, skip_others: bool
) -> tuple[dict[TrialKey, np.ndarray], set[str]]:
    """Return each trial's rows, and the stimuli that were skipped.

    Args:
        located: the rows that have a position. Only these must name an image and a subject.
        streamed: whether rows are in time order, so that a repeated picture is a new trial.
        skip_others: whether to skip rows on unknown stimuli instead of refusing them.
    """
    for name in KEYS[1:]:
        sheet.check_spelling(name)
    blank = [""] * len(sheet.lines)
    runs: dict[TrialKey, list[range]] = defaultdict(list)
    showings: dict[str, tuple[int, tuple]] = defaultdict(lambda: (0, ()))
    others, end = set(), 0
    for cells, run in groupby(zip(*(sheet.columns.get(name, blank) for name in KEYS), strict=True)):
        start, end = end, end + sum(1 for _ in run)
        written, subject, task, group, trial = map(as_written, cells)
        if streamed and written and cells != showings[subject][1]:
            showings[subject] = showings[subject][0] + 1, cells
        if skip_others and not names.candidates(written):
            others.add(written)
        elif written and subject and (group or "group" not in sheet.columns):
            image = names.meant_by(written, sheet.place(start))
            key = TrialKey(image, subject, task, group, trial, showings[subject][0])
            runs[key].append(range(start, end))
        elif located[start:end].any():
            what = "the group" if written and subject else "the image or the subject"
            raise sheet.refusal(start, f"{what} is blank. Repeat it in every row.")
    trials = {key: np.concatenate(ranges) for key, ranges in runs.items()}
    return trials, set(map(_without_place, others - {"", "."}))


def is_chronological(sheet: Sheet) -> bool:
    """Return whether rows seem to be in time order, with no column that separates trials."""
    images, subjects = (np.array(sheet.columns[name]) for name in ("image", "subject"))
    images = images[np.argsort(subjects, kind="stable")]
    stays = 2 * np.sum(images[1:] == images[:-1]) > len(images)
    return bool(stays) and not sheet.columns.keys() & {"trial", "order"}


def meant_as_gaze(sheet: Sheet) -> np.ndarray:
    """Return a mask that excludes saccades and the rows that the tracker marked as invalid."""
    cells = sheet.columns.get("valid")
    if cells is None:
        return np.ones(len(sheet.lines), bool)
    for cell in dict.fromkeys(cells):
        if re.fullmatch(r"[\d.,]+", cell) and not re.fullmatch(r"[01]([.,]0*)?|\.", cell):
            problem = f"valid is {cell!r}. Write 1 in the rows that count, and 0 in the others."
            raise sheet.refusal(cells.index(cell), problem)
    return np.array([bool(VALID.fullmatch(cell)) for cell in cells], bool)


def filled_numbers(sheet: Sheet, name: str, rows: np.ndarray) -> np.ndarray:
    """Return a whole column as numbers. Refuse it if any of the given `rows` is blank."""
    values = sheet.numbers(name)
    for row in rows[np.isnan(values[rows])][:1]:
        raise sheet.refusal(row, f"{name} is blank. Fill it in, or delete the row.")
    return values


def in_order(sheet: Sheet, rows: np.ndarray, order: np.ndarray | None) -> np.ndarray:
    """Sort a trial's rows by `order`. If a fixation has several rows, keep the last."""
    if "fixation" in sheet.columns:
        rows = np.array(list({sheet.columns["fixation"][row]: row for row in rows}.values()))
    if order is None:
        return rows
    rows = rows[np.argsort(order[rows], kind="stable")]
    for row in rows[1:][np.diff(order[rows]) == 0][:1]:
        raise sheet.refusal(
            row,
            f"this person's fixation {order[row]:g} on this picture comes twice. If they saw it "
            "twice, name the column that tells the trials apart, with --columns trial=TITLE. If "
            "a fixation fills several rows, give its number's column as fixation=TITLE.",
        )
    return rows


def answers_in(sheet: Sheet) -> tuple[dict[str, list[Any]], list[str]]:
    """Return each row's response and response time, and notes. Bad values raise no error."""
    found = dict[str, list[Any]]()
    if "response" in sheet.columns:
        missing = set(BLANKS) - {"none"}  # "none" is a class in the road scenes.
        found["response"] = [
            None if x.lower() in missing else as_written(x) for x in sheet.columns["response"]
        ]
    if "rt" in sheet.columns:
        try:
            found["time"] = [time if time > 0 else None for time in sheet.numbers("rt").tolist()]
        except ValueError as error:
            reason = str(error).replace(str(sheet.path), sheet.path.name)
            return found, [f"Reaction times are left out. {reason}"]
    return found, []


def _without_place(written: str) -> str:
    path = PureWindowsPath(written)  # This accepts both kinds of slash.
    return path.name if path.anchor else written
