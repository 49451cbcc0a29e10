"""A user's own recordings: a folder of pictures, and tables of gaze."""

import os
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path

from eva_gym.gaze.csv_format import checked
from eva_gym.gaze.options import Options, Rows
from eva_gym.gaze.reading import Reading, read_gaze
from eva_gym.gaze.recordings import Frame, Origin, Recordings, names_of
from eva_gym.sources.files import checked_root
from eva_gym.sources.listing import is_litter
from eva_gym.sources.pictures import PICTURE_SUFFIXES, upright_size

Place = str | os.PathLike[str]
SEE_IT = "`eva-gym inspect --root DIR --fixations FILE --out FILE.png` shows what was understood."


def read_own(
    root: Place,
    fixations: Place,
    frame: tuple[float, float] | None = None,
    origin: Origin = "top",
    *,
    screen: tuple[float, float] | None = None,
    fitted: bool = False,
    columns: Mapping[str, str] | None = None,
    rows: Rows = None,
    rate: float | None = None,
    dispersion: float | None = None,
    least_duration: float | None = None,
    check_placement: bool = True,
    leave_out: Collection[str] = (),
) -> Recordings:
    """Read your own recordings: the pictures under `root`, and the gaze on them.

    Args:
        root: the folder of the pictures that people saw.
        fixations: a table of gaze, or a folder with one table per person.
        frame: the width and height at which the pictures were shown; by default each one's own.
        origin: where the coordinates start: the `"top"` or `"bottom"` left, or the `"centre"`.
        screen: the size of the screen, if the coordinates are the screen's. Pictures are assumed
            to be centred on it, unless the table has columns for their position.
        fitted: whether each picture was scaled to fit the screen.
        columns: a map from our column names to the file's, as in `{"x": "gaze_x"}`.
        rows: whether rows are `"fixations"`, or raw `"samples"` in which to detect fixations.
        rate: the sampling rate in Hz, for a table that has no column of times.
        dispersion: the largest spread of a fixation's samples (width plus height), in pixels.
        least_duration: the shortest fixation in milliseconds; by default 100.
        check_placement: whether to refuse gaze that lies to one side of its pictures.
        leave_out: the subjects to exclude, for example after a failed calibration.
    """
    options = Options(
        frame=frame,
        origin=origin,
        screen=screen,
        fitted=fitted,
        columns=columns or {},
        rows=rows,
        rate=rate,
        dispersion=dispersion,
        least_duration=least_duration,
        check_placement=check_placement,
        leave_out=leave_out,
    )
    files, path = stimuli_in(root), Path(fixations).expanduser()
    try:
        reading = reading_of(files, path, options)
        scanpaths = checked(reading, path)
    except ValueError as error:
        raise ValueError(f"{error} {SEE_IT}") from error
    seen = dict.fromkeys(path.image for path in scanpaths)
    frames = {image: Frame(*upright_size(files[image])) for image in seen}
    # As in EvaImageFolder-v0, a picture's subfolder is its class.
    labels = {image: files[image].parent.name for image in seen if "/" in image} | reading.labels
    return Recordings(scanpaths, {**files}, frames, labels, notes=tuple(reading.notes))


def reading_of(files: Mapping[str, Path], fixations: Path, options: Options) -> Reading:
    """Read the gaze on the pictures in `files`, without raising an error for its faults."""

    @cache
    def frame_of(image: str) -> Frame:
        shown = None if options.in_shares else options.frame
        width, height = shown or upright_size(files[image])
        return Frame(width, height, options.origin)

    return read_gaze(fixations, names_of(files), frame_of, options)


def stimuli_in(root: Place) -> dict[str, Path]:
    folder = checked_root(root, "the folder of the images that people saw")
    if not (files := pictures_under(folder)):
        raise ValueError(f"{folder} holds no picture. Give --root the pictures that people saw.")
    return files


def pictures_under(folder: Path) -> dict[str, Path]:
    """Return the pictures under a folder, keyed by their relative paths."""
    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in PICTURE_SUFFIXES)
    names = (path.relative_to(folder) for path in paths)
    return {name.as_posix(): folder / name for name in names if not any(map(is_litter, name.parts))}
