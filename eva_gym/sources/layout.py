"""Find each picture's class, boxes and given split, without decoding any picture."""

import difflib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from eva_gym.sources import groups
from eva_gym.sources.annotations.classes import numbered
from eva_gym.sources.annotations.split_lists import listed_splits
from eva_gym.sources.annotations.yolo_names import is_a_yolo_data_set
from eva_gym.sources.box_labels import boxes_beside, labels_from_boxes
from eva_gym.sources.class_folders import (
    check_for_other_labels,
    class_folders,
    labels_from_folders,
    warn_of_unused_folders,
)
from eva_gym.sources.class_names import NONE, ClassNames, check_are_distinct, chosen_among, folded
from eva_gym.sources.contents import Contents
from eva_gym.sources.faults import Faults, counted, some_of
from eva_gym.sources.files import Labelled
from eva_gym.sources.label_tables import labels_from_tables
from eva_gym.sources.labelling import Labelling
from eva_gym.sources.options import FolderOptions
from eva_gym.sources.split_folders import as_told, split_in, split_of_path

RARE = 1 / 3  # the largest fraction of a held-out split whose classes may be missing from training


@dataclass(frozen=True)
class Layout:
    labels: Labelled
    given: dict[str, str]  # each picture's split, which is train if the folder states none
    classes: list[str]
    boxes: dict[str, np.ndarray] | None  # each picture's (K, 5), in its pixels
    ties: dict[str, list[groups.Tie]]  # by the column that names the groups
    notes: list[str]
    empty_classes: list[str]
    has_separate_boxes: bool  # whether there are boxes that did not give the labels


def read_layout(root: Path, options: FolderOptions, faults: Faults) -> Layout:
    """Read a folder's layout. Problems go to `faults`, unless they stop the reading."""
    contents = Contents(root, ignores_folders=options.as_in_format_2)
    names = ClassNames(options.merge_classes, options.ignore_classes)
    found = _labelling(contents, options, names, faults)
    labels, boxes, notes = found.labels, found.boxes, found.notes
    if not found.tables:  # The classes of tables and of boxes were changed as they were read.
        renamed = {k: x if boxes and x != NONE else names.renamed(x) for k, x in labels.items()}
        labels = {name: label for name, label in renamed.items() if label is not None}
        if count := len(renamed) - len(labels):
            notes.append(f"Left out, of ignored classes: {counted(count)}.")
    given = _given_splits(contents, found, options)
    labels = {name: label for name, label in labels.items() if name in given}
    labels, classes = _classes(labels, options)
    if boxes is None and options.boxes is not None:
        boxes, more = boxes_beside(labels, contents, options, names, faults)
        notes += more
    if options.trained_on is None:
        names.check_all_were_met(faults)
        _check_options_were_used(options, found, faults)
        if found.tables or found.boxes:
            check_are_distinct({*labels.values()}, names, faults)
        notes += _check_classes(labels, given, options, names, found, faults)
    ties = _ties(contents, found, options, faults)
    if ties:
        notes.append(f"Pictures that share their {' or '.join(ties)} stay in one split.")
    objects = None if boxes is None else numbered(boxes, labels, classes, options.as_in_format_2)
    given = {name: given[name] for name in labels}
    return Layout(
        labels,
        given,
        classes,
        objects,
        ties,
        list(filter(None, notes)),
        found.empty_classes,
        boxes is not found.boxes,
    )


def _labelling(
    contents: Contents, options: FolderOptions, names: ClassNames, faults: Faults
) -> Labelling:
    """Find the labels, trying class folders first, then tables, and then boxes."""
    root, source = contents.root, "table" if options.wants_a_table else options.labels_from
    run = options.trained_on
    # If a run was given a label column, its folders may not be classes.
    has_column = options.label_column is not None and bool(contents.tables)
    if source is None and options.splits is None and not options.as_in_format_2:
        source = "boxes" if is_a_yolo_data_set(root) else None
    if source in (None, "folders") and not has_column and (folders := class_folders(root, options)):
        found = labels_from_folders(root, folders)
        check_for_other_labels(contents, found.labels, options, faults)
        if options.splits is None and run is None:
            warn_of_unused_folders(root, folders)
        return found
    if source in (None, "table") and (
        listed := labels_from_tables(contents, options, names, faults)
    ):
        for fault in contents.unreadable_tables.values() if options.labels is None else ():
            faults.add("syntax", fault)
        return listed
    if source in (None, "boxes") and (boxed := labels_from_boxes(contents, options, names, faults)):
        return boxed
    for fault in [*contents.unreadable_tables.values(), *contents.unusable_tables]:
        faults.add("syntax", fault)
    faults.check(root)
    wanted = {
        "folders": "two or more class folders, as in ROOT/CLASS/a.jpg or ROOT/train/CLASS/a.jpg",
        "table": "a CSV file of the pictures' names and classes (--labels)",
        "boxes": "YOLO, Pascal VOC, COCO or LabelMe annotations that hold a box (--boxes)",
    }
    needs = wanted[source] if source else ", or ".join(wanted.values())
    raise ValueError(
        f"None of the {len(contents.pictures):,} pictures in {root} has a label. It needs {needs}."
        + " If a class is called image or images, give --labels-from folders." * (source is None)
    )


