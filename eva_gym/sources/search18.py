"""The trials of COCO-Search18 (Chen et al., 2021), which name its images and hold its gaze."""

import json
import re
from pathlib import Path
from typing import Any


def read_trials(place: Path) -> list[dict[str, Any]]:
    """Read the trials of one JSON file, or of all in a folder. Duplicates count once."""
    place = place.expanduser()
    paths = sorted(place.glob("[!.]*.json")) if place.is_dir() else [place]
    if not paths or not paths[0].is_file():
        raise FileNotFoundError(f"{place} has none of COCO-Search18's JSON files of fixations.")
    trials = {}
    for path in paths:
        try:
            for trial in json.loads(path.read_bytes()):
                image_number(trial["name"])
                trials[trial["name"], trial["task"], trial["subject"], tuple(trial["X"])] = trial
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(
                f"{path} is not a list of COCO-Search18 trials with name, task, subject, X and Y "
                f"({error!r}). Name the right file, or a folder of only such files."
            ) from error
    return list(trials.values())


def image_number(name: str) -> int:
    """Return an image's COCO id, which ends its file name in every edition."""
    return int(re.split(r"\D", Path(name).stem)[-1])
