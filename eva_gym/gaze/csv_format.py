"""Scanpaths as CSV: a row for each fixation, in the order in which they were made."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from eva_gym.basics.sheets import Sheet, read_sheet
from eva_gym.basics.tables import as_csv
from eva_gym.gaze.recordings import Frame, Scanpath, check_frame
from eva_gym.sources.names import FileNames

NEEDED = ("image", "subject", "x", "y")
OPTIONAL = ("duration", "task", "trial", "order", "width", "height")


def read_csv(
    path: str | os.PathLike[str], images: Collection[str], frame_of: Callable[[str], Frame]
) -> tuple[list[Scanpath], tuple[str, ...]]:
    """The scanpaths on the named `images`, and notes on what was left out.

    `frame_of` gives an image's frame. The file's own width and height replace its size.
    """
    sheet = read_sheet(Path(path).expanduser(), NEEDED, OPTIONAL)
    for name in ("subject", "task", "trial"):
        sheet.check_spelling(name)
    numeric = [n for n in ("x", "y", "duration", "order", "width", "height") if n in sheet.columns]
    values = {name: sheet.numbers(name) for name in numeric}
    points = np.column_stack([values["x"], values["y"]])
    lost = np.isnan(points).all(axis=1)  # blinks
    sized = "width" in values and "height" in values
    for name in sorted({*numeric} - {"duration"} - (set() if sized else {"width", "height"})):
        for row in np.flatnonzero(np.isnan(values[name]) & ~lost)[:1]:
            raise sheet.refusal(row, f"{name} is blank. Fill it in, or delete the row.")

    scanpaths = []
    for (image, subject, task, _), rows in _grouped(sheet, images, lost).items():
        if "order" in values:
            rows.sort(key=values["order"].__getitem__)
        frame = frame_of(image)
        if sized:
            frame = replace(frame, width=values["width"][rows[0]], height=values["height"][rows[0]])
        durations = values["duration"][rows] if "duration" in values else None
        scanpaths.append(
            Scanpath(image, subject, frame.to_fixations(points[rows]), durations, task)
        )
    check_frame(scanpaths, str(path))
    if not sized and np.nanmax(np.abs(points)) < 2 < frame.width:
        raise ValueError(f"The coordinates in {path} look like shares. If so, give --frame 1 1.")
    notes = [f"Left out of {sheet.path.name}, with no position: {lost.sum()} rows."]
    return scanpaths, tuple(notes if lost.any() else ())


def write_csv(
    path: str | os.PathLike[str], scanpaths: Iterable[Scanpath], frames: Mapping[str, Frame]
) -> None:
    """Write a new file, in each image's frame. An existing one is never replaced."""
    rows = []
    for trial, each in enumerate(scanpaths, 1):
        frame, count = frames[each.image], len(each.fixations)
        durations = [None] * count if each.durations is None else each.durations.tolist()
        points = frame.from_fixations(each.fixations).round(4).tolist()
        common = {"image": each.image, "subject": each.subject}
        rest = {"task": each.task, "trial": trial, "width": frame.width, "height": frame.height}
        for order, ((x, y), duration) in enumerate(zip(points, durations, strict=True), 1):
            rows.append(common | {"x": x, "y": y, "duration": duration, "order": order} | rest)
    with Path(path).open("x", encoding="utf-8", newline="") as file:
        file.write(as_csv(rows))


def _grouped(
    sheet: Sheet, images: Collection[str], lost: np.ndarray
) -> dict[tuple[str, ...], list[int]]:
    """The rows of each image, subject, task and trial."""
    blank = [""] * len(sheet.lines)
    texts = (sheet.columns.get(name, blank) for name in ("image", "subject", "task", "trial"))
    groups, names = defaultdict(list), FileNames(images)
    for row, cells in enumerate(zip(*texts, strict=True)):
        if lost[row]:
            continue
        # `as_csv` puts an apostrophe before text that a spreadsheet would run.
        written, *others = (re.sub(r"^'(?=[=+\-@])", "", cell) for cell in cells)
        if not written or not others[0]:
            raise sheet.refusal(row, "the image or the subject is blank. Repeat it in every row.")
        groups[names.meant_by(written, sheet.place(row)), *others].append(row)
    return groups
