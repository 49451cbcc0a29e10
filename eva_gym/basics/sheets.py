"""Read tables of text and numbers, in the many forms in which people and spreadsheets save them.

The header is the first line that has the caller's columns, and the separator is the one that splits
that line. `csv.Sniffer` finds no separator in a file with a title above its header.
"""

import csv
import io
import itertools
import math
import re
import sys
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import webencodings

MAX_BYTES = 500 * 2**20
HEADER_WITHIN = 200  # the header may follow this many lines of titles and comments
SEPARATORS = ",;\t| "
SAMPLE = 200  # the number of rows that are used to recognise a column by its content
ROW_NUMBERS = re.compile(r"|X(\.\d+)?|Unnamed: [\d.]+|\.\.\.\d+")  # as R and pandas name them
BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "none", ".", "-")
GROUPED = re.compile(r"[+−-]?[1-9]\d?[.,]\d{3}")  # 1,234 could mean 1234 or 1.234


@dataclass(frozen=True)
class Sheet:
    path: Path
    lines: list[int]  # each row's line number in the file
    columns: dict[str, list[str]]

    def place(self, row: int) -> str:
        return f"{self.path}, line {self.lines[row]}"

    def refusal(self, row: int, problem: str) -> ValueError:
        return ValueError(f"{self.place(row)}: {problem}")

    def check_spelling(self, name: str) -> None:
        """Refuse names that differ only slightly, since `Ann` and `ANN.` may be one or two."""
        spelled: dict[str, str] = {}
        for cell in dict.fromkeys(self.columns.get(name, ())):
            bare = unicodedata.normalize("NFKC", cell).casefold().rstrip(". \0")
            if spelled.setdefault(bare, cell) != cell:
                problem = f"the {name} {cell!r} is nearly {spelled[bare]!r}."
                advice = "Spell one name in one way, and two names more differently."
                raise self.refusal(self.columns[name].index(cell), f"{problem} {advice}")

    def numbers(self, name: str) -> np.ndarray:
        """Parse a column, with NaN for blanks. Its decimal mark may be a point or a comma."""
        cells = self.columns[name]
        values = dict.fromkeys(cells, np.nan)  # Each different cell is parsed once.
        filled = [cell for cell in values if cell.lower() not in BLANKS]
        commas, points = ([cell for cell in filled if mark in cell] for mark in ",.")
        grouped = (commas or points) and all(map(GROUPED.fullmatch, commas + points))
        if (commas and points) or (grouped and (commas or any(map(str.isdecimal, filled)))):
            cell = (commas or points)[0]
            raise self.refusal(
                cells.index(cell),
                f"{name} is {cell!r}, whose mark may be for thousands or for decimals. "
                "Save the numbers without thousands separators, and with one kind of decimal mark.",
            )
        for cell in filled:
            try:
                values[cell] = float(cell.replace("−", "-").replace(",", "."))
            except ValueError:
                values[cell] = math.inf
            if math.isinf(values[cell]):
                problem = f"{name} is {cell!r}. Write a plain number there."
                raise self.refusal(cells.index(cell), problem)
        return np.array([values[cell] for cell in cells], float)


