"""Formats with one file per picture: Pascal VOC, LabelMe and YOLO. globox parses each box."""

import json
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from globox import BoundingBox
from globox.errors import ParsingError

from eva_gym.basics.sheets import read_text
from eva_gym.sources.annotations.annotated import FLAT, Annotated, Box
from eva_gym.sources.annotations.yolo_names import YoloNames

UNIT = (1, 1)  # YOLO's coordinates are fractions of the picture.
MAX_SHARE = 1.5


def read_voc(path: Path) -> Annotated | None:
    """Read a Pascal VOC file. Return None if it is another kind of XML."""
    try:
        top = ElementTree.parse(path).getroot()
        if top.tag != "annotation":
            return None
        size = [float(top.findtext(f"size/{side}") or 0) for side in ("width", "height")]
        boxes = [
            _box(f"{path}, object {number}", node.findtext("name", ""), BoundingBox.from_xml, node)
            for number, node in enumerate(top.iterfind("object"), 1)
        ]
    except (ElementTree.ParseError, ParsingError, ValueError) as error:
        raise ValueError(
            f"{path} is not Pascal VOC's XML ({error}). Each object needs a name, and a bndbox "
            "with xmin, ymin, xmax and ymax."
        ) from error
    return Annotated(str(path), boxes, size)


def read_labelme(path: Path) -> Annotated | None:
    """Read a LabelMe file. Return None if it is another kind of JSON."""
    try:
        content = json.loads(path.read_bytes())
        if not isinstance(content, dict) or "shapes" not in content:
            return None
        size = [float(content.get(side) or 0) for side in ("imageWidth", "imageHeight")]
        boxes = [
            _box(
                f"{path}, shape {number}", each["label"], BoundingBox.from_labelme, _outlined(each)
            )
            for number, each in enumerate(content["shapes"], 1)
            if each.get("shape_type") not in ("point", "points")
        ]
    except (ParsingError, ValueError, KeyError, TypeError) as error:
        raise ValueError(
            f"{path} is not LabelMe's JSON ({error!r}). Each shape needs a label and its points."
        ) from error
    return Annotated(str(path), boxes, size)


def read_yolo(path: Path, names: YoloNames) -> Annotated:
    """Read a YOLO file. Each line has a class, and then a box or a polygon.

    A confidence or keypoints after a box are ignored.
    """
    boxes = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        place, cells = f"{path}, line {number}", line.split()
        if not cells:
            continue
        is_box = len(cells) <= 6 or names.has_key_points
        parse = BoundingBox.from_yolo_v5 if is_box else BoundingBox.from_yolo_seg
        try:
            text = " ".join(cells[:5] if is_box else cells)
            box = _box(place, cells[0], parse, text, image_size=UNIT)
        except (ParsingError, ValueError) as error:
            raise ValueError(
                f"{place}: {line[:60]!r} is not YOLO's CLASS X Y WIDTH HEIGHT, nor a class and a "
                "polygon. Correct that line."
            ) from error
        if max(box.corners) > MAX_SHARE:
            raise ValueError(
                f"{place}: YOLO's numbers run from 0 to 1. Divide by the picture's size."
            )
        boxes.append(box._replace(kind=names.name_of(cells[0], place)))
    return Annotated(str(path), boxes, in_shares=True)


def _box(place: str, kind: str, parse: Callable[..., BoundingBox], *what: Any, **how: Any) -> Box:
    try:
        return Box(place, parse(*what, **how).ltrb, str(kind).strip())
    except AssertionError:  # globox raises this for corners in the wrong order.
        return Box(place, FLAT, str(kind).strip())


def _outlined(shape: Mapping[str, Any]) -> Mapping[str, Any]:
    """Convert a LabelMe circle, stored as its centre and one point, to its box's corners."""
    if shape.get("shape_type") != "circle":
        return shape
    (x, y), radius = shape["points"][0], math.dist(*shape["points"])
    return {**shape, "points": [(x - radius, y - radius), (x + radius, y + radius)]}
