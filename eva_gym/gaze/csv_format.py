"""Scanpaths as CSV: a row for each fixation, in the order in which they were made."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from eva_gym.basics.checks import one_of
from eva_gym.basics.sheets import BLANKS
from eva_gym.basics.tables import as_csv
from eva_gym.basics.writing import write_new
from eva_gym.gaze import plausibility, samples
from eva_gym.gaze.recordings import Frame, Scanpath, check_frame
from eva_gym.gaze.trackers import Export
from eva_gym.sources.listing import is_litter
from eva_gym.sources.names import FileNames

Rows = Literal["fixations", "samples"] | None
SUFFIXES = (".csv", ".tsv", ".txt", ".xls")
PLACING = ("order", "left", "top", "width", "height")
MOST_NAMED = 30  # of the columns that were not used


def read_csv(
    path: str | os.PathLike[str],
    images: Collection[str],
    frame_of: Callable[[str], Frame],
    *,
    columns: Mapping[str, str] | None = None,
    screen: tuple[float, float] | None = None,
    rows: Rows = None,
) -> tuple[list[Scanpath], tuple[str, ...]]:
    """The scanpaths on the named `images`, and notes on what was left out.

    `frame_of` gives an image's frame. The file's own width and height replace its size. `path`
    may be a folder with a file for each person. The other arguments are those of `read_own`.
    """
    path, names = Path(path).expanduser(), FileNames(images)
    one_of("rows", rows, (None, "fixations", "samples"))
    display = Frame(*screen) if screen else None
    scanpaths, notes, numbered = list[Scanpath](), list[str](), True
    for file in _files(path):
        export = Export(file, names, columns or {}, own_subject=file != path)
        scanpaths += _scanpaths(export, names, frame_of, display, notes)
        if unused := export.unused:
            more = f" and {len(unused) - MOST_NAMED} more" if len(unused) > MOST_NAMED else ""
            notes.append(f"Columns that were not used: {', '.join(unused[:MOST_NAMED])}{more}.")
        numbered &= bool(export.tracker) or "order" in export.sheet.columns
    if rows == "samples":
        scanpaths = [joined for each in scanpaths if len((joined := _joined(each)).fixations)]
    check_frame(scanpaths, str(path))
    if rows is None and not numbered:
        plausibility.check_are_fixations(scanpaths, path)
    return scanpaths, tuple(dict.fromkeys(notes))


def write_csv(
    path: str | os.PathLike[str], scanpaths: Iterable[Scanpath], frames: Mapping[str, Frame]
) -> None:
    """Write a new file, in each image's frame. An existing one is never replaced."""
    write_new(Path(path), to_csv(scanpaths, frames).encode())


def to_csv(scanpaths: Iterable[Scanpath], frames: Mapping[str, Frame]) -> str:
    numbered = enumerate(scanpaths, 1)
    return as_csv([row for n, path in numbered for row in rows_of(path, frames[path.image], n)])


def rows_of(path: Scanpath, frame: Frame, trial: int) -> list[dict[str, Any]]:
    durations = [None] * len(path.fixations) if path.durations is None else path.durations.tolist()
    points = frame.from_fixations(path.fixations).round(4).tolist()
    rest = {"task": path.task, "trial": trial, "width": frame.width, "height": frame.height}
    return [
        {"image": path.image, "subject": path.subject, "x": x, "y": y, "duration": duration}
        | {"order": order, **rest, "forced_start": int(path.forced and order == 1)}
        for order, ((x, y), duration) in enumerate(zip(points, durations, strict=True), 1)
    ]


def _files(path: Path) -> list[Path]:
    """Of Gazepoint's folder, only the fixations: the samples stand beside them."""
    if not path.is_dir():
        return [path]
    files = [p for p in sorted(path.iterdir()) if p.suffix.lower() in SUFFIXES]
    files = [file for file in files if not is_litter(file.name)]
    if not files:
        raise ValueError(f"{path} is a folder, and holds no CSV file. Name the file of fixations.")
    return [file for file in files if file.stem.endswith("_fixations")] or files


