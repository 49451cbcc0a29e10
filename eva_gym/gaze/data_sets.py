"""Readers of OSIE and COCO-Search18."""

import os
from pathlib import Path

import numpy as np
import scipy

from eva_gym.gaze.own_recordings import pictures_under
from eva_gym.gaze.recordings import Frame, Recordings, Scanpath
from eva_gym.sources.faults import counted, some_of
from eva_gym.sources.files import checked_root
from eva_gym.sources.search18 import image_number, read_trials

Place = str | os.PathLike[str]
OSIE_FRAME = Frame(800, 600)  # the display's, whatever the size of the files
SEARCH_FRAMES = (Frame(1680, 1050), Frame(512, 320))


def read_osie(root: Place) -> Recordings:
    """Read OSIE, in which 15 people freely viewed 700 photographs (Xu et al., 2014)."""
    folder = checked_root(root, "OSIE's folder, with data/eye/fixations.mat and data/stimuli")
    folder = folder / "data" if (folder / "data").is_dir() else folder
    file, scanpaths = folder / "eye" / "fixations.mat", []
    try:
        for entry in scipy.io.loadmat(file, squeeze_me=True, struct_as_record=False)["fixations"]:
            for number, seen in enumerate(np.atleast_1d(entry.subjects), 1):
                pixels = np.column_stack([seen.fix_x, seen.fix_y]) - 0.5  # they count from 1
                fixations, durations = OSIE_FRAME.to_fixations(pixels), np.ravel(seen.fix_duration)
                scanpaths.append(Scanpath(entry.img, str(number), fixations, durations))
    except (
        OSError,
        scipy.io.matlab.MatReadError,
        ValueError,
        KeyError,
        AttributeError,
        TypeError,
    ) as error:
        raise ValueError(
            f"Could not read OSIE's fixations from {file} ({error}). Give the data set's folder."
        ) from error
    scanpaths = [path for path in scanpaths if len(path.fixations)]
    stimuli = {path.image: folder / "stimuli" / path.image for path in scanpaths}
    return Recordings(scanpaths, {**stimuli}, dict.fromkeys(stimuli, OSIE_FRAME))


def read_coco_search18(root: Place, fixations: Place | None = None) -> Recordings:
    """Read COCO-Search18, a data set of visual search (Chen et al., 2021).

    `fixations` is one JSON file. By default, all those in `root` are read.
    """
    folder = checked_root(root, "COCO-Search18's folder, with its images and JSON files")
    trials = read_trials(Path(fixations or folder))
    kept = [trial for trial in trials if trial.get("correct", 1) and trial["X"]]
    if any(len(trial["X"]) != len(trial.get("Y", ())) for trial in kept) or not kept:
        raise ValueError("The trials need X and Y of equal length. Use COCO-Search18's own files.")
    # Every trial starts at the centre of the display, which tells the two scales apart.
    start = np.median([(trial["X"][0], trial["Y"][0]) for trial in kept], axis=0)
    frame = next((f for f in SEARCH_FRAMES if np.abs(f.to_fixations(start)).max() < 0.2), None)
    if frame is None:
        raise ValueError(
            f"The trials start near {start.round().tolist()}, which is the centre of neither "
            "1680×1050 nor 512×320. Convert them to a CSV file, and give its frame."
        )
    scanpaths = [
        Scanpath(
            trial["name"],
            str(trial["subject"]),
            frame.to_fixations(np.column_stack([trial["X"], trial["Y"]])),
            np.array(trial["T"], float) if len(trial.get("T", ())) == len(trial["X"]) else None,
            trial["task"],
            forced=True,
        )
        for trial in kept
    ]
    numbered = (path for path in pictures_under(folder).values() if path.stem[-1].isdecimal())
    files, names = {image_number(p.name): p for p in numbered}, {path.image for path in scanpaths}
    if missing := sorted(name for name in names if image_number(name) not in files):
        raise FileNotFoundError(f"{folder} lacks {some_of(missing)}. Unpack the images there.")
    note = (
        f"Coordinates are in {frame.width}×{frame.height}. "
        f"Left out, as answered wrongly or empty: {counted(len(trials) - len(kept), 'trial')}."
    )
    stimuli = {name: files[image_number(name)] for name in names}
    frames = dict.fromkeys(names, frame)
    return Recordings(scanpaths, {**stimuli}, frames, letterboxed=True, notes=(note,))
