"""Find and read the tables under a root that have a row for each picture."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from eva_gym.basics.sheets import ROW_NUMBERS, Sheet, Table, plain_name, possible_tables
from eva_gym.sources.faults import Faults
from eva_gym.sources.listing import ANNOTATION_FOLDERS, folder_of, stem_of
from eva_gym.sources.masks import MASK_WORD
from eva_gym.sources.names import FileNames, has_picture_suffix
from eva_gym.sources.split_folders import is_only_a_split, split_in

SPLIT_COLUMNS = dict.fromkeys(["set", "subset", "partition", "data_set", "dataset"], "split")
IMAGE_TITLE = re.compile(r"(image|img|picture|photo|file|isic)_?(id|name|path|file|filename)?|path")
TABLE_FOLDERS = (*ANNOTATION_FOLDERS, "meta", "metadata", "csv", "tables")
SUFFIXES = (".csv", ".tsv", ".txt")


class Row(NamedTuple):
    picture: str
    split: str | None  # if the row or the table's name says
    place: str
    cells: list[str]


@dataclass(frozen=True)
class PictureTable:
    table: Table
    names: FileNames
    image_column: int

    @property
    def path(self) -> Path:
        return self.table.path

    @property
    def header(self) -> list[str]:
        return self.table.header

    @cached_property
    def split_column(self) -> int | None:
        named = self.table.columns_named("split", SPLIT_COLUMNS)
        return next((at for at in named if any(split_in(r[at]) for r in self.table.sample)), None)

    @property
    def other_columns(self) -> list[int]:
        taken = (self.image_column, self.split_column)
        titles = enumerate(self.header)
        return [at for at, title in titles if at not in taken and not ROW_NUMBERS.fullmatch(title)]

    def sheet(self, columns: dict[str, int]) -> Sheet:
        split = {} if self.split_column is None else {"split": self.split_column}
        return self.table.sheet({"image": self.image_column, **split, **columns})

    def rows(self, columns: Sequence[int], faults: Faults) -> Iterator[Row]:
        """Yield the rows in which at least one of `columns` is filled."""
        sheet = self.sheet({str(at): at for at in columns})
        for row, written in enumerate(sheet.columns["image"]):
            if any(cells := [sheet.columns[str(at)][row] for at in columns]):
                with faults.caught("rows"):
                    picture = picture_meant(self.names, written, sheet.place(row))
                    yield Row(picture, self.split_of(sheet, row), sheet.place(row), cells)

    def column(self, at: int) -> list[tuple[str, str]]:
        """Return (picture, cell) for each filled cell. Skip rows about unknown pictures."""
        columns = self.table.sheet({"image": self.image_column, "cell": at}).columns
        named = zip(map(self.names.candidates, columns["image"]), columns["cell"], strict=True)
        return [(name, cell) for names, cell in named for name in names if cell]

    def splits(self) -> dict[str, str]:
        """Return each picture's split, if a column or the table's file name states one."""
        if self.split_column is not None:
            cells = self.column(self.split_column)
        else:
            listed = self.column(self.image_column) if is_only_a_split(self.path.stem) else []
            cells = [(name, self.path.stem) for name, _ in listed]
        return {name: split for name, cell in cells if (split := split_in(cell))}

    def split_of(self, sheet: Sheet, row: int) -> str | None:
        if self.split_column is None:
            return split_in(self.path.stem)
        if split := split_in(sheet.columns["split"][row]):
            return split
        raise sheet.refusal(row, "the split is not train, val or test. Write one of these.")


def picture_meant(names: FileNames, written: str, place: str) -> str:
    """Return the picture that a name refers to, preferring a picture to its mask."""
    pictures = [name for name in names.candidates(written) if not MASK_WORD.search(name)]
    is_settled = len(pictures) == 1 < len(names.candidates(written))
    return pictures[0] if is_settled else names.meant_by(written, place)


def table_files(files: Sequence[str], pictures: Sequence[str]) -> list[str]:
    """Return the possible tables of pictures: in the root, a split's folder or `annotations`.

    A competition's sample submission is skipped, because it only looks like labels. So is a file
    that is named after a single picture.
    """
    stems = set(map(stem_of, pictures))

    def is_in_place(file: str) -> bool:
        folder = folder_of(file).rpartition("/")[2]
        is_for_tables = split_in(folder) or folder.lower() in TABLE_FOLDERS
        return not folder or (bool(is_for_tables) and not file.lower().endswith(".txt"))

    return [
        file
        for file in files
        if file.lower().endswith(SUFFIXES) and "submission" not in file.lower()
        if stem_of(file) not in stems and is_in_place(file)
    ]


class NoPictureNamed(ValueError):
    """Raised when a table names pictures, but none of those in the folder."""


def picture_table(
    path: Path, root: Path, pictures: Sequence[str], ignores_folders: bool = False
) -> PictureTable | None:
    """Read a table that names pictures, or return None if it names none.

    Its header is the line with a title such as `image`, or else the line before the first picture.
    """
    names, stranger = FileNames(_within_reach(path, root, pictures), root, ignores_folders), None

    def is_a_row(cells: list[str]) -> bool:
        return any(has_picture_suffix(cell) or names.candidates(cell) for cell in cells)

    for table in possible_tables(path):
        if is_a_row(table.header):
            numbers = [str(number + 1) for number in range(len(table.header))]
            table = replace(table, start=table.start - 1, header=numbers)
        titled = [at for at, title in enumerate(table.header) if _is_an_image_title(title)]
        if not table.sample or not (titled or is_a_row(table.sample[0])):
            continue
        if columns := _image_columns(table, titled, names):
            return PictureTable(table, names, _likeliest(table, columns))
        if titled:
            stranger = stranger or table.sample[0][titled[0]]
            if has_picture_suffix(stranger):
                break
    if stranger:
        raise NoPictureNamed(names_no_picture(path, stranger))
    return None


def _image_columns(table: Table, titled: list[int], names: FileNames) -> list[int]:
    """Return the columns that name pictures, preferring file names and usual titles.

    A match alone is weak evidence, because classes and patients may be numbered like pictures.
    """
    first, found = table.sample[0], names.columns_in(table)
    if any(has_picture_suffix(first[at]) for at in found):
        return found
    # A table may list many more pictures than the folder holds.
    cells = {at: table.sheet({"image": at}).columns["image"] for at in titled}
    matching = [at for at in titled if any(map(names.candidates, cells[at]))]
    return matching or ([] if any(has_picture_suffix(first[at]) for at in titled) else found)


def _is_an_image_title(title: str) -> bool:
    return bool(IMAGE_TITLE.fullmatch(plain_name(title)))


def names_no_picture(path: Path, first_name: str) -> str:
    return (
        f"{path} names none of the pictures. Its first name is {first_name!r}. A name's folders "
        "must be those of its picture, unless the pictures lie directly in the root."
    )


def _likeliest(table: Table, columns: list[int]) -> int:
    """Choose the picture column, avoiding columns of row numbers or of masks."""
    plain = [at for at in columns if not ROW_NUMBERS.fullmatch(table.header[at])] or columns
    plain = [at for at in plain if not MASK_WORD.search(table.header[at])] or plain
    return max(plain, key=lambda at: len({row[at] for row in table.sample}))


def _within_reach(path: Path, root: Path, pictures: Sequence[str]) -> Sequence[str]:
    """Return the pictures in the split that the table's name or folder indicates, or all.

    This distinguishes `train/0.jpg` from `test/0.jpg`.
    """
    folder = path.parent.name if path.parent.resolve() != root.resolve() else ""
    if not (split := split_in(path.stem) or split_in(folder)):
        return pictures
    folders = {each for each in set(map(folder_of, pictures)) if split_in(each) == split}
    return [name for name in pictures if folder_of(name) in folders] or pictures
