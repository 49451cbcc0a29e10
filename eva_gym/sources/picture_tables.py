"""The tables under a root that have a row for each picture, whatever else they say of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from eva_gym.basics.sheets import ROW_NUMBERS, Sheet, Table, possible_tables
from eva_gym.sources.faults import Faults
from eva_gym.sources.listing import ANNOTATION_FOLDERS, folder_of, stem_of
from eva_gym.sources.masks import MASK_WORD
from eva_gym.sources.names import FileNames, has_picture_suffix
from eva_gym.sources.split_folders import split_in

SPLIT_COLUMNS = dict.fromkeys(["set", "subset", "partition", "data_set", "dataset"], "split")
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

    @property
    def path(self) -> Path:
        return self.table.path

    @property
    def header(self) -> list[str]:
        return self.table.header

    @cached_property
    def image_column(self) -> int:
        found = self.names.columns_in(self.table)
        # Row numbers may pass for the names of numbered pictures, and masks have names too.
        plain = [at for at in found if not ROW_NUMBERS.fullmatch(self.header[at])] or found
        plain = [at for at in plain if not MASK_WORD.search(self.header[at])] or plain
        return max(plain, key=lambda at: len({row[at] for row in self.table.sample}))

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

    def rows(self, columns: Sequence[int], faults: Faults | None) -> Iterator[Row]:
        """The rows in which one of `columns` is filled. Without `faults`, bad ones are skipped."""
        sheet, faults = self.sheet({str(at): at for at in columns}), faults or Faults()
        for row, written in enumerate(sheet.columns["image"]):
            if any(cells := [sheet.columns[str(at)][row] for at in columns]):
                with faults.caught("rows"):
                    picture = picture_meant(self.names, written, sheet.place(row))
                    yield Row(picture, self.split_of(sheet, row), sheet.place(row), cells)

    def split_of(self, sheet: Sheet, row: int) -> str | None:
        if self.split_column is None:
            return split_in(self.path.stem)
        if split := split_in(sheet.columns["split"][row]):
            return split
        raise sheet.refusal(row, "the split is not train, val or test. Write one of these.")


def picture_meant(names: FileNames, written: str, place: str) -> str:
    """A name that fits both a picture and its mask means the picture."""
    pictures = [name for name in names.candidates(written) if not MASK_WORD.search(name)]
    is_settled = len(pictures) == 1 < len(names.candidates(written))
    return pictures[0] if is_settled else names.meant_by(written, place)


def table_files(files: Sequence[str], pictures: Sequence[str]) -> list[str]:
    """The files that may be tables of pictures: in the root, a split's folder or `annotations`.

    A competition's sample of answers looks like labels, and holds none. A file that is named after
    one picture is about that picture alone.
    """
    stems = set(map(stem_of, pictures))

    def is_in_place(file: str) -> bool:
        folder = folder_of(file).rpartition("/")[2]
        is_for_tables = split_in(folder) or folder.lower() in ANNOTATION_FOLDERS
        return not folder or (bool(is_for_tables) and not file.lower().endswith(".txt"))

    return [
        file
        for file in files
        if file.lower().endswith(SUFFIXES) and "submission" not in file.lower()
        if stem_of(file) not in stems and is_in_place(file)
    ]


def picture_table(path: Path, root: Path, pictures: Sequence[str]) -> PictureTable | None:
    """Its header is the line before the first that names a picture, unless it has none."""
    names = FileNames(_within_reach(path, root, pictures), root)

    def is_a_row(cells: list[str]) -> bool:
        return any(has_picture_suffix(cell) or names.candidates(cell) for cell in cells)

    for table in possible_tables(path):
        if is_a_row(table.header):
            numbers = [str(number + 1) for number in range(len(table.header))]
            table = replace(table, start=table.start - 1, header=numbers)
        if table.sample and is_a_row(table.sample[0]) and names.columns_in(table):
            return PictureTable(table, names)
    return None


def _within_reach(path: Path, root: Path, pictures: Sequence[str]) -> Sequence[str]:
    """`train/0.jpg` and `test/0.jpg` are told apart by the table's name, or by its folder."""
    folder = path.parent.name if path.parent.resolve() != root.resolve() else ""
    if not (split := split_in(path.stem) or split_in(folder)):
        return pictures
    folders = {each for each in set(map(folder_of, pictures)) if split_in(each) == split}
    return [name for name in pictures if folder_of(name) in folders] or pictures
