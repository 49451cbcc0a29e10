"""What one way of labelling pictures has found: class folders, tables, or boxes."""

from dataclasses import dataclass, field

from eva_gym.sources.annotations.placing import Placed
from eva_gym.sources.files import Labelled
from eva_gym.sources.picture_tables import PictureTable


@dataclass
class Labelling:
    labels: Labelled
    given: dict[str, str]  # the split of each picture, as far as the folder states it
    notes: list[str]
    tables: list[PictureTable] = field(default_factory=list)  # if the labels are from those
    label_columns: set[str] = field(default_factory=set)  # their titles
    boxes: Placed | None = None  # if the labels are from those
    empty_classes: list[str] = field(default_factory=list)  # folders with no picture
