"""Recognise the folders under a root that are splits, under their various names."""

import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from eva_gym.sources.listing import has_pictures, subfolders_with_pictures

USUAL = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
}
WORDS = USUAL | {"trainval": "train", "trainset": "train", "testset": "test", "holdout": "test"}
WORDS |= dict.fromkeys(["dev", "valset", "validate", "eval", "evaluation"], "val")
FILLERS = ("images", "image", "imgs", "img", "data", "dataset", "set", "obj", "instances")
SAY_SO = "Say which is which, as in --splits train=A,test=B (in Python, splits=)"
Folders = dict[str, list[Path]]


def split_in(name: str) -> str | None:
    """Return the split named in text such as `seg_train`, `val2017` or `TestData`, or None."""
    found = {WORDS[word] for word in _words(name) if word in WORDS}
    return found.pop() if len(found) == 1 else None


def is_only_a_split(name: str) -> bool:
    """Return whether a name means only a split, like `train2017` and unlike `bullet_train`."""
    return bool(split_in(name)) and all(word in WORDS or word in FILLERS for word in _words(name))


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def split_of_path(file: str) -> str | None:
    """Return the split that a file's folders name, or None.

    Below the top folder, a name must mean only a split, so `blood test` does not count.
    """
    top, *deeper = file.split("/")[:-1] or [""]
    return split_in(top) or next(map(split_in, filter(is_only_a_split, deeper)), None)


def split_folders(root: Path, told: str | None) -> Folders:
    """Return the folders that hold each split's class folders. `told` is the keyword `splits`."""
    if told is not None:
        return {"train": [root]} if told == "none" else _inner(as_told(root, told))
    root, named = _unwrapped(root), defaultdict(list)
    folders = subfolders_with_pictures(root)
    for name, path in folders.items():
        named[split_in(name)].append(path)
    others = named.pop(None, [])
    if "train" not in named or _is_a_class(named, others):
        _check_are_classes(root, folders)
        return {"train": [root]}
    return _inner({str(split): _one_split(root, paths) for split, paths in named.items()})


def unused_folders(root: Path, folders: Folders) -> list[str]:
    """Return the folders of pictures that belong to no split."""
    used = [path for paths in folders.values() for path in paths]
    return [
        name
        for name, path in subfolders_with_pictures(_unwrapped(root)).items()
        if not any(each.is_relative_to(path) or path.is_relative_to(each) for each in used)
    ]


def as_told(root: Path, told: str) -> Folders:
    found: Folders = defaultdict(list)
    for part in str(told).split(","):
        split, _, pattern = (each.strip() for each in part.partition("="))
        if split not in USUAL or not pattern or Path(pattern).is_absolute():
            raise ValueError(f"splits must be none, or like train=A,val=B,test=C, not {told!r}.")
        matches = [root / pattern] if (root / pattern).is_dir() else sorted(root.glob(pattern))
        if not (paths := [path for path in matches if path.is_dir()]):
            raise FileNotFoundError(f"{root} has no folder {pattern}. Correct splits={told!r}.")
        found[USUAL[split]] += paths
    every = [path for paths in found.values() for path in paths]
    if "train" not in found or len(set(every)) < len(every):
        raise ValueError(f"splits={told!r} must name a train folder, and no folder twice.")
    return dict(found)


def _inner(folders: Folders) -> Folders:
    """Descend through the extra folders that archives add, as in `seg_train/seg_train/`."""
    train = folders["train"]
    train = train if len(train) > 1 else [_unwrapped(train[0], keep_splits=False)]
    classes = {name for path in train for name in subfolders_with_pictures(path)}
    held_out = {k: [_unwrapped(p, classes, False) for p in paths] for k, paths in folders.items()}
    return held_out | {"train": train}


def _unwrapped(folder: Path, classes: Collection[str] = (), keep_splits: bool = True) -> Path:
    for _ in range(8):  # bounded, since links may form a loop
        inner = subfolders_with_pictures(folder)
        if len(inner) != 1 or inner.keys() & classes:
            break
        ((name, path),) = inner.items()
        if (
            keep_splits
            and split_in(name)
            and not any(map(split_in, subfolders_with_pictures(path)))
        ):
            break
        folder = path
    return folder


def _is_a_class(named: dict[str | None, list[Path]], others: list[Path]) -> bool:
    """Return whether a folder such as `train` or `bullet_train` is a class and not a split."""
    usual = [path for path in named["train"] if is_only_a_split(path.name)]
    if usual and any(is_only_a_split(p.name) for k in named.keys() - {"train"} for p in named[k]):
        return False
    flat = all(
        has_pictures(path) or not subfolders_with_pictures(path) for path in usual or named["train"]
    )
    return flat and bool(others or not usual)


def _one_split(root: Path, paths: list[Path]) -> list[Path]:
    """Choose a split's folders. Prefer a standard name, and keep numbered parts together."""
    paths = [path for path in paths if path.name.lower() in USUAL] or paths
    stems = {re.sub(r"\d+", "", path.name) for path in paths}
    if len(stems) > 1:
        names = ", ".join(path.name for path in paths)
        raise ValueError(f"{root} has two folders for one split among {names}. {SAY_SO}.")
    return paths


def _check_are_classes(root: Path, folders: dict[str, Path]) -> None:
    """Refuse folders that all hold the same subfolders, since they could be splits or classes."""
    if len(folders) < 2 or any(map(has_pictures, folders.values())):
        return
    inner = [
        set(subfolders_with_pictures(_unwrapped(path, keep_splits=False)))
        for path in folders.values()
    ]
    shared = sorted(set.intersection(*inner))
    if len(shared) > 1:
        raise ValueError(
            f"In {root}, {', '.join(list(folders)[:6])} may be splits or classes: each holds "
            f"folders such as {', '.join(shared[:3])}. If they are classes, give --splits none, "
            f"which pools what is in each. If they are splits: {SAY_SO}."
        )
