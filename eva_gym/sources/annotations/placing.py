"""Convert boxes from their file's size and units to the pixels of each upright picture."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from eva_gym.sources.annotations.annotated import FLAT, Annotated, Annotations, Box
from eva_gym.sources.faults import Faults, counted, some_of
from eva_gym.sources.pictures import (
    SIDEWAYS,
    Header,
    UnreadablePicture,
    pillow_kept_quiet,
    read_header,
)

MAX_BOXES = 1000  # of one image
FEW = 0.1  # Up to this fraction of the boxes may be degenerate. They are left out.
FULL = {"shares": 1, "percent": 100}  # the picture's width and height, in those units
SLACK = 1.05  # the factor by which a box may exceed the size that its file states
Placed = dict[str, list[Box]]


def placed(
    root: Path, annotations: Annotations, units: str | None, faults: Faults
) -> tuple[Placed, str]:
    """Return each picture's boxes, and a note. A degenerate box keeps its class, with no area."""
    headers = {}
    with pillow_kept_quiet():
        for name in (name for name, each in annotations.items() if each.boxes):
            try:
                headers[name] = read_header(root / name)
            except UnreadablePicture as error:
                faults.add("unreadable", f"{name} is unreadable: {error.cause}")
    unsaid = {name: annotations[name] for name in headers if not annotations[name].in_shares}
    usual = units or _evident_units(unsaid, headers, faults)
    found: Placed = {name: [] for name in annotations}
    degenerate = {}
    for name, header in headers.items():
        annotated = annotations[name]
        if len(annotated.boxes) > MAX_BOXES:
            faults.add(
                "many",
                f"{annotated.place}: {name} has over {MAX_BOXES:,} boxes. Cut it into smaller "
                "pictures.",
            )
        corners = np.array([box.corners for box in annotated.boxes], float)
        own_units = "shares" if annotated.in_shares else usual
        with faults.caught("sizes"):
            corners = _in_pixels(name, annotated, corners, own_units, header)
        for box, own in zip(annotated.boxes, corners.tolist(), strict=True):
            if (fault := fault_of(box._replace(corners=own), name, header.size)) and box.is_object:
                degenerate[box.place] = fault
            found[name].append(box._replace(corners=FLAT if fault else own))
    if len(degenerate) > FEW * sum(map(len, found.values())):
        for fault in degenerate.values():
            faults.add("degenerate", fault)
        return found, ""
    places = [place.removeprefix(f"{root}/") for place in degenerate]
    places = [Path(place).name if Path(place).is_absolute() else place for place in places]
    note = f"Left out, with no area: {counted(len(places), 'box')} ({some_of(places)})."
    return found, note if places else ""


def fault_of(box: Box, name: str, size: Sequence[int]) -> str | None:
    """Return what is wrong with a box, or None. `size` is the picture's (W, H)."""
    (left, top, right, bottom), (width, height) = box.corners, size
    if not (np.isfinite(box.corners).all() and left < right and top < bottom):
        problem = "has no area. Give its top left corner first."
    elif right <= 0 or bottom <= 0 or left >= width or top >= height:
        problem = (
            f"lies wholly outside {name}, which is {width}×{height}. Give it in the pixels of the "
            "upright picture, from the top left."
        )
    else:
        return None
    return f"{box.place}: the box from ({left:g}, {top:g}) to ({right:g}, {bottom:g}) {problem}"


def _evident_units(annotations: Annotations, headers: dict[str, Header], faults: Faults) -> str:
    """Guess the boxes' units. Report a fault if they look like fractions or percentages."""
    boxes = [box for each in annotations.values() for box in each.boxes if box.area]
    if not boxes:
        return "pixels"
    corners = np.array([box.corners for box in boxes])
    side = np.median([max(headers[name].size) for name in annotations])
    is_fractional = (corners % 1 > 0).any()
    fills_the_corner = side >= 300 and corners.max() > 50 and len(np.unique(corners, axis=0)) >= 10
    if corners.max() < 2:
        suspected = "shares"
    elif corners.max() <= 100 * SLACK < side and (is_fractional or fills_the_corner):
        suspected = "percent"
    else:
        return "pixels"
    words = {"shares": "shares", "percent": "per cent"}[suspected]
    faults.add(
        "units",
        f"The boxes in {boxes[0].place.rpartition(', ')[0]} look like {words} of their pictures' "
        "size. If they are, and are measured from the top left corner, give --box-units "
        f"{suspected}. Otherwise give --box-units pixels.",
    )
    return suspected


def _in_pixels(
    name: str, annotated: Annotated, corners: np.ndarray, units: str, header: Header
) -> np.ndarray:
    size = np.array(header.size, float)
    if units in FULL:
        return corners / FULL[units] * np.tile(size, 2)
    stated = np.array(annotated.size or (0, 0), float)
    if not stated.all() or (stated == size).all():
        return corners
    shares = corners / np.tile(stated, 2)
    if shares.max() <= SLACK:
        if _same_shape(stated, size):
            return shares * np.tile(size, 2)
        if header.orientation in SIDEWAYS and _same_shape(stated[::-1], size):
            return _turned(shares, header.orientation) * np.tile(size, 2)
    raise ValueError(
        f"{annotated.boxes[0].place}: {name} is {size[0]:g}×{size[1]:g} when upright, but its "
        f"annotation says {stated[0]:g}×{stated[1]:g}. Crop or rotate the boxes to match the "
        "picture, and correct the stated size."
    )


def _same_shape(first: np.ndarray, second: np.ndarray) -> bool:
    """Return whether two sizes have the same aspect ratio, up to rounding to whole pixels."""
    smaller, larger = sorted((first, second), key=np.prod)
    return bool(np.ptp(larger / smaller) * smaller.min() / (larger / smaller).max() <= 1.5)


def _turned(shares: np.ndarray, orientation: int) -> np.ndarray:
    """Rotate fractional boxes from the file's stored orientation to the upright picture."""
    left, top, right, bottom = shares[:, [1, 0, 3, 2]].T
    if orientation in (6, 7):
        left, right = 1 - right, 1 - left
    if orientation in (7, 8):
        top, bottom = 1 - bottom, 1 - top
    return np.column_stack([left, top, right, bottom])
