"""A folder for each class: the user's own images, and ImageNet-100."""

import os
import unicodedata
from collections.abc import Collection, Iterator
from importlib.resources import files as package_files
from pathlib import Path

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
from eva_gym.sources.source import SPLITS

SPLIT_FOLDERS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
}
# Every other file in a class folder has to be a picture, so that none is skipped unnoticed.
NOT_PICTURES = (".txt", ".csv", ".json", ".xml", ".xmp", ".md", ".ini", ".db", ".py", ".ipynb")
LITTER = ("__MACOSX", "__pycache__", "@eaDir", "Icon\r")


def load(
    root: Place = None,
    split: str = "train",
    image_size: ImageSize = 224,
    fit: str = "crop",
    data_dir: Place = None,
    boxes: Place = None,
) -> Files:
    folder = checked_root(root, "a folder of class folders, or of train, val and test with them")
    return _source(folder, None, split, image_size, fit, data_dir, boxes)


def load_imagenet100(
    root: Place = None,
    split: str = "train",
    image_size: ImageSize = 224,
    fit: str = "crop",
    data_dir: Place = None,
    boxes: Place = None,
) -> Files:
    folder = checked_root(root, "an ImageNet folder, with a folder for each class in train and val")
    listed = package_files(__package__).joinpath("imagenet100.txt").read_text("ascii")
    classes = {line for line in listed.splitlines() if not line.startswith("#")}
    return _source(folder, classes, split, image_size, fit, data_dir, boxes)


def _source(
    root: Path,
    wanted: Collection[str] | None,
    split: str,
    side: ImageSize,
    fit: str,
    data_dir: Place,
    boxes: Place,
) -> Files:
    one_of("split", split, SPLITS)
    folders, problems = _split_folders(root, wanted), list[str]()
    found = {name: _class_folders(folder, wanted) for name, folder in folders.items()}
    classes = sorted(wanted or {name for each in found.values() for name in each})
    if len(classes) < 2:
        raise ValueError(
            f"{folders['train']} has {len(classes)} class folders, and needs two or more. Lay the "
            "images out as ROOT/CLASS/picture.jpg, or ROOT/train/CLASS/picture.jpg."
        )
    given: dict[str, Labelled] = {name: {} for name in folders}
    for name, folder in folders.items():
        where = "the root" if folder == root else folder.name
        if not found[name]:
            problems.append(f"{where} has no class folders; sort its images into them")
            continue
        problems += [f"{where} lacks the class {c}" for c in classes if c not in found[name]]
        for label, class_folder in found[name].items():
            pictures = sorted(_pictures(class_folder, class_folder.relative_to(root).as_posix()))
            problems += [] if pictures else [f"the class {label} is empty in {where}"]
            given[name] |= dict.fromkeys(pictures, label)
    every = [name for each in given.values() for name in each]
    decoded = decoded_or_refused(root, every, problems, side, fit, data_dir)
    splits, note = _three_splits(given)
    sizes, objects = {name: entry["size"] for name, entry in decoded.entries.items()}, None
    if boxes is not None:
        labels = {name: label for each in given.values() for name, label in each.items()}
        objects = read_boxes(Path(boxes).expanduser(), labels, sizes, classes)
    mixed = len(set(map(tuple, sizes.values()))) > 1
    return source_of(
        root, select(splits, split, root), classes, decoded, note, objects, mixed=mixed
    )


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


def _split_folders(root: Path, wanted: Collection[str] | None) -> dict[str, Path]:
    named = [(SPLIT_FOLDERS.get(path.name.lower()), path) for path in _subfolders(root)]
    splits = {split: path for split, path in named if split}
    # `train` among many other folders is a class, of railway trains.
    others = [path.name for split, path in named if not split]
    if "train" not in splits or (len(splits) == 1 and others and _has_pictures(splits["train"])):
        return {"train": root}
    if len(splits) < len(named) - len(others):
        names = ", ".join(path.name for split, path in named if split)
        raise ValueError(f"{root} has two folders for one split among {names}. Keep one.")
    if wanted and "val" in splits:
        splits.pop("test", None)  # ImageNet's has no labels
    return splits


def _class_folders(folder: Path, wanted: Collection[str] | None) -> dict[str, Path]:
    """Accents are composed in the names, since macOS may have taken them apart."""
    found = {unicodedata.normalize("NFC", path.name): path for path in _subfolders(folder)}
    return {name: path for name, path in found.items() if not wanted or name in wanted}


def _subfolders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not is_litter(path.name) and path.is_dir())


def _has_pictures(folder: Path) -> bool:
    return any(_could_be_picture(path.name) and path.is_file() for path in folder.iterdir())


def _pictures(folder: Path, prefix: str) -> Iterator[str]:
    """At any depth. Links to folders are not followed here, so there can be no loop."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                if not is_litter(entry.name):
                    yield from _pictures(folder / entry.name, f"{prefix}/{entry.name}")
            elif _could_be_picture(entry.name):
                yield f"{prefix}/{entry.name}"


def _could_be_picture(name: str) -> bool:
    return not is_litter(name) and not name.lower().endswith(NOT_PICTURES)


def is_litter(name: str) -> bool:
    return name.startswith(".") or name in LITTER or name.endswith(":Zone.Identifier")
