"""A table of text and numbers, as people and spreadsheets really save one."""

import csv
import io
import itertools
import re
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

MAX_BYTES = 500 * 2**20
HEADER_WITHIN = 200  # lines of titles and comments
BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "none", ".", "-")
GROUPED = re.compile(r"[+-]?[1-9]\d?[.,]\d{3}")  # 1,234: a thousand and more, or a little over one


@dataclass(frozen=True)
class Sheet:
    path: Path
    lines: list[int]  # in the file, of each row
    columns: dict[str, list[str]]

    def place(self, row: int) -> str:
        return f"{self.path}, line {self.lines[row]}"

    def refusal(self, row: int, problem: str) -> ValueError:
        return ValueError(f"{self.place(row)}: {problem}")

    def check_spelling(self, name: str) -> None:
        """`Ann` and `ANN.` may be one name or two."""
        spelled: dict[str, str] = {}
        for cell in dict.fromkeys(self.columns.get(name, ())):
            bare = unicodedata.normalize("NFKC", cell).casefold().rstrip(". \0")
            if spelled.setdefault(bare, cell) != cell:
                problem = f"the {name} {cell!r} is nearly {spelled[bare]!r}."
                advice = "Spell one name in one way, and two names more differently."
                raise self.refusal(self.columns[name].index(cell), f"{problem} {advice}")

    def numbers(self, name: str) -> np.ndarray:
        """A column with NaN for blanks. Its decimal mark is a point or a comma, but not both."""
        cells = [cell.replace("−", "-") for cell in self.columns[name]]
        cells = ["nan" if cell.lower() in BLANKS else cell for cell in cells]
        marked = [row for row, cell in enumerate(cells) if "," in cell or "." in cell]
        commas = [row for row in marked if "," in cells[row]]
        mixed = commas and any("." in cells[row] for row in marked)
        grouped = marked and all(GROUPED.fullmatch(cells[row]) for row in marked)
        if mixed or (grouped and (commas or any(cell.isdecimal() for cell in cells))):
            row = (commas or marked)[0]
            raise self.refusal(
                row,
                f"{name} is {cells[row]!r}, whose mark may be for thousands or for decimals. "
                "Save the numbers without thousands separators, and with one kind of decimal mark.",
            )
        values = np.empty(len(cells))
        for row, cell in enumerate(cells):
            try:
                values[row] = float(cell.replace(",", "."))
            except ValueError:
                values[row] = np.inf
        for row in np.flatnonzero(np.isinf(values))[:1]:
            raise self.refusal(row, f"{name} is {cells[row]!r}. Write a plain number there.")
        return values


def read_sheet(
    path: Path, needed: Collection[str], optional: Collection[str], aliases: Mapping[str, str] = {}
) -> Sheet:
    """Headers match in any letter case or by an alias, and a unit in brackets is ignored."""
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise ValueError(
            f"{path} must be a file of at most {MAX_BYTES >> 20} MB. Check, or split it."
        )
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from error
    start, separator, header = _header(path, text, needed, aliases)
    known = [name for name in header if name in (*needed, *optional)]
    if len(set(known)) < len(known):
        raise ValueError(f"{path} has two columns of one name among {known}. Remove one.")
    sheet = Sheet(path, [], {name: [] for name in known})
    places = [header.index(name) for name in known]
    body = itertools.islice(io.StringIO(text), start + 1, None)
    reader = csv.reader(body, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row] + [""] * (len(header) - len(row))
            if not any(cells) or all(_name(cells[at], aliases) == header[at] for at in places):
                continue  # empty, or the header again
            sheet.lines.append(start + 1 + reader.line_num)
            if any(cells[len(header) :]):
                raise sheet.refusal(
                    -1, "it has more cells than the header. Quote any that hold commas."
                )
            for name, place in zip(known, places, strict=True):
                sheet.columns[name].append(cells[place])
    except csv.Error as error:
        line = start + 1 + reader.line_num
        raise ValueError(f"{path}, line {line}: {error}. Check its quotation marks.") from error
    return sheet


def _header(
    path: Path, text: str, needed: Collection[str], aliases: Mapping[str, str]
) -> tuple[int, str, list[str]]:
    for number, line in enumerate(itertools.islice(io.StringIO(text), HEADER_WITHIN)):
        for separator in ",;\t|":
            cells = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True))
            names = [_name(cell, aliases) for cell in cells]
            if set(needed) <= set(names):
                return number, separator, names
    raise ValueError(
        f"{path} has no header with the columns {', '.join(needed)}. Name them so, and separate "
        "them by commas, semicolons or tabs."
    )


def _name(cell: str, aliases: Mapping[str, str]) -> str:
    name = re.split(r"[(\[]", cell)[0].strip().lower()
    return aliases.get(re.sub(r"[ -]", "_", name), name)
