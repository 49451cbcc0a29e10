"""Format rows as Markdown or CSV, so that users' text is never read as markup or a formula."""

import csv
import io
import math
import re
from collections.abc import Sequence
from typing import Any

Rows = Sequence[dict[str, Any]]
Estimate = tuple[float, float, float]  # a value and its interval's ends, which may be NaN
# An underscore inside a word has no meaning in Markdown.
_SPECIAL = re.compile(r"([\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_]))")
# A signed number, or signs alone as in the grades + and ++, is no formula.
_HARMLESS = re.compile(r"[+-]+|[+-][0-9.,]+([eE][+-]?[0-9]+)?%?")


def shown(value: Any) -> str:
    """Format a cell: floats to three figures, large numbers with commas, and None as a dash."""
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"
    if value is None:
        return "–"
    return f"{value:,}" if type(value) is int else str(value)


def interval_text(estimate: Estimate | None, places: int = 2, unit: float = 1) -> str | None:
    if estimate is None or math.isnan(estimate[0]):
        return None
    mean, low, high = (f"{unit * value:.{places}f}" for value in estimate)
    return mean if math.isnan(estimate[1]) else f"{mean} ({low} to {high})"


def interval_columns(name: str, estimate: Estimate) -> dict[str, float | None]:
    ends = zip(("", "_low", "_high"), estimate, strict=True)
    return {name + end: None if math.isnan(value) else value for end, value in ends}


def escaped(text: str) -> str:
    return _SPECIAL.sub(r"\\\1", " ".join(text.split()))


def markdown(rows: Rows, escape: bool = True) -> str:
    def cell(value: Any) -> str:
        return escaped(shown(value)) if escape else shown(value)

    lines = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "\n".join(f"| {' | '.join(map(cell, line))} |" for line in lines)


def as_csv(rows: Rows, header: bool = True) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    lines = [*rows[:header], *(row.values() for row in rows)]
    writer.writerows(map(_no_formula, line) for line in lines)
    return text.getvalue()


def as_written(cell: str) -> str:
    """Take off the apostrophe that `as_csv` puts before text that a spreadsheet would run."""
    return re.sub(r"^'(?=[=+\-@])", "", cell)


def _no_formula(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    risky = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if risky and not _HARMLESS.fullmatch(value) else value
