"""Folders of labelled pictures: the user's own, and ImageNet-100."""

import shlex
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from eva_gym.basics.checks import one_of
from eva_gym.sources.class_names import Merges, Names
from eva_gym.sources.data_set import DataSet
from eva_gym.sources.download import Place
from eva_gym.sources.faults import Faults
from eva_gym.sources.files import SIDE, Files, ImageSize, checked_root, size_of
from eva_gym.sources.imagenet100 import load as load_imagenet100
from eva_gym.sources.layout import read_layout
from eva_gym.sources.options import BoxUnits, FolderOptions, LabelsFrom, Masks, Mixed, Unannotated
from eva_gym.sources.preparation import Pages, Preparation
from eva_gym.sources.source import SPLITS
from eva_gym.sources.splitting import Leaks
from eva_gym.sources.trained_on import Manifest, TrainedOn

__all__ = ["load", "load_imagenet100"]
COPIES_NAMED = 10
ROOT = "a folder of pictures with class folders, a table of labels or annotation files"


def load(
    root: Place = None,
    split: str = "train",
    image_size: ImageSize = SIDE,
    fit: str | None = None,
    data_dir: Place = None,
    boxes: Place = None,
    splits: str | None = None,
    labels: Place = None,
    label_column: str | None = None,
    bit_depth: int | None = None,
    classes: Mapping[str, str] | Sequence[str] | None = None,
    groups: str | None = None,
    labels_from: LabelsFrom | None = None,
    merge_classes: Merges = None,
    ignore_classes: Names = None,
    box_units: BoxUnits | None = None,
    mixed: Mixed | None = None,
    unannotated: Unannotated | None = None,
    masks: Masks | None = None,
    pages: Pages = None,
    fold: str | None = None,
    trained_on: TrainedOn | None = None,
) -> Files:
    """Load one split of a user's folder. docs/own-data.md describes the keywords.

    `trained_on` comes from a trained agent. The split "unseen" is the test split if this is the
    folder that the agent was trained on, and the whole folder otherwise.
    """
    folder, faults = checked_root(root, ROOT), Faults()
    one_of("split", split, (*SPLITS, "all", "unseen"))
    size_of(image_size)
    preparation = trained_on.preparation if trained_on else Preparation()
    preparation = preparation.changed(fit, bit_depth, pages)
    options = FolderOptions(
        splits=splits,
        groups=groups,
        labels_from=labels_from,
        labels=labels,
        label_column=label_column,
        classes=classes,
        merge_classes=merge_classes,
        ignore_classes=ignore_classes,
        boxes=boxes,
        box_units=box_units,
        mixed=mixed,
        unannotated=unannotated,
        masks=masks,
        fold=fold,
        trained_on=trained_on,
    )
    with _pointing_to_inspect(folder):
        layout = read_layout(folder, options, faults)
        faults.check(folder)
        data = DataSet(folder, layout, options, image_size, preparation, data_dir, faults)
        faults.check(folder)
        if split == "unseen":
            data.check_is_known_or_new()
            split = "test" if data.is_the_runs_own else "all"
        source = _whole(data) if split == "all" else _split(data, split)
    source.split, source.is_the_runs_own = split, data.is_the_runs_own
    source.has_separate_boxes = layout.has_separate_boxes
    return source


def _whole(data: DataSet) -> Files:
    met = data.met_in_training(dict.fromkeys(data.labels, "this folder"))
    if not (names := [name for name in data.labels if name not in met]):
        raise ValueError(
            f"The run was trained on every picture in {data.root}, or on copies of them. Give a "
            "folder of other pictures, or --groups none to score these anyway."
        )
    _warn(data.root, met, "are left out of the score")
    return data.source(names, " ".join(data.notes))


def _split(data: DataSet, split: str) -> Files:
    splitting, parts = data.splitting, split.split("+")
    data.faults.check(data.root)
    if not (names := [name for part in parts for name in splitting.members(part)]):
        raise ValueError(
            f"{data.root} has no images for a {split} split. "
            + (
                "Restore the pictures that the run used, or give --split all to score the "
                "pictures that are there."
                if data.is_the_runs_own
                else "Add some to each class."
            )
        )
    for leaks, outcome in (
        (splitting.left_out, "are left out of the score"),
        (data.leaks_kept(), "flatter the accuracy. With --groups auto they are left out"),
    ):
        _warn(data.root, {name: each for name, each in leaks.items() if each[0] in parts}, outcome)
    source = data.source(names, " ".join(data.notes + splitting.notes))
    source.manifest = Manifest.of(splitting.part_of, data.entries, data.named_groups)
    return source


def _warn(root: Path, leaks: Leaks, outcome: str) -> None:
    lines = [f"\n- {k} ({split}) is {other} ({its})" for k, (split, other, its) in leaks.items()]
    if lines:
        more = "\nand others, which eva-gym inspect lists." if len(lines) > COPIES_NAMED else ""
        warnings.warn(
            f"In {root}, {len(lines):,} held-out pictures are copies or relatives of pictures in "
            f"another split, and {outcome}:{''.join(sorted(lines)[:COPIES_NAMED])}{more}",
            stacklevel=4,
        )


@contextmanager
def _pointing_to_inspect(root: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(
            f"{error}\nTo see what was understood, run: "
            f"eva-gym inspect --root {shlex.quote(str(root))} --out inspect.png"
        ) from error
