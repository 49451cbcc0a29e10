"""Labels from a table that names the pictures, in place of class folders."""

from collections.abc import Iterator, Sequence

from eva_gym.basics.sheets import plain_name
from eva_gym.sources.annotations.table import holds_boxes
from eva_gym.sources.class_names import NONE, ClassNames
from eva_gym.sources.contents import Contents
from eva_gym.sources.faults import Faults, counted, some_of
from eva_gym.sources.groups import is_group_column
from eva_gym.sources.labelling import Labelling
from eva_gym.sources.listing import name_under
from eva_gym.sources.options import FolderOptions
from eva_gym.sources.picture_tables import PictureTable, Row
from eva_gym.sources.split_folders import split_in

LABELS = ("label", "labels", "class", "class_name", "label_name", "category", "target")
MAYBE_MISSING = ("na", "n/a", "nan", "null")
YES, NO = ("1", "1.0", "1,0", "true"), ("0", "0.0", "0,0", "false")
ONE_HOT = 0.8  # Columns count as one-hot classes if this fraction of rows has exactly one 1.


def labels_from_tables(
    contents: Contents, options: FolderOptions, names: ClassNames, faults: Faults
) -> Labelling | None:
    found, first_rows, several = Labelling({}, {}, []), dict[str, Row](), []
    for table in _tables(contents, options):
        if not (columns := _label_columns(table, options.label_column, options.group_columns)):
            continue
        found.tables.append(table)
        found.label_columns |= {table.header[at] for at in columns}
        for row in _labelled_rows(table, columns, faults):
            if _is_missing(row, len(columns) > 1, options, names, faults):
                continue
            first = first_rows.setdefault(row.picture, row)
            if first.cells != row.cells or len({first.split, row.split} - {None}) > 1:
                faults.add("twice", _disagreement(first, row))
            if row.split:
                found.given[row.picture] = row.split
    for name, row in sorted(first_rows.items()):
        classes = {names.renamed(label) for label in row.cells} - {None}
        if len(classes) == 1:
            found.labels[name] = str(classes.pop())
        elif classes:
            several.append(f"{name} in {row.place}")
    if several and options.mixed != "skip":
        faults.add(
            "mixed",
            f"{len(several):,} pictures have several classes ({some_of(several)}). Give --mixed "
            "skip to leave them out, or use --merge-classes or --ignore-classes.",
        )
    if not found.tables:
        return None
    used = (name_under(contents.root, each.path) for each in found.tables)
    found.notes.append(f"The labels are from {', '.join(used)}.")
    if count := len(contents.pictures) - len(first_rows):
        found.notes.append(f"Left out, with no label: {counted(count)}.")
    if several:
        found.notes.append(f"Left out, with several classes: {counted(len(several))}.")
    if count := len(first_rows) - len(found.labels) - len(several):
        found.notes.append(f"Left out, of ignored classes: {counted(count)}.")
    return found


def _tables(contents: Contents, options: FolderOptions) -> list[PictureTable]:
    if options.labels is not None:
        path = contents.place(options.labels)
        if table := contents.table(path):
            return [table]
        raise ValueError(
            f"{path} labels no picture in {contents.root}. It needs their names and classes."
        )
    boxes = options.boxes and contents.place(options.boxes).resolve()
    tables = [each for each in contents.tables if each.path.resolve() != boxes]
    if options.as_in_format_2 and (
        in_root := [t for t in tables if t.path.parent == contents.root]
    ):
        return in_root
    return [each for each in tables if options.wants_a_table or not holds_boxes(each.table)]


