"""The labels that were found in class folders, in tables or in boxes."""

from dataclasses import dataclass, field

from eva_gym.sources.annotations.placing import Placed
from eva_gym.sources.files import Labelled
from eva_gym.sources.picture_tables import PictureTable


@dataclass
class Labelling:
    labels: Labelled
    given: dict[str, str]  # each picture's split, where the folder states one
    notes: list[str]
    tables: list[PictureTable] = field(default_factory=list)  # set if the labels come from tables
    label_columns: set[str] = field(default_factory=set)  # the titles of their label columns
    boxes: Placed | None = None  # set if the labels come from boxes
    empty_classes: list[str] = field(default_factory=list)  # folders with no picture
