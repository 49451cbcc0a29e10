"""Which picture under a root has which class, and lies in which split."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from eva_gym.sources.download import Place
from eva_gym.sources.files import Labelled
from eva_gym.sources.label_tables import read_labels, tables_in, warn_of_other_labels
from eva_gym.sources.listing import pictures, subfolders
from eva_gym.sources.split_folders import Folders, split_folders


class Layout(NamedTuple):
    given: dict[str, Labelled]  # the splits that there are
    classes: list[str]
    note: str
    problems: list[str]  # reported together with the unreadable files


def layout_of(
    root: Path,
    wanted: Collection[str] | None = None,
    splits: str | None = None,
    labels: Place = None,
    label_column: str | None = None,
    boxes: Place = None,
) -> Layout:
    """From class folders, or where there are none, from tables. `wanted` picks classes."""
    if labels is not None and splits is not None:
        raise ValueError("With labels, a column called split gives the splits. Leave splits out.")
    if labels is not None:
        path = Path(labels).expanduser()
        path = path if path.exists() or not (root / path).exists() else root / path
        return _from_tables(*read_labels(root, [path], label_column, chosen=True))
    tables = [p for p in tables_in(root) if not boxes or p.resolve() != Path(boxes).resolve()]
    folders = split_folders(root, splits)
    classes = sorted(wanted or {name for path in folders["train"] for name in subfolders(path)})
    if len(classes) > 1 and label_column is None:
        warn_of_other_labels(root, classes, tables)
        return _from_folders(root, folders, wanted)
    given, note = read_labels(root, tables, label_column, chosen=False)
    if not given:
        raise ValueError(
            f"{folders['train'][0]} has {len(classes)} class folders, and no table labels its "
            "pictures. Lay them out as ROOT/CLASS/picture.jpg or ROOT/train/CLASS/picture.jpg, or "
            "give --labels a CSV file of their names and classes."
        )
    return _from_tables(given, note)


def _from_tables(given: dict[str, Labelled], note: str) -> Layout:
    classes = sorted({label for each in given.values() for label in each.values()})
    trained = list(given["train"].values())
    if len(classes) < 2 or len(set(trained)) == len(trained) > 10:
        raise ValueError(
            f"{note} They give {len(classes)} classes to {len(trained)} training pictures. Name "
            "the column of classes with --label-column."
        )
    return Layout(
        given, classes, note, [f"train lacks the class {c}" for c in _less(classes, trained)]
    )


def _from_folders(root: Path, folders: Folders, wanted: Collection[str] | None) -> Layout:
    if wanted and "val" in folders:
        folders.pop("test", None)  # ImageNet's has no labels
    found = {
        split: [
            (k, p) for path in paths for k, p in subfolders(path).items() if k in (wanted or [k])
        ]
        for split, paths in folders.items()
    }
    places = {
        split: " and ".join(p.relative_to(root).as_posix() for p in paths if p != root)
        or "the root"
        for split, paths in folders.items()
    }
    note = ""
    if found.get("test") == []:
        note = f"{places['test']} has no class folders, so it is left out."
        del found["test"]
    for split in (split for split, each in found.items() if not each):
        raise ValueError(
            f"In {root}, {places[split]} has no class folders. Sort its images into them, or "
            f"leave it out with --splits train={places['train'].replace(' and ', ',train=')}."
        )
    classes = sorted(wanted or {label for each in found.values() for label, _ in each})
    given, problems = dict[str, Labelled](), []
    for split, each in found.items():
        given[split] = {f: label for label, path in each for f in sorted(pictures(path, root))}
        present = [label for label, _ in each]
        problems += [f"{places[split]} lacks the class {c}" for c in _less(classes, present)]
        empty = _less(present, given[split].values())
        problems += [f"the class {label} is empty in {places[split]}" for label in empty]
    return Layout(given, classes, note, problems)


def _less(names: Collection[str], others: Collection[str]) -> list[str]:
    return sorted({*names} - {*others})
