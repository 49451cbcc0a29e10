"""Labels from a table that names the pictures, in place of class folders."""

import warnings
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from eva_gym.basics.sheets import ROW_NUMBERS, Table, plain_name, possible_tables
from eva_gym.sources.files import Labelled
from eva_gym.sources.listing import is_litter, pictures, subfolders
from eva_gym.sources.names import FileNames, has_picture_suffix
from eva_gym.sources.split_folders import split_in

LABELS = ("label", "labels", "class", "class_name", "label_name", "category", "target")
SPLIT_COLUMNS = dict.fromkeys(["set", "subset", "partition", "data_set", "dataset"], "split")
SUFFIXES = (".csv", ".tsv", ".txt")
MISSING = ("", "NA", "NaN", "nan", "#N/A")


def tables_in(root: Path) -> list[Path]:
    """A competition's sample of answers looks like labels, and holds none."""
    files = (path for path in sorted(root.iterdir()) if path.suffix.lower() in SUFFIXES)
    return [p for p in files if not is_litter(p.name) and "submission" not in p.name.lower()]


def read_labels(
    root: Path, paths: list[Path], column: str | None, chosen: bool
) -> tuple[dict[str, Labelled], str]:
    """Each split's pictures, and a note. Tables not `chosen` may be about other things."""
    folders = subfolders(root).values()
    files = [name for name in pictures(root, root) if "/" not in name]
    files += [name for folder in folders for name in pictures(folder, root)]
    files = sorted(filter(has_picture_suffix, files))
    given: dict[str, Labelled] = defaultdict(dict)
    places: dict[str, tuple[str, str, str]] = {}
    used = []
    for path in paths:
        # train/0.jpg and test/0.jpg are told apart by the name of the table.
        own = {k for k in subfolders(root) if split_in(k) and split_in(k) == split_in(path.stem)}
        names = FileNames([f for f in files if f.partition("/")[0] in own] or files)
        table = _table_of_pictures(path, names, chosen)
        for name, split, label, place in _rows(table, names, column) if table else ():
            if (first := places.setdefault(name, (split, label, place)))[:2] != (split, label):
                raise ValueError(
                    f"{place}: {name} is {label!r} in {split}, but {first[1]!r} in {first[0]} in "
                    f"{first[2]}. Give each picture one class and one split, or choose a table "
                    "with --labels FILE."
                )
            given[split][name] = label
            used.append(path.name)
    if chosen and not places:
        raise ValueError(
            f"{paths[0]} labels no picture in {root}. It needs their names and classes."
        )
    if places and "train" not in given:
        raise ValueError(f"The labels in {root} have no train split. Rename the table, or add one.")
    note = f"The labels are from {', '.join(dict.fromkeys(used))}."
    note += f" Left out, with no label: {n:,} pictures." if (n := len(files) - len(places)) else ""
    return {split: dict(sorted(each.items())) for split, each in given.items()}, note


def warn_of_other_labels(root: Path, classes: Iterable[str], paths: list[Path]) -> None:
    """Folders such as `part_1` and `part_2`, beside a table of the real classes."""
    folded = {name.casefold() for name in classes}
    for path in (path for path in paths if path.suffix.lower() != ".txt"):
        try:
            table = next(possible_tables(path), None)
            cells = {cell.casefold() for row in table.sample for cell in row} if table else set()
            ours = table and FileNames(pictures(root, root)).columns_in(table)
        except ValueError:
            continue
        if ours and not cells & folded:
            warnings.warn(
                f"The classes are taken from the folders in {root}. If they are those in "
                f"{path.name}, give --labels {path.name} (in Python, labels=).",
                stacklevel=2,
            )


def _table_of_pictures(path: Path, names: FileNames, chosen: bool) -> Table | None:
    """Its header is the line before the first that names a picture, unless it has none."""

    def is_a_row(cells: list[str]) -> bool:
        return any(has_picture_suffix(cell) or names.candidates(cell) for cell in cells)

    try:
        for table in possible_tables(path):
            if is_a_row(table.header):
                numbers = [str(number + 1) for number in range(len(table.header))]
                table = replace(table, start=table.start - 1, header=numbers)
            if table.sample and is_a_row(table.sample[0]) and names.columns_in(table):
                return table
    except ValueError:
        if chosen or path.suffix.lower() != ".txt":
            raise
    return None


def _rows(table: Table, names: FileNames, column: str | None) -> list[tuple[str, str, str, str]]:
    """The picture, its split, its label, and the place in the file."""
    if not (places := _places(table, names, column)):
        return []
    sheet, rows = table.sheet(places), []
    sheet.check_spelling("label")
    if table.header[places["label"]] in sheet.columns["label"]:
        raise ValueError(
            f"{table.path}, line {table.start}: it names none of the pictures, and is no header. "
            "Mend or delete it."
        )
    for row, label in enumerate(sheet.columns["label"]):
        if label in MISSING:
            continue
        name = names.meant_by(sheet.columns["image"][row], sheet.place(row))
        folder = name.partition("/")[0] if "/" in name else ""
        split = split_in(table.path.stem) or split_in(folder) or "train"
        if "split" in places and not (split := split_in(sheet.columns["split"][row]) or ""):
            raise sheet.refusal(row, "the split is not train, val or test. Write one of these.")
        rows.append((name, split, label, sheet.place(row)))
    return rows


def _places(table: Table, names: FileNames, column: str | None) -> dict[str, int]:
    """Empty if the table has no labels."""

    def variety(at: int) -> int:
        return len({row[at] for row in table.sample})

    found = names.columns_in(table)
    if len(found) > 1:  # row numbers may pass for the names of numbered pictures
        found = [at for at in found if not ROW_NUMBERS.fullmatch(table.header[at])] or found
    places = {"image": max(found, key=variety)}
    for at in table.columns_named("split", SPLIT_COLUMNS):
        if any(split_in(row[at]) for row in table.sample):
            places["split"] = at
    rest = [
        at
        for at, title in enumerate(table.header)
        if at not in places.values() and not ROW_NUMBERS.fullmatch(title)
    ]
    wanted = [plain_name(column)] if column else LABELS
    named = [at for at in rest if plain_name(table.header[at]) in wanted]
    if len(named) == 1 or (len(rest) == 1 and not column):
        return places | {"label": (named or rest)[0]}
    if not named and (not rest or split_in(table.path.stem) == "test"):
        return {}
    titles = ", ".join(table.header[at] for at in named or rest)
    raise ValueError(
        f"Which column of {table.path} holds the classes? Give --label-column (in Python, "
        f"label_column=) one of: {titles}."
    )