@dataclass(frozen=True)
class Table:
    """A candidate table: a file's lines, with a guess at the header line and the separator."""

    path: Path
    lines: list[str]
    start: int  # the number of lines before the rows
    separator: str
    header: list[str]

    @cached_property
    def sample(self) -> list[list[str]]:
        return [cells for _, cells in itertools.islice(self._rows(), SAMPLE)]

    def columns_named(self, name: str, aliases: Mapping[str, str] = {}) -> list[int]:
        """Find the columns with this name, or else an alias. Ignore case and units in brackets."""
        names = [plain_name(cell) for cell in self.header]
        found = [at for at, each in enumerate(names) if each == name]
        numbering = len(list(itertools.takewhile(ROW_NUMBERS.fullmatch, self.header)))
        found = [at for at in found if at >= numbering] or found
        return found or [at for at, each in enumerate(names) if aliases.get(each) == name]

    def places(self, names: Collection[str], aliases: Mapping[str, str] = {}) -> dict[str, int]:
        """Return the index of each named column that exists. Refuse duplicate columns."""
        found = {name: self.columns_named(name, aliases) for name in names}
        for name, places in found.items():
            if len(places) > 1:
                both = " and ".join(repr(self.header[at]) for at in places[:2])
                raise ValueError(f"{self.path} has two columns for {name}: {both}. Rename one.")
        return {name: places[0] for name, places in found.items() if places}

    def sheet(self, places: Mapping[str, int]) -> Sheet:
        sheet = Sheet(self.path, [], {name: [] for name in places})
        titles = [(at, self.header[at].lower()) for at in places.values()]
        for line, cells in self._rows():
            if all(cells[at].lower() == title for at, title in titles):
                continue  # the header again
            sheet.lines.append(line)
            if any(cells[len(self.header) :]):
                raise sheet.refusal(
                    -1, "it has more cells than the header. Quote any that hold commas."
                )
            for name, at in places.items():
                sheet.columns[name].append(sys.intern(cells[at]))  # Most cells repeat.
        return sheet

    @cached_property
    def _has_row_names(self) -> bool:
        """Whether each row starts with a unique name that has no header, as R writes them."""
        seen = set()
        for _, cells in self._split():
            if len(cells) != len(self.header) + 1 or cells[0] in seen or not cells[-1]:
                return False
            seen.add(cells[0])
        return True

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        for line, cells in self._split():
            yield line, cells[self._has_row_names :] + [""] * (len(self.header) - len(cells))

    def _split(self) -> Iterator[tuple[int, list[str]]]:
        body = itertools.islice(self.lines, self.start, None)
        reader = csv.reader(body, delimiter=self.separator, skipinitialspace=True, strict=True)
        try:
            for row in reader:
                if any(cells := list(map(str.strip, row))):
                    yield self.start + reader.line_num, cells
        except csv.Error as error:
            place = f"{self.path}, line {self.start + reader.line_num}"
            raise ValueError(f"{place}: {error}. Check its quotation marks.") from error


def read_text(path: Path, format_to_save: str = "UTF-8") -> str:
    try:
        return webencodings.decode(path.read_bytes(), "utf-8", errors="strict")[0]
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not Unicode text. Save it as {format_to_save}.") from error


def possible_tables(path: Path) -> Iterator[Table]:
    """Yield a candidate table for each early line, and for each separator that splits it."""
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise ValueError(
            f"{path} must be a file of at most {MAX_BYTES >> 20} MB. Check the path, or split the "
            "file."
        )
    text = read_text(path, "CSV UTF-8")
    # macOS takes accents apart, so one name may come in two forms.
    lines = list(io.StringIO(unicodedata.normalize("NFC", text), newline=None))
    for number, line in enumerate(lines[:HEADER_WITHIN], 1):
        for separator in SEPARATORS:
            row = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True))
            if sum(map(bool, header := [cell.strip() for cell in row])) > 1:
                yield Table(path, lines, number, separator, header)


def read_sheet(
    path: Path, needed: Collection[str], optional: Collection[str], aliases: Mapping[str, str] = {}
) -> Sheet:
    for table in possible_tables(path):
        if all(table.columns_named(name, aliases) for name in needed):
            return table.sheet(table.places([*needed, *optional], aliases))
    raise no_header(path, needed)


def no_header(path: Path, needed: Collection[str], other_remedy: str = "") -> ValueError:
    return ValueError(
        f"{path} has no header with the columns {', '.join(needed)}. Name them so, and separate "
        f"them by commas, semicolons or tabs.{other_remedy}"
    )


def plain_name(title: str) -> str:
    """Normalise a title: `Fixation point X [px]` and `Fixation.point.X` give `fixation_point_x`."""
    return re.sub(r"[ .-]+", "_", re.split(r"[(\[]", title)[0].strip(" .").lower())
