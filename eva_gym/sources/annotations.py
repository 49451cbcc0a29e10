"""A user's boxes, from a CSV file or from COCO JSON, in the pixels of each upright picture."""

import json
import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from eva_gym.basics.sheets import read_sheet
from eva_gym.sources.boxes import OTHER
from eva_gym.sources.names import FileNames

MAX_BOXES = 1000  # of one image
MAX_JSON_BYTES = 2**30
CORNERS = ("left", "top", "right", "bottom")
SPELLINGS = {
    "image": "file filename file_name path image_path image_name",
    "left": "x xmin x_min x1 bbox_x",
    "top": "y ymin y_min y1 bbox_y",
    "right": "xmax x_max x2",
    "bottom": "ymax y_max y2",
    "width": "w bbox_width",
    "height": "h bbox_height",
    "class": "label category class_name label_name",
}
ALIASES = {other: name for name, others in SPELLINGS.items() for other in others.split()}


class Annotation(NamedTuple):
    place: str  # the file and the line, for errors
    image: str
    corners: Sequence[float]  # left, top, right, bottom
    kind: str | None  # None if the file has no classes
    size: Sequence[float] | None = None  # the picture's (W, H), if the file states it


def read_boxes(
    path: Path, labels: Mapping[str, str], sizes: Mapping[str, Sequence[int]], classes: list[str]
) -> dict[str, np.ndarray]:
    """Each picture's boxes (K, 5). `labels` and `sizes` have its class and its (W, H)."""
    if not path.is_file():
        raise FileNotFoundError(f"{path} is no file. boxes must name a CSV or a COCO JSON file.")
    annotations = list(_coco(path) if path.suffix.lower() == ".json" else _csv(path))
    if not annotations:
        raise ValueError(f"{path} holds no box. Add some, or leave boxes out.")
    if max(max(each.corners) for each in annotations) < 2:
        raise ValueError(f"The boxes in {path} look like shares of a picture. Give them in pixels.")
    numbers = {_folded(name): n for n, name in enumerate(classes)}
    numbers |= {name: n for n, name in enumerate(classes)}
    names, found = FileNames(labels), defaultdict(list)
    for each in annotations:
        name = names.meant_by(each.image, each.place)
        check_box(each, sizes[name])
        kind = labels[name] if each.kind is None else each.kind
        found[name].append([*each.corners, numbers.get(kind, numbers.get(_folded(kind), OTHER))])
        if len(found[name]) > MAX_BOXES:
            raise ValueError(f"{each.place}: {name} has over {MAX_BOXES:,} boxes. Leave some out.")
    if all(box[-1] == OTHER for boxes in found.values() for box in boxes):
        raise ValueError(
            f"{annotations[0].place}: the class {annotations[0].kind!r} is not a class folder's "
            f"name, such as {classes[0]!r}, and nor is any other box's. Use those names. In a CSV "
            "file without a class column, each box has its picture's class."
        )
    return {name: np.array(found.get(name, []), float).reshape(-1, 5) for name in labels}


def check_box(box: Annotation, size: Sequence[int]) -> None:
    """`size` is the picture's (W, H)."""
    (left, top, right, bottom), (width, height) = box.corners, size
    described = f"{box.place}: the box from ({left:g}, {top:g}) to ({right:g}, {bottom:g})"
    if box.size is not None and list(box.size) != [width, height]:
        raise ValueError(
            f"{box.place}: {box.image} is {width}×{height} when upright, and is said to be "
            f"{box.size[0]:g}×{box.size[1]:g}. Scale or turn the boxes as the picture was."
        )
    if not (all(map(math.isfinite, box.corners)) and left < right and top < bottom):
        raise ValueError(f"{described} has no area. Give its top left corner first.")
    if right <= 0 or bottom <= 0 or left >= width or top >= height:
        raise ValueError(
            f"{described} lies wholly outside {box.image}, which is {width}×{height}. Give it in "
            "the pixels of the upright picture, from the top left."
        )


def _csv(path: Path) -> Iterator[Annotation]:
    optional = ("right", "bottom", "width", "height", "class")
    sheet = read_sheet(path, ("image", "left", "top"), optional, ALIASES)
    by_corners = {"right", "bottom"} <= sheet.columns.keys()  # a width is then the picture's
    if not (by_corners or {"width", "height"} <= sheet.columns.keys()):
        raise ValueError(f"{path} needs the columns right and bottom, or width and height.")
    names = CORNERS if by_corners else ("left", "top", "width", "height")
    values = np.column_stack([sheet.numbers(name) for name in names])
    values[:, 2:] += 0 if by_corners else values[:, :2]
    kinds = sheet.columns.get("class")
    for row, (image, corners) in enumerate(zip(sheet.columns["image"], values, strict=True)):
        if np.isnan(corners).all():
            continue  # a picture that is listed as having no object
        if np.isnan(corners).any() or not image or (kinds and not kinds[row]):
            raise sheet.refusal(row, "a cell of this box is blank. Fill it in, or delete the row.")
        yield Annotation(sheet.place(row), image, corners.tolist(), kinds[row] if kinds else None)


def _coco(path: Path) -> Iterable[Annotation]:
    if path.stat().st_size > MAX_JSON_BYTES:
        raise ValueError(f"{path} has over {MAX_JSON_BYTES >> 20} MB. Leave out its outlines.")
    try:
        content = read_coco(path)
        images = {each["id"]: each for each in content["images"]}
        kinds = {each["id"]: str(each["name"]) for each in content.get("categories", ())}
        entries = list(content["annotations"])
    except json.JSONDecodeError as error:
        raise ValueError(f"{path}, line {error.lineno}: {error.msg}. Mend the JSON.") from error
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(
            f"{path} is not COCO JSON ({error!r}). It needs lists of images and of annotations."
        ) from error
    for number, entry in enumerate(entries, 1):
        place = f"{path}, annotation {number}"
        try:
            (left, top, width, height), image = map(float, entry["bbox"]), images[entry["image_id"]]
            kind = kinds[entry["category_id"]] if kinds else None
            size = (float(image["width"]), float(image["height"])) if image.get("width") else None
            corners = left, top, left + width, top + height
            yield Annotation(place, str(image["file_name"]), corners, kind, size)
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(
                f"{place} is malformed ({error!r}). It needs a bbox [x, y, width, height], and an "
                "image_id and a category_id that the file lists."
            ) from error


def read_coco(path: Path) -> Any:
    def without_outline(entry: dict[str, Any]) -> dict[str, Any]:
        entry.pop("segmentation", None)  # most of the file: kept, they would take gigabytes
        return entry

    return json.loads(path.read_bytes(), object_hook=without_outline)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()
