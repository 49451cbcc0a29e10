"""A CSV file with a row for each box."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from eva_gym.basics.sheets import BLANKS, Sheet, Table, read_sheet
from eva_gym.sources.annotations.annotated import FLAT, Annotated, Box
from eva_gym.sources.faults import Faults
from eva_gym.sources.picture_tables import PictureTable

CORNERS, EXTENT = ("left", "top", "right", "bottom"), ("left", "top", "width", "height")
OPTIONAL = ("right", "bottom", "width", "height", "class", "image_width", "image_height")
SPELLINGS = {
    "image": "file filename file_name path image_path image_name image_id",
    "left": "x xmin x_min x1 bbox_x",
    "top": "y ymin y_min y1 bbox_y",
    "right": "xmax x_max x2",
    "bottom": "ymax y_max y2",
    "width": "w bbox_width",
    "height": "h bbox_height",
    "class": "label category class_name label_name",
    "image_width": "original_width img_width",
    "image_height": "original_height img_height",
}
ALIASES = {other: name for name, others in SPELLINGS.items() for other in others.split()}


def holds_boxes(table: Table) -> bool:
    """Return whether a table has columns for a box and for its class."""
    named = {name for name in SPELLINGS if table.columns_named(name, ALIASES)}
    return "class" in named and ({*CORNERS} <= named or {*EXTENT} <= named)


def read_found_table(table: PictureTable, faults: Faults) -> list[tuple[str, Annotated]]:
    sheet = table.sheet(table.table.places(("left", "top", *OPTIONAL), ALIASES))
    return _pictures(sheet, lambda row: table.split_of(sheet, row), faults)


def read_table(path: Path, faults: Faults) -> list[tuple[str, Annotated]]:
    """Return each picture's name, as the file writes it, with its boxes."""
    sheet = read_sheet(path, ("image", "left", "top"), OPTIONAL, ALIASES)
    return _pictures(sheet, lambda _: None, faults)


def corners_in(sheet: Sheet) -> np.ndarray:
    """Return each row's box (left, top, right, bottom), with NaN for blanks."""
    by_corners = {*CORNERS} <= sheet.columns.keys()
    if not (by_corners or {*EXTENT} <= sheet.columns.keys()):
        raise ValueError(f"{sheet.path} needs the columns right and bottom, or width and height.")
    values = np.column_stack([sheet.numbers(name) for name in (CORNERS if by_corners else EXTENT)])
    values[:, 2:] += 0 if by_corners else values[:, :2]
    return values


def _pictures(
    sheet: Sheet, split_of: Callable[[int], str | None], faults: Faults
) -> list[tuple[str, Annotated]]:
    values = corners_in(sheet)
    sizes, kinds, found = _stated_sizes(sheet, values), sheet.columns.get("class"), {}
    for row, (image, corners) in enumerate(zip(sheet.columns["image"], values, strict=True)):
        blank, place = np.isnan(corners), sheet.place(row)
        if blank.all() and not image:
            continue
        if not blank.all() and (blank.any() or not image or (kinds and not kinds[row])):
            faults.add("syntax", f"{place}: a cell of this box is blank. Fill it in, or delete it.")
            continue
        if image not in found:
            found[image] = Annotated(place, size=sizes[row], split=split_of(row))
        kind = kinds[row] if kinds else None
        if not blank.all():
            found[image].boxes.append(Box(place, corners.tolist(), kind))
        elif kind and kind.lower() not in BLANKS:
            found[image].boxes.append(Box(place, FLAT, kind, is_object=False))
    return list(found.items())


def _stated_sizes(sheet: Sheet, corners: np.ndarray) -> list[list[float]]:
    """Return each row's picture size (W, H), or zeros if the table does not state it.

    A column called `width` could be the box's or the picture's, so it is compared with the box.
    """
    for names in (("image_width", "image_height"), ("width", "height")):
        if {*names} <= sheet.columns.keys():
            sizes = np.nan_to_num(np.column_stack([sheet.numbers(name) for name in names]))
            differs = np.abs(sizes - (corners[:, 2:] - corners[:, :2])) > 1.5
            if names[0] == "image_width" or differs.any():
                return sizes.tolist()
    return [[0, 0]] * len(corners)
