"""The rows of `eva_gym.search_results`, as a table and as the plot of saccades against items."""

from typing import Any

from matplotlib.figure import Figure

from eva_gym.basics.figures import BLUE, figure
from eva_gym.basics.tables import markdown

Rows = list[dict[str, Any]]
NOTE = "In the mean of saccades, a wrong trial counts as many as an episode may take."
COLUMNS = {
    "found": "Right, %",
    "saccades": "Saccades",
    "ideal_saccades": "Ideal saccades",
    "random_found": "Random: right, %",
    "random_saccades": "Random: saccades",
}
CURVES = {
    "random_saccades": ("Random searcher", {"color": "0.6", "linestyle": ":", "marker": "^"}),
    "ideal_saccades": ("Ideal searcher", {"color": "black", "linestyle": "--", "marker": "s"}),
    "saccades": ("The agent", {"color": BLUE, "marker": "o", "markerfacecolor": "none"}),
}


def search_rows(results: Rows) -> Rows:
    """Return the rows with their headings, and their numbers as text."""

    def text(name: str, value: Any) -> Any:
        if name not in COLUMNS:
            return value
        return f"{100 * value:.1f}" if name.endswith("found") else f"{value:.2f}"

    return [
        {COLUMNS.get(name, name.capitalize()): text(name, x) for name, x in row.items()}
        for row in results
    ]


def search_table(results: Rows) -> str:
    return f"{markdown(search_rows(results))}\n\n{NOTE}"


def search_figure(results: Rows) -> Figure:
    """Draw a panel for each condition, and a second row of them for absent targets."""
    targets, conditions = (
        list(dict.fromkeys(row.get(name) for row in results)) for name in ("target", "condition")
    )
    with figure(1.5 + 2.6 * len(conditions), 0.5 + 2.6 * len(targets)) as sheet:
        grid = sheet.subplots(len(targets), len(conditions), sharey=True, squeeze=False)
        for panels, target in zip(grid, targets, strict=True):
            for axes, condition in zip(panels, conditions, strict=True):
                rows = [
                    x for x in results if (x.get("target"), x["condition"]) == (target, condition)
                ]
                _draw_panel(axes, rows)
                axes.set_title(
                    str(condition).capitalize() + (f", target {target}" if target else "")
                )
            panels[0].set_ylabel("Saccades")
        grid[0, 0].set_ylim(bottom=-0.4)
        handles, names = grid[0, 0].get_legend_handles_labels()
        sheet.legend(handles[::-1], names[::-1], loc="outside lower center", ncols=len(CURVES))
        return sheet


def _draw_panel(axes: Any, rows: Rows) -> None:
    items = [row["items"] for row in rows]
    for key, (name, style) in CURVES.items():
        size = 9 if key == "saccades" else 4
        axes.plot(items, [row[key] for row in rows], label=name, markersize=size, **style)
    axes.set(xlabel="Items", xticks=items)
