"""A comparison's folder: its records, and the tables and plots that are made from them."""

from collections.abc import Iterable
from pathlib import Path

from eva_agents.comparison.groups import grouped
from eva_agents.comparison.plots import plots
from eva_agents.comparison.records import Record
from eva_agents.comparison.tables import to_csv, to_markdown
from eva_agents.runs.storage import replace_file
from eva_gym.basics.figures import rendered
from eva_gym.basics.tables import escaped

RECORDS, PLOTS = "records", "plots"


def claim(out: Path) -> None:
    """Tables and plots are rewritten each time, so the folder must be a comparison's own."""
    if out.is_file() or (any(out.glob("*")) and not (out / RECORDS).is_dir()):
        raise FileExistsError(f"{out} is in use, and not by a comparison. Choose another --out.")
    (out / RECORDS).mkdir(parents=True, exist_ok=True)


def write(out: Path, records: Iterable[Record]) -> str:
    """Write table.md, table.csv and the plots, and return the tables."""
    groups, pictures = grouped(records), []
    (out / PLOTS).mkdir(exist_ok=True)
    for stale in out.glob(f"{PLOTS}/group-*.png"):
        stale.unlink()
    for number, group in enumerate(groups, 1):
        for name, sheet in plots(group).items():
            path = f"{PLOTS}/group-{number}-{name}.png"
            replace_file(out / path, rendered(sheet))
            pictures.append(f"![{escaped(group.task)}, {group.sensing}: {name}]({path})\n")
    tables = to_markdown(groups)
    replace_file(out / "table.md", "\n".join([tables, "## Plots\n", *pictures]).encode())
    replace_file(out / "table.csv", to_csv(groups).encode())
    return tables
