"""One picture's annotations, independent of the file format."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

FLAT = (0.0, 0.0, 0.0, 0.0)  # the corners of a box that has no area


class Box(NamedTuple):
    place: str  # the file and the line, for errors
    corners: Sequence[float]  # left, top, right, bottom
    kind: str | None  # None if the file has no classes
    # False for a COCO crowd, or a row with a class but no corners. These only label the picture.
    is_object: bool = True

    @property
    def area(self) -> float:
        left, top, right, bottom = self.corners
        return max(right - left, 0) * max(bottom - top, 0)


@dataclass
class Annotated:
    place: str
    boxes: list[Box] = field(default_factory=list)
    size: Sequence[float] | None = None  # the (W, H) that the corners refer to, if it is stated
    in_shares: bool = False  # whether the format prescribes fractions; others mostly use pixels
    split: str | None = None
    is_exhaustive: bool = False  # whether its file lists the pictures without a box too


Annotations = dict[str, Annotated]  # by the picture's path under the root
