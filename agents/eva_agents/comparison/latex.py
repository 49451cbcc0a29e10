"""Rows as a LaTeX table, in which users' text stays text."""

from typing import Any

from eva_gym.basics.tables import Rows, shown

PREAMBLE = "% Needs \\usepackage{booktabs,adjustbox} and \\usepackage[T1]{fontenc}.\n"
_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "#$%&_{}"},
        # In braces, these start no ligature, and no optional argument of the row before.
        **{character: f"{{{character}}}" for character in "-[]*!?'"},
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\textquotedbl{}",
        "±": r"$\pm$",
        "×": r"$\times$",
        "–": "--",
    }
)


def latex_text(value: Any) -> str:
    return " ".join(shown(value).split()).translate(_ESCAPES)


def latex_table(rows: Rows, caption: str) -> str:
    """Return a table whose first column is left-aligned, and whose others are right-aligned."""
    head, *body = (
        " & ".join(map(latex_text, line)) + r" \\"
        for line in (rows[0], *(row.values() for row in rows))
    )
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{latex_text(caption)}}}",
        r"\begin{adjustbox}{max width=\linewidth}",
        rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}",
        *(r"\toprule", head, r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}",
        r"\end{adjustbox}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
