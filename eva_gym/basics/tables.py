"""Rows as Markdown or CSV, in which users' text stays text."""

import csv
import io
import re
from collections.abc import Sequence
from typing import Any

Rows = Sequence[dict[str, Any]]
# An underscore inside a word has no meaning in Markdown.
_SPECIAL = re.compile(r"([\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_]))")


def shown(value: Any) -> str:
    """Numbers to three figures, or whole with commas; a dash for None."""
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"
    if value is None:
        return "–"
    return f"{value:,}" if type(value) is int else str(value)


def escaped(text: str) -> str:
    return _SPECIAL.sub(r"\\\1", " ".join(text.split()))


def markdown(rows: Rows, escape: bool = True) -> str:
    def cell(value: Any) -> str:
        return escaped(shown(value)) if escape else shown(value)

    lines = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "\n".join(f"| {' | '.join(map(cell, line))} |" for line in lines)


def as_csv(rows: Rows) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows([rows[0], *(map(_no_formula, row.values()) for row in rows)])
    return text.getvalue()


def _no_formula(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    risky = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if risky else value