def _given_splits(contents: Contents, found: Labelling, options: FolderOptions) -> dict[str, str]:
    """Return each picture's given split. Pictures outside the user's `splits` are left out."""
    root, in_folders = contents.root, not found.tables and found.boxes is None
    if options.splits is not None and in_folders:
        return found.given
    if options.splits == "none":
        return dict.fromkeys(found.labels, "train")
    if options.splits is not None:
        told = as_told(root, options.splits).items()
        splits = {path: split for split, paths in told for path in paths}
        inside = ((name, parent) for name in found.labels for parent in (root / name).parents[::-1])
        return {name: splits[parent] for name, parent in inside if parent in splits}

    def by_folder(name: str) -> str | None:
        top = name.partition("/")[0] if "/" in name else ""
        return split_in(top) if options.as_in_format_2 else split_of_path(name)

    given = {name: found.given.get(name) or by_folder(name) or "train" for name in found.labels}
    if {*given.values()} != {"train"} or options.as_in_format_2:
        return given
    listed = listed_splits(root, contents.files, list(given), ())
    for table in contents.tables:
        listed |= table.splits()
    return {name: listed.get(name, "train") for name in given}


def _ties(
    contents: Contents, found: Labelling, options: FolderOptions, faults: Faults
) -> dict[str, list[groups.Tie]]:
    if options.groups == "none":
        return {}
    if options.groups == "folders":
        return {"folder": groups.ties_by_folder(found.labels, faults)}
    tables = list({each.path.resolve(): each for each in contents.tables + found.tables}.values())
    for path, fault in contents.unreadable_tables.items():
        if options.trained_on is None and groups.may_name_groups(path):
            faults.add("syntax", fault)
    return groups.ties_by_columns(tables, options.group_columns, found.label_columns, faults)


def _classes(labels: Labelled, options: FolderOptions) -> tuple[Labelled, list[str]]:
    found, run, classes = {*labels.values()}, options.trained_on, options.classes
    if classes is None:
        return labels, list(run.classes) if run and found <= {*run.classes} else sorted(found)
    names = chosen_among(found, classes)
    ordered = classes.values() if isinstance(classes, Mapping) else classes
    return {name: names[label] for name, label in labels.items()}, list(ordered)


def _check_options_were_used(options: FolderOptions, found: Labelling, faults: Faults) -> None:
    from_boxes = found.boxes is not None
    needs = {
        "box_units": (from_boxes or options.boxes is not None, "there are no boxes"),
        "unannotated": (from_boxes, "the classes are not taken from boxes"),
        "mixed": (
            from_boxes or (bool(found.tables) and options.mixed == "skip"),
            "the classes are not taken from boxes",
        ),
    }
    for name, (is_used, reason) in needs.items():
        if getattr(options, name) is not None and not is_used:
            flag = f"--{name.replace('_', '-')}"
            faults.add("options", f"{flag} would do nothing, since {reason}. Leave it out.")


def _check_classes(
    labels: Labelled,
    given: dict[str, str],
    options: FolderOptions,
    names: ClassNames,
    found: Labelling,
    faults: Faults,
) -> list[str]:
    """Check each split's classes. Return notes on rare classes that training lacks."""
    by_split = {split: Counter[str]() for split in ("train", "val", "test")}
    for name, label in labels.items():
        by_split[given[name]][label] += 1
    trained, notes = by_split.pop("train"), []
    if labels and not trained:
        raise ValueError(
            "The labelled pictures are all in the val or test split. Add a train split, or give "
            "--splits none to have all three splits made from them."
        )
    is_an_id = bool(found.tables) and len(trained) == trained.total() > 10
    if is_an_id or (len(trained) < 2 and options.classes is None):
        remedy = "Name the column of classes with --label-column." if found.tables else ""
        faults.add(
            "classes",
            f"The {trained.total():,} training pictures have {len(trained):,} classes "
            f"({some_of(trained) or 'no picture is left'}). Training needs two or more, with "
            f"several pictures each. {remedy}".strip(),
        )
    spellings = {folded(name): name for name in trained}
    for split, counts in by_split.items():
        unknown = [label for label in counts if label not in trained]
        is_common = sum(counts[label] for label in unknown) > RARE * counts.total()
        lacking = [key for key, name in spellings.items() if name not in counts]
        for label in unknown:
            alike = difflib.get_close_matches(folded(label), lacking, 1, 0.8)
            alike = [folded(label)] if folded(label) in spellings else alike
            other = spellings[alike[0]] if alike else "NAME"
            if (alike or is_common) and not names.mentions(label):
                faults.add(
                    "classes",
                    f"train lacks the class {label}, which {split} has. Give --merge-classes "
                    f"'{label}={other}' if it is another name for a class, --ignore-classes "
                    f"'{label}' to leave it out, or --splits none to have new splits made.",
                )
            else:
                notes.append(f"No training picture has the class {label}, which {split} has.")
    return notes
