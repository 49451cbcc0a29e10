"""Lists of search trials: ViSioNS's `trials_properties.json` (Travi et al., 2022), or CSV files."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from eva_gym.basics.checks import amount
from eva_gym.basics.sheets import MAX_BYTES, read_sheet, read_text
from eva_gym.sources import listing
from eva_gym.sources.annotations.table import ALIASES, CORNERS, EXTENT, corners_in
from eva_gym.sources.download import Place
from eva_gym.sources.faults import Faults
from eva_gym.sources.names import FileNames, has_picture_suffix
from eva_gym.sources.pictures import Box, upright_size

VISIONS, VISIONS_INFO, OWN_LIST = "trials_properties.json", "dataset_info.json", "trials.csv"
MARGIN = 1 / 64  # a fraction of a picture's longer side; it gives ViSioNS's 16 pixels in Interiors
STARTS = ("start_x", "start_y")
Point = tuple[float, float]


@dataclass(frozen=True)
class Trial:
    """A search trial. Paths are relative to the root, and lengths are in the picture's pixels."""

    image: str
    size: tuple[int, int]  # the picture's width and height
    target: str | None  # the target's file, or None to cut it from the box
    box: Box
    start: Point
    margin: float  # The eye is on the target if it is at most this far from the box each way.

    @property
    def reach(self) -> np.ndarray:
        """The box with its margin, as (4,)."""
        return np.add(self.box, self.margin * np.array([-1, -1, 1, 1]))


@dataclass(frozen=True)
class _Written:
    """A trial as it is written in its file, before any checks."""

    place: str
    image: str
    target: str
    box: list[float]
    start: list[float]  # NaN if none is given
    frame: list[float]  # the width and height in which those are measured, or NaN for the file's


def find_list(root: Path, written: Place) -> Path | None:
    """Return the list that the user named, or the one that lies in the root, if there is one."""
    if written is not None:
        return listing.found_from(root, written)
    found = [path for path in sorted(root.iterdir()) if path.name.lower() in (VISIONS, OWN_LIST)]
    if len(found) > 1:
        raise ValueError(f"{root} has both {VISIONS} and {OWN_LIST}. Name one with --trials.")
    return found[0] if found else None


def usual_margin(size: tuple[int, int], given: float | None) -> float:
    return MARGIN * max(size) if given is None else amount("margin", given)


def picture_names(root: Path) -> list[str]:
    return sorted(filter(has_picture_suffix, listing.files(root, root)))


def read_trials(root: Path, path: Path, margin: float | None = None) -> dict[str, Trial]:
    """Return each trial by its place in the list. One error names all the trials that are wrong."""
    if not path.is_file():
        raise FileNotFoundError(f"{path} is not a file. Give --trials a CSV file, or {VISIONS}.")
    is_visions = path.suffix.lower() == ".json"
    info = visions_info(path.parent) if is_visions else {}
    if margin is None and "receptive_size" in info:
        margin = float(np.max(info["receptive_size"])) / 2
    names, faults, trials = FileNames(picture_names(root), root), Faults(), {}
    for written in _of_visions(path, info) if is_visions else _of_table(path):
        with faults.caught("trial"):
            trials[written.place] = _checked(written, root, names, margin)
    faults.check(root)
    if not trials:
        raise ValueError(f"{path} lists no trial. Add one.")
    return trials


def read_json(path: Path, kind: type) -> Any:
    """Return the content of one of ViSioNS's files, which has to be a `list` or a `dict`."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} has more than {MAX_BYTES >> 20} MB. Split it.")
    try:
        content = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise ValueError(f"{path} is not valid JSON ({error}). Restore it.") from error
    if not isinstance(content, kind):
        raise ValueError(f"{path} is not in ViSioNS's format, which has a {kind.__name__} here.")
    return content


def visions_info(folder: Path) -> dict[str, Any]:
    return read_json(folder / VISIONS_INFO, dict) if (folder / VISIONS_INFO).is_file() else {}


def _of_visions(path: Path, info: dict[str, Any]) -> Iterator[_Written]:
    for number, entry in enumerate(read_json(path, list), 1):
        place = f"{path}, trial {number}"
        try:
            left, top = float(entry["target_matched_column"]), float(entry["target_matched_row"])
            box = [left, top, left + entry["target_width"], top + entry["target_height"]]
            start = [float(entry[f"initial_fixation_{axis}"]) for axis in ("column", "row")]
            frame = [float(entry.get(f"image_{side}", math.nan)) for side in ("width", "height")]
            image = info.get("images_dir", "").rstrip("/") + "/" + entry["image"]
            target = entry["target"] and f"{info.get('targets_dir', '')}/{entry['target']}"
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else "a value is no number"
            raise ValueError(
                f"{place} is not in ViSioNS's format: {cause}. Correct that trial."
            ) from error
        image, target = (name.replace("//", "/").lstrip("/") for name in (image, target or ""))
        yield _Written(place, image, target, box, start, frame)


def _of_table(path: Path) -> Iterator[_Written]:
    optional = ("target", *CORNERS[2:], *EXTENT[2:], *STARTS)
    sheet = read_sheet(path, ("image", "left", "top"), optional, ALIASES)
    boxes, count = corners_in(sheet), len(sheet.lines)
    blank = np.full(count, np.nan)
    starts = np.column_stack([sheet.numbers(x) if x in sheet.columns else blank for x in STARTS])
    targets = sheet.columns.get("target", [""] * count)
    for row, image in enumerate(sheet.columns["image"]):
        numbers = boxes[row].tolist(), starts[row].tolist(), [math.nan] * 2
        yield _Written(sheet.place(row), image, targets[row], *numbers)


def _checked(written: _Written, root: Path, names: FileNames, margin: float | None) -> Trial:
    place, image = written.place, names.meant_by(written.image, written.place)
    target = names.meant_by(written.target, f"{place}, target") if written.target else None
    try:
        size = upright_size(root / image)
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from error
    zoom = np.nan_to_num(np.divide(size, np.clip(written.frame, 1, None)), nan=1)
    box, start = np.tile(zoom, 2) * written.box, zoom * written.start
    start = np.divide(size, 2) if np.isnan(start).all() else start
    if np.isnan([*box, *start]).any():
        raise ValueError(f"{place}: a number of the box or of the start is blank. Fill it in.")
    picture = f"{image}, which has {size[0]}×{size[1]} pixels. Measure it from the top left corner."
    if not (box[2:] - box[:2] >= 1).all():
        raise ValueError(
            f"{place}: the box {_listed(box)} on {image} holds no pixel. Give its left, top, right "
            "and bottom in pixels."
        )
    # Some tools count from 1, so a box may be out by a pixel.
    if (box[:2] < -1).any() or (box[2:] > np.add(size, 1)).any():
        raise ValueError(f"{place}: the box {_listed(box)} lies outside {picture}")
    if (start < 0).any() or (start > size).any():
        raise ValueError(f"{place}: the start {_listed(start)} lies outside {picture}")
    left, top, right, bottom = box.clip(0, np.tile(size, 2)).tolist()
    x, y = start.tolist()
    return Trial(
        image, size, target, (left, top, right, bottom), (x, y), usual_margin(size, margin)
    )


def _listed(numbers: np.ndarray) -> str:
    return f"({', '.join(f'{number:g}' for number in numbers)})"