def _is_missing(
    row: Row, one_hot: bool, options: FolderOptions, names: ClassNames, faults: Faults
) -> bool:
    """Return whether a row's label seems to be missing, and ask the user to confirm.

    `NA` could mean North America, and a row with no 1 could show none of the classes.
    """
    label = row.cells[0]
    if not (label == NONE if one_hot else label.lower() in MAYBE_MISSING):
        return False
    if label in options.known_classes or names.mentions(label):
        return False
    if not options.as_in_format_2:
        what = "A row with no 1" if one_hot else f"The label {label!r}"
        faults.add(
            "missing",
            f"{what} in {row.place.rpartition(', ')[0]} may be a class, or a missing label. Give "
            f"--merge-classes {label}={label} if it is a class, or --ignore-classes {label} to "
            "leave those pictures out.",
        )
    return True


def _disagreement(first: Row, row: Row) -> str:
    def said(each: Row) -> str:
        return repr("+".join(each.cells)) + (f" in {each.split}" if each.split else "")

    return (
        f"{row.place}: {row.picture} is {said(row)}, but {said(first)} in {first.place}. Give each "
        "picture one class and one split, or choose a table with --labels FILE."
    )


def _label_columns(table: PictureTable, told: str | None, groups: str | None) -> list[int]:
    """Return the label column, or one one-hot column per class, or [] if there are no labels."""
    rest = table.other_columns
    if told:
        by_title = {plain_name(table.header[at]): at for at in rest}
        titles = [told] if plain_name(told) in by_title else told.split(",")
        if all(plain_name(title) in by_title for title in titles):
            return [by_title[plain_name(title)] for title in titles]
    else:
        named = [at for at in rest if plain_name(table.header[at]) in LABELS]
        grouping = [plain_name(title) for title in (groups or "").split(",")]
        ungrouped = [at for at in rest if plain_name(table.header[at]) not in grouping]
        others = [at for at in ungrouped if not is_group_column(table.header[at])]
        if not others and not any(plain_name(table.header[at]).isalpha() for at in ungrouped):
            return []  # It has only columns like patient_id. A plain `group` could be the label.
        for found in (named, ungrouped):
            if len(found) == 1:
                return found
        if _are_one_hot(table, others):
            return others
        rest = named or rest
    if not rest or split_in(table.path.stem) == "test":
        return []
    raise ValueError(
        f"Which column of {table.path} holds the classes? Give --label-column (in Python, "
        f"label_column=) one of: {', '.join(table.header[at] for at in rest)}. If each class has "
        "a column of 0 and 1, list those with commas. If none does, give --labels-from."
    )


def _labelled_rows(table: PictureTable, columns: Sequence[int], faults: Faults) -> Iterator[Row]:
    """Yield the rows, each with its classes as `cells`. One-hot columns can give several."""
    if len(columns) == 1:
        sheet = table.sheet({"label": columns[0]})
        with faults.caught("spelling"):
            sheet.check_spelling("label")
        if table.header[columns[0]] in sheet.columns["label"]:
            place = f"{table.path}, line {table.table.start}"
            faults.add("rows", f"{place}: it names none of the pictures, and is no header.")
        yield from (row for row in table.rows(columns, faults) if row.cells != ["#N/A"])
        return
    for row in table.rows(columns, faults):
        marks = {
            table.header[at]: cell.lower() for at, cell in zip(columns, row.cells, strict=True)
        }
        if odd := [name for name, mark in marks.items() if mark not in (*YES, *NO, "")]:
            faults.add("marks", f"{row.place}: {odd[0]} is {marks[odd[0]]!r}. Write 0 or 1 there.")
        else:
            yield row._replace(
                cells=[name for name, mark in marks.items() if mark in YES] or [NONE]
            )


def _are_one_hot(table: PictureTable, columns: Sequence[int]) -> bool:
    rows = [[row[at].lower() for at in columns] for row in table.table.sample]
    rows = [row for row in rows if any(row)]
    are_marks = all(cell in (*YES, *NO, "") for row in rows for cell in row)
    with_one = sum(sum(cell in YES for cell in row) == 1 for row in rows)
    return len(columns) > 1 and are_marks and with_one >= ONE_HOT * len(rows) > 0
