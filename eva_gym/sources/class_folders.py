"""Labels from the names of the folders in which the pictures lie."""

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from eva_gym.basics.arrays import evenly
from eva_gym.basics.sheets import plain_name
from eva_gym.sources import listing
from eva_gym.sources.annotations.finding import Finder
from eva_gym.sources.class_names import NONE, folded
from eva_gym.sources.contents import Contents
from eva_gym.sources.faults import Faults, some_of
from eva_gym.sources.files import Labelled
from eva_gym.sources.label_tables import LABELS
from eva_gym.sources.labelling import Labelling
from eva_gym.sources.options import FolderOptions
from eva_gym.sources.split_folders import SAY_SO, Folders, split_folders, split_in, unused_folders

PART = re.compile(r"(.*[\W_])?(part|batch|shard|chunk|fold|images?|imgs?)[\W_]?\d+", re.IGNORECASE)
# Folders count as classes if this fraction of pictures has its folder's most common other label.
PURE = 0.9
SAMPLE = 300  # pictures whose annotation files are compared with their folders


def class_folders(root: Path, options: FolderOptions) -> Folders | None:
    """Return the folders that hold each split's class folders, or None if there are none."""
    sure = options.labels_from == "folders"

    def are_classes(names: Collection[str]) -> bool:
        if names and {*names} <= options.known_classes:
            return True
        return sure or not any(name.lower() in listing.PICTURE_FOLDERS for name in names)

    def is_held_out(name: str) -> bool:
        inner = listing.subfolders_with_pictures(top[name]).keys()
        return split_in(name) in ("val", "test") and bool(inner) and inner <= options.known_classes

    top = listing.subfolders_with_pictures(root)
    if options.splits is None and top and top.keys() <= options.known_classes:
        return {"train": [root]}
    if options.splits is None and options.trained_on and top and all(map(is_held_out, top)):
        return {"train": list(top.values())}  # A new folder needs no pictures to train on.
    if options.splits is None and len(top) > 1 and not are_classes(top):
        return None
    folders = split_folders(root, options.splits)
    names = {name for path in folders["train"] for name in listing.subfolders_with_pictures(path)}
    is_enough = len(names) > 1 or (names and names <= options.known_classes)
    return folders if is_enough and are_classes(names) else None


def labels_from_folders(root: Path, folders: Folders, wanted: Collection[str] = ()) -> Labelling:
    """Label each picture with its folder's name. `wanted`, if given, selects the classes."""
    found, empty = Labelling({}, {}, []), set()

    def named(split: str) -> str:
        return " and ".join(path.relative_to(root).as_posix() for path in folders[split])

    for split, paths in folders.items():
        classes = [(k, each) for path in paths for k, each in listing.subfolders(path).items()]
        classes = [(label, path) for label, path in classes if not wanted or label in wanted]
        labels = {f: label for label, path in classes for f in sorted(listing.pictures(path, root))}
        if not labels and split == "test":
            found.notes.append(f"{named(split)} has no class folders, so it is left out.")
        elif not labels:
            raise ValueError(
                f"In {root}, {named(split)} has no class folders. Sort its images into them, or "
                f"leave it out with --splits train={named('train').replace(' and ', ',train=')}."
            )
        found.labels |= labels
        found.given |= dict.fromkeys(labels, split)
        empty |= {label for label, path in classes if not any(listing.files(path, root))}
    found.empty_classes = sorted(empty - {*found.labels.values()})
    return found


def warn_of_unused_folders(root: Path, folders: Folders) -> None:
    if unused := unused_folders(root, folders):
        warnings.warn(f"In {root}, {', '.join(unused)} is not used. {SAY_SO}.", stacklevel=2)


def check_for_other_labels(
    contents: Contents, labels: Labelled, options: FolderOptions, faults: Faults
) -> None:
    """Report folders such as `part_1` or `day` that other labels suggest are not classes."""
    classes = sorted({*labels.values()})
    if options.labels_from or options.as_in_format_2 or {*classes} <= options.known_classes:
        return
    are_parts = all(PART.fullmatch(name) or split_in(name) for name in classes)
    for source, flag, others in _other_labels(contents, labels, options, are_parts):
        by_folder: dict[str, Counter[str]] = defaultdict(Counter)
        for name in others.keys() & labels.keys():
            by_folder[labels[name]][others[name]] += 1
        commonest = {max(sorted(each), key=each.__getitem__) for each in by_folder.values()}
        agreeing = sum(max(each.values()) for each in by_folder.values())
        is_mixed = agreeing < PURE * sum(each.total() for each in by_folder.values())
        is_named_alike = set(map(folded, others.values())) & set(map(folded, classes))
        if are_parts or ((is_mixed or len(commonest) < len(by_folder)) and not is_named_alike):
            faults.add(
                "classes",
                f"The classes may be the folders ({some_of(classes)}), or those in {source}. Give "
                f"--labels-from folders, or {flag}.",
            )
            return


def _other_labels(
    contents: Contents, labels: Labelled, options: FolderOptions, of_any_column: bool
) -> Iterator[tuple[str, str, Mapping[str, str]]]:
    """Yield each other source of labels, the flag that selects it, and its labels."""
    boxes = options.boxes and contents.place(options.boxes).resolve()
    for table in (table for table in contents.tables if table.path.resolve() != boxes):
        for at in table.other_columns:
            if of_any_column or plain_name(table.header[at]) in (*LABELS, "dx", "diagnosis"):
                yield table.path.name, f"--labels {table.path.name}", dict(table.column(at))
    if boxes:
        return
    names = list(labels)
    sample = [names[number] for number in evenly(len(names), SAMPLE)]
    finder = Finder(contents.root, sample, Faults())
    finder.search(contents.root, contents.files)
    if any(each.boxes for each in finder.annotations.values()):
        kinds = {name: [box.kind for box in e.boxes] for name, e in finder.annotations.items()}
        others = {
            name: str(max(each, key=each.count, default=NONE)) for name, each in kinds.items()
        }
        yield "the annotation files", "--labels-from boxes", others
