"""Read a folder's boxes, and use them as labels if its pictures have no others."""

from collections.abc import Sequence
from dataclasses import replace

from eva_gym.sources.annotations import classes
from eva_gym.sources.annotations.finding import Finder
from eva_gym.sources.annotations.placing import Placed, placed
from eva_gym.sources.annotations.split_lists import listed_splits
from eva_gym.sources.annotations.table import holds_boxes
from eva_gym.sources.class_names import ClassNames
from eva_gym.sources.contents import Contents
from eva_gym.sources.faults import Faults, counted, some_of
from eva_gym.sources.files import Labelled
from eva_gym.sources.labelling import Labelling
from eva_gym.sources.listing import folder_of
from eva_gym.sources.masks import MASK_WORD
from eva_gym.sources.options import FolderOptions


def labels_from_boxes(
    contents: Contents, options: FolderOptions, names: ClassNames, faults: Faults
) -> Labelling | None:
    finder = _found(contents, options, faults)
    if not any(each.boxes for each in finder.annotations.values()):
        contents.unusable_tables += finder.strangers
        return None
    boxes, notes = _placed(finder, options, names, faults)
    # A COCO file lists its pictures without boxes too. Other formats may have no file for them.
    folders = {folder_of(k) for k, each in finder.annotations.items() if not each.is_exhaustive}
    unlisted = [name for name in contents.pictures if name not in boxes]
    bare = [
        n for n in unlisted if folder_of(n) in folders and not MASK_WORD.search(n.split("/")[-1])
    ]
    if bare and finder.orphans and options.unannotated is None:
        faults.add(
            "orphans",
            f"There are annotation files with no picture ({some_of(finder.orphans)}), and "
            f"pictures with no annotation file ({some_of(bare)}). Rename each file after its "
            "picture. If the names are already right, give --unannotated none to say that those "
            "pictures show no object, or --unannotated skip to leave them out.",
        )
    if options.unannotated is not None:
        bare = unlisted if options.unannotated == "none" else []
    if bare:
        notes.append(
            f"Taken to show no object, with no annotation: {counted(len(bare))} "
            f"({some_of(bare)}). --unannotated skip leaves them out."
        )
    if left := sorted({*unlisted} - {*bare}):
        notes.append(f"Left out, with no annotation: {counted(len(left))} ({some_of(left)}).")
    boxes = dict(sorted((boxes | {name: [] for name in bare}).items()))
    labels, note = classes.labels_of(boxes, options.mixed, faults)
    given = {name: each.split for name, each in finder.annotations.items() if each.split}
    given |= listed_splits(contents.root, contents.files, list(labels), finder.names_used)
    notes.insert(0, "Each picture has the class of its boxes.")
    return Labelling(labels, given, [*notes, note], boxes=boxes)


def boxes_beside(
    labels: Labelled, contents: Contents, options: FolderOptions, names: ClassNames, faults: Faults
) -> tuple[Placed, list[str]]:
    """Read `options.boxes` for pictures that already have labels. Return boxes and notes."""
    finder = _found(contents, options, faults, list(labels))
    finder.annotations = {name: each for name, each in finder.annotations.items() if name in labels}
    if not any(each.boxes for each in finder.annotations.values()):
        faults.check(contents.root)
        raise ValueError(
            f"{options.boxes} holds no box of a labelled picture. Add some, or leave boxes out."
        )
    boxes, notes = _placed(finder, options, names, faults)
    if options.trained_on is None:
        classes.check_spelling(boxes, labels, names, faults)
    return boxes, notes


def _found(
    contents: Contents, options: FolderOptions, faults: Faults, labelled: Sequence[str] = ()
) -> Finder:
    pictures = list(dict.fromkeys([*contents.pictures, *labelled]))
    finder = Finder(contents.root, pictures, faults, labelled, options.as_in_format_2)
    path = contents.root if options.boxes is None else contents.place(options.boxes)
    if path.resolve() == contents.root.resolve():
        tables = [each for each in contents.tables if holds_boxes(each.table)]
        finder.search(contents.root, contents.files, tables)
    else:
        finder.read(path, contents.files)
    return finder


def _placed(
    finder: Finder, options: FolderOptions, names: ClassNames, faults: Faults
) -> tuple[Placed, list[str]]:
    annotations, units = finder.annotations, options.box_units
    classes.rename(annotations, names)
    if options.as_in_format_2:
        annotations = {name: replace(each, size=None) for name, each in annotations.items()}
        units = units or "pixels"
    boxes, note = placed(finder.root, annotations, units, faults)
    notes = [f"The boxes are from {some_of(finder.sources, 6)}.", note]
    if finder.orphans:
        notes.append(f"Not used, with no picture: {some_of(finder.orphans)}.")
    return boxes, notes