def _scanpaths(
    export: Export,
    names: FileNames,
    frame_of: Callable[[str], Frame],
    screen: Frame | None,
    notes: list[str],
) -> list[Scanpath]:
    sheet = export.sheet
    for name in ("subject", "task", "trial", "group"):
        sheet.check_spelling(name)
    numeric = ("x", "y", "duration", "forced_start", *PLACING)
    values = {k: sheet.numbers(k) for k in numeric if k in sheet.columns}
    points = np.column_stack([values["x"], values["y"]])
    kept = _kept(export, names, ~np.isnan(points).all(axis=1), notes)
    sized = "width" in values and "height" in values
    may_be_blank = {"duration", "forced_start", *(() if sized else ("width", "height"))}
    for name in sorted(values.keys() - may_be_blank):
        for row in np.flatnonzero(np.isnan(values[name]) & kept)[:1]:
            raise sheet.refusal(row, f"{name} is blank. Fill it in, or delete the row.")
    if "left" in values:
        points, screen = points - np.column_stack([values["left"], values["top"]]), None
    elif export.on_picture:
        screen = None
    elif export.in_shares and screen:
        points = points * (screen.width, screen.height)
    elif export.in_shares:
        notes.append("The pictures are taken to have filled the screen. If not, give --screen.")

    scanpaths, answers = list[Scanpath](), _answers(export, notes)
    for (image, subject, task, group, *_), rows in _grouped(export, names, kept).items():
        if "order" in values:
            rows.sort(key=values["order"].__getitem__)
        frame = frame_of(image)
        if sized:
            frame = replace(frame, width=values["width"][rows[0]], height=values["height"][rows[0]])
        elif export.in_shares and not screen:
            frame = replace(frame, width=1, height=1)
        elif not scanpaths and frame.width > 2:
            plausibility.check_are_pixels(points[kept], sheet.path)
        fixations = frame.to_fixations(points[rows] - _margins(frame, screen, image))
        durations = values["duration"][rows] if "duration" in values else None
        trial: dict[str, Any] = {"group": group}
        trial["forced"] = "forced_start" in values and bool(values["forced_start"][rows[0]] == 1)
        trial["shown"] = (frame.width, frame.height) if sized and frame.width > 2 else None
        for name, cells in answers.items():
            if len(given := {cells[row] for row in rows} - {None}) > 1:
                notes.append(f"Where one scanpath's rows differ in their {name}, it is left out.")
            elif given:
                trial[name] = given.pop()
        scanpaths.append(Scanpath(image, subject, fixations, durations, task, **trial))
    return scanpaths


def _answers(export: Export, notes: list[str]) -> dict[str, list[Any]]:
    """Each row's response and time, or None. No fault in them keeps the gaze from being read."""
    sheet, found = export.sheet, dict[str, list[Any]]()
    if "response" in sheet.columns:
        missing = set(BLANKS) - {"none"}  # which is a class of the road scenes
        found["response"] = [None if x.lower() in missing else x for x in sheet.columns["response"]]
    if "rt" in sheet.columns:
        try:
            found["time"] = [time if time > 0 else None for time in sheet.numbers("rt").tolist()]
        except ValueError as error:
            notes.append(f"Reaction times are left out. {error}")
    return found


def _kept(export: Export, names: FileNames, placed: np.ndarray, notes: list[str]) -> np.ndarray:
    """The rows of fixations. A tracker also writes saccades, and the gaze between pictures."""
    columns, file = export.sheet.columns, export.sheet.path.name
    meant = np.ones(len(placed), bool)
    if "kind" in columns:
        meant &= np.char.lower(np.array(columns["kind"], str)) == "fixation"
    if "valid" in columns:
        meant &= export.sheet.numbers("valid") == 1
    if export.tracker:
        others = {cell for cell in set(columns["image"]) if not names.candidates(cell)}
        meant &= np.array([cell not in others for cell in columns["image"]], bool)
        if others := others - {"", "."}:
            shown = ", ".join(sorted(others)[:5])
            if not meant.any():
                raise ValueError(f"{file} names none of the pictures in --root, only {shown}.")
            notes.append(f"Left out, as not among the pictures: {len(others)} stimuli ({shown}).")
    if lost := (meant & ~placed).sum():  # blinks
        notes.append(f"Left out of {file}, with no position: {lost} rows.")
    return meant & placed


def _grouped(export: Export, names: FileNames, kept: np.ndarray) -> dict[tuple, list[int]]:
    """By image, subject, task, group and trial. Of a fixation's rows, the last counts."""
    sheet, blank = export.sheet, [""] * len(kept)
    texts = (
        sheet.columns.get(name, blank) for name in ("image", "subject", "task", "group", "trial")
    )
    events = sheet.columns.get("event", range(len(kept)))
    groups: dict[tuple, dict[object, int]] = defaultdict(dict)
    showing, previous = 0, None
    for row, cells in enumerate(zip(*texts, strict=True)):
        # A tracker of samples numbers no trials, so a picture that comes back starts a new one.
        if "event" in sheet.columns and cells[0] and cells != previous:
            showing, previous = showing + 1, cells
        if not kept[row]:
            continue
        # `as_csv` puts an apostrophe before text that a spreadsheet would run.
        written, *others = (re.sub(r"^'(?=[=+\-@])", "", cell) for cell in cells)
        if not written or not others[0]:
            raise sheet.refusal(row, "the image or the subject is blank. Repeat it in every row.")
        if "group" in sheet.columns and not others[2]:
            raise sheet.refusal(row, "the group is blank. Repeat it in every row.")
        groups[names.meant_by(written, sheet.place(row)), *others, showing][events[row]] = row
    return {key: list(rows.values()) for key, rows in groups.items()}


def _margins(frame: Frame, screen: Frame | None, image: str) -> np.ndarray:
    """Beside a picture in the middle of the screen."""
    if screen is None:
        return np.zeros(2)
    margins = np.subtract((screen.width, screen.height), (frame.width, frame.height)) / 2
    if margins.min() < 0:
        raise ValueError(
            f"{image} is {frame.width:g}×{frame.height:g}, which is larger than the screen. Give "
            "the size at which it was shown with --frame W H."
        )
    return margins


def _joined(path: Scanpath) -> Scanpath:
    fixations = samples.fixations_of(path.fixations, 2 * samples.RADIUS / samples.SIDE)
    return replace(path, fixations=fixations, durations=None)
