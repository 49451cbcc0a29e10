"""Read and write scanpaths as CSV, with one row per fixation, in order."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from eva_gym.basics.tables import as_csv
from eva_gym.basics.writing import write_new
from eva_gym.gaze.options import Options, Rows
from eva_gym.gaze.reading import Reading, read_gaze
from eva_gym.gaze.recordings import Frame, Recordings, Scanpath, names_of
from eva_gym.sources.names import FileNames


def read_csv(
    path: str | os.PathLike[str],
    images: Collection[str],
    frame_of: Callable[[str], Frame],
    *,
    columns: Mapping[str, str] | None = None,
    screen: tuple[float, float] | None = None,
    rows: Rows = None,
) -> tuple[list[Scanpath], tuple[str, ...]]:
    """Read the scanpaths on the named `images`. Return them with notes on what was left out.

    `path` is a file, or a folder with one file per person. `frame_of` returns an image's frame;
    columns `width` and `height` in the file override its size. The other arguments are those of
    `read_own`.
    """
    path = Path(path).expanduser()
    options = Options(screen=screen, columns=columns or {}, rows=rows, check_placement=False)
    reading = read_gaze(path, FileNames(images), frame_of, options)
    return checked(reading, path), tuple(reading.notes)


def read_model(
    path: str | os.PathLike[str], people: Recordings
) -> tuple[list[Scanpath], tuple[str, ...]]:
    """Read a model's scanpaths on the pictures that `people` saw. Return them with notes.

    Coordinates start at the top left, regardless of how the human data was read. They run up to the
    file's `width` and `height` columns. Without those, they run up to the picture's own size, or to
    a published data set's frame.
    """
    path, seen = Path(path).expanduser(), set(people.images)
    frame_of, options = cache(people.frame_of), Options(rows="fixations")
    reading = read_gaze(path, names_of(people.stimuli), frame_of, options, model=True)
    notes = tuple(f"{path.name}: {note}" for note in reading.notes)
    return [each for each in checked(reading, path) if each.image in seen], notes


def checked(reading: Reading, path: Path) -> list[Scanpath]:
    if reading.faults:
        raise ValueError(f"{path}: {' '.join(reading.faults)}")
    return reading.scanpaths


def write_csv(
    path: str | os.PathLike[str], scanpaths: Iterable[Scanpath], frames: Mapping[str, Frame]
) -> None:
    """Write scanpaths to a new CSV file, in each image's frame. Refuse to replace a file."""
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
