"""The result of `eva_gym.controls`, as a table and as a figure."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from eva_gym.basics.figures import BLUE, figure
from eva_gym.basics.tables import interval_text, markdown

Controls = dict[str, dict[str, Any]]
NAMES = {
    "own": "its own",
    "swapped": "another image's",
    "fixed": "one fixed path",
    "random": "random",
    "center": "the centre",
}


def with_interval(entry: dict[str, Any], key: str = "accuracy") -> str | None:
    """Format `accuracy` or `lead` in per cent, with its interval."""
    if key not in entry:
        return None
    low, high = entry["interval" if key == "accuracy" else "lead_interval"]
    return interval_text((entry[key], low, high), places=1, unit=100)


def controls_table(found: Controls) -> str:
    rows = []
    for name, entry in found.items():
        row = {"Fixations": NAMES[name], "Accuracy, %": with_interval(entry)}
        row["Lead of its own, points"] = with_interval(entry, "lead")
        if part := entry.get("with_object"):
            row["With an object, %"] = with_interval(part)
            row["Lead there"] = with_interval(part, "lead")
            row["Objects hit, %"] = f"{100 * part['hit_rate']:.1f}"
        rows.append(row)
    return f"{markdown(rows)}\n\nIn brackets are 95% intervals over images; a lead's is paired."


def controls_figure(found: Controls) -> Figure:
    """Plot the accuracies and leads from `eva_gym.controls`, with their 95% intervals."""
    parts = {"All images": list(found.values())}
    if "with_object" in found["own"]:
        parts["Images with an object"] = [entry["with_object"] for entry in found.values()]
    with figure(9, 0.4 + 2.1 * len(parts)) as sheet:
        grid = sheet.subplots(len(parts), 2, sharey=True, squeeze=False)
        for (left, right), (title, entries) in zip(grid, parts.items(), strict=True):
            _draw(left, entries, "accuracy", "interval")
            _draw(right, entries, "lead", "lead_interval")
            left.set(xlabel=f"{title}: accuracy, %")
            right.set(xlabel="Lead of its own fixations, points")
            right.axvline(0, color="black", linewidth=0.8, linestyle=":")
        grid[0, 0].set_yticks(range(len(found)), [NAMES[name] for name in found])
        grid[0, 0].set_ylim(len(found) - 0.5, -0.9)
        return sheet


def _draw(axes: Any, entries: list[dict[str, Any]], key: str, interval: str) -> None:
    for row, entry in enumerate(entries):
        if key in entry:
            value = 100 * entry[key]
            axes.plot(100 * np.array(entry[interval]), [row, row], color=BLUE)
            axes.plot(value, row, "o", color=BLUE)
            axes.annotate(
                f"{value:.1f}", (value, row), (0, 5), textcoords="offset points", ha="center"
            )
    axes.margins(x=0.1)
