"""A folder of labelled pictures: the user's own, and ImageNet-100."""

import warnings
from collections.abc import Mapping, Sequence
from importlib.resources import files as package_files
from pathlib import Path
from typing import Any

from eva_gym.basics.checks import one_of
from eva_gym.sources.annotations import read_boxes
from eva_gym.sources.download import Place
from eva_gym.sources.files import (
    Files,
    ImageSize,
    Labelled,
    carve,
    checked_root,
    decoded_or_refused,
    select,
    source_of,
)
from eva_gym.sources.layout import Layout, layout_of
from eva_gym.sources.source import SPLITS

COPIES_NAMED = 10


def load(
    root: Place = None,
    split: str = "train",
    image_size: ImageSize = 224,
    fit: str = "crop",
    data_dir: Place = None,
    boxes: Place = None,
    splits: str | None = None,
    labels: Place = None,
    label_column: str | None = None,
    bit_depth: int | None = None,
    classes: Mapping[str, str] | Sequence[str] | None = None,
) -> Files:
    """`classes` names every class that may be answered, in order. A mapping's keys are folders."""
    folder = checked_root(root, "a folder of class folders, or of train, val and test with them")
    layout = layout_of(folder, None, splits, labels, label_column, boxes)
    layout = layout if classes is None else _among(layout, classes)
    return _source(folder, layout, split, boxes, image_size, fit, data_dir, bit_depth)


def load_imagenet100(
    root: Place = None,
    split: str = "train",
    image_size: ImageSize = 224,
    fit: str = "crop",
    data_dir: Place = None,
    boxes: Place = None,
    splits: str | None = None,
) -> Files:
    folder = checked_root(root, "an ImageNet folder, with a folder for each class in train and val")
    listed = package_files(__package__).joinpath("imagenet100.txt").read_text("ascii")
    classes = {line for line in listed.splitlines() if not line.startswith("#")}
    layout = layout_of(folder, classes, splits, boxes=boxes)
    return _source(folder, layout, split, boxes, image_size, fit, data_dir)


def _among(layout: Layout, classes: Mapping[str, str] | Sequence[str]) -> Layout:
    if not isinstance(classes, Mapping):
        classes = {name: name for name in classes}
    names = {name: name for name in classes.values()} | dict(classes)
    if unknown := [label for label in layout.classes if label not in names]:
        folder, name = next(iter(classes.items()))
        raise ValueError(
            f"{', '.join(unknown[:5])} is not among the {len(classes):,} classes to choose from. "
            f"Name each folder after its class, as in {' or '.join({folder: 0, name: 0})}."
        )
    given = {
        split: {file: names[label] for file, label in each.items()}
        for split, each in layout.given.items()
    }
    return layout._replace(given=given, classes=list(classes.values()))


def _source(root: Path, layout: Layout, split: str, boxes: Place, *decoding: Any) -> Files:
    one_of("split", split, SPLITS)
    labels = {name: label for each in layout.given.values() for name, label in each.items()}
    decoded = decoded_or_refused(root, list(labels), layout.problems, *decoding)
    splits, carving = _three_splits(layout.given)
    _warn_of_copies(root, splits, {name: e["pixels"] for name, e in decoded.entries.items()})
    sizes, objects = {name: entry["size"] for name, entry in decoded.entries.items()}, None
    if boxes is not None:
        objects = read_boxes(Path(boxes).expanduser(), labels, sizes, layout.classes)
    note = " ".join(filter(None, [layout.note, carving, decoded.note]))
    chosen, mixed = select(splits, split, root), len(set(map(tuple, sizes.values()))) > 1
    return source_of(root, chosen, layout.classes, decoded, note, objects, mixed=mixed)


def _three_splits(given: dict[str, Labelled]) -> tuple[dict[str, Labelled], str]:
    """With a sentence that says where they came from, unless all were given."""
    if len(given) == 3:
        return given, ""
    if len(given) == 1:
        train, val, test = carve(given["train"], 2)
        note = "The val and test splits are each a tenth of every class."
    else:
        (train, val), test = carve(given["train"], 1), given.get("test", given.get("val", {}))
        note = "The val split is a tenth of every class in the train folder."
        note += " The val folder serves as the test split." if "val" in given else ""
    return {"train": train, "val": val, "test": test}, note


def _warn_of_copies(root: Path, splits: dict[str, Labelled], digests: Mapping[str, int]) -> None:
    first: dict[int, tuple[str, str]] = {}
    copies = []
    for split in ("train", "val", "test"):
        for name in splits[split]:
            where, original = first.setdefault(digests[name], (split, name))
            if where != split:
                copies.append(f"\n- {name} ({split}) is {original} ({where})")
    if copies:
        warnings.warn(
            f"In {root}, {len(copies):,} held-out pictures have copies in another split, "
            f"which flatters the accuracy. Remove them:{''.join(copies[:COPIES_NAMED])}",
            stacklevel=2,
        )
