"""The options that say how a user's folder is read."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Literal, get_args, get_origin

from eva_gym.basics.checks import one_of
from eva_gym.sources.class_names import Merges, Names
from eva_gym.sources.download import Place
from eva_gym.sources.trained_on import TrainedOn

LabelsFrom = Literal["folders", "table", "boxes"]
Mixed = Literal["largest", "skip"]
Unannotated = Literal["none", "skip"]
BoxUnits = Literal["pixels", "percent", "shares"]
Masks = Literal["skip", "keep"]


@dataclass(frozen=True, kw_only=True)
class FolderOptions:
    """The keywords of `EvaImageFolder-v0`, which docs/own-data.md describes."""

    splits: str | None = None
    groups: str | None = None
    labels_from: LabelsFrom | None = None
    labels: Place = None
    label_column: str | None = None
    classes: Mapping[str, str] | Sequence[str] | None = None
    merge_classes: Merges = None
    ignore_classes: Names = None
    boxes: Place = None
    box_units: BoxUnits | None = None
    mixed: Mixed | None = None
    unannotated: Unannotated | None = None
    masks: Masks | None = None
    fold: str | None = None
    trained_on: TrainedOn | None = None

    def __post_init__(self) -> None:
        for each in fields(self):
            kind, value = get_args(each.type)[0], getattr(self, each.name)
            if get_origin(kind) is Literal and value is not None:
                one_of(each.name, value, get_args(kind))
        for name in ("splits", "groups", "label_column"):
            if not isinstance(value := getattr(self, name), str | None) or value == "":
                raise ValueError(f"{name} must be text, not {value!r}.")
        if self.fold is not None and self.splits not in (None, "none"):
            raise ValueError(
                "Folds are made from all the pictures, so splits cannot be given too. Leave "
                "splits out."
            )
        if self.wants_a_table and self.labels_from not in (None, "table"):
            raise ValueError(
                "labels and label_column take the labels from a table, but labels_from names "
                "another source. Leave labels_from out."
            )

    @property
    def fold_numbers(self) -> tuple[int, int]:
        """The fold, counted from 1, and the number of folds."""
        found = re.fullmatch(r"(\d+)/(\d+)", str(self.fold))
        if not (found and 1 <= int(found[1]) <= int(found[2]) and int(found[2]) > 1):
            raise ValueError(
                f'fold must name one of several folds, as in "2/5", and not {self.fold!r}.'
            )
        return int(found[1]), int(found[2])

    @property
    def wants_a_table(self) -> bool:
        # A run's column of labels may be missing from a new folder.
        column = self.label_column is not None and self.trained_on is None
        return self.labels is not None or column or self.labels_from == "table"

    @property
    def group_columns(self) -> str | None:
        return None if self.groups in ("auto", "none", "folders") else self.groups

    @property
    def known_classes(self) -> set[str]:
        """The names that are sure to be classes, since the user or a run has listed them."""
        return {*(self.classes or ()), *(self.trained_on.classes if self.trained_on else ())}

    @property
    def as_in_format_2(self) -> bool:
        """Whether to read by the rules under which a run of format 1 or 2 was trained."""
        return self.trained_on is not None and self.trained_on.before_manifests
