"""A comparison's folder: its records, and the tables and plots that are made from them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from eva_agents.comparison.groups import grouped
from eva_agents.comparison.plots import plots
from eva_agents.comparison.records import Record
from eva_agents.comparison.tables import to_csv, to_latex, to_markdown
from eva_agents.runs.folder import LOCK
from eva_agents.runs.storage import replace_file
from eva_gym.basics.figures import files_of
from eva_gym.basics.tables import escaped
from eva_gym.basics.writing import PARTIAL, lock_or_refuse

RECORDS, PLOTS = "records", "plots"
KINDS = ("png", "pdf")


@contextmanager
def claim(out: Path) -> Iterator[None]:
    """Lock the output folder. It must be this comparison's own, since its tables are rewritten."""
    if out.is_file() or (any(out.glob("*")) and not (out / RECORDS).is_dir()):
        raise FileExistsError(f"{out} is in use, and not by a comparison. Choose another --out.")
    (out / RECORDS).mkdir(parents=True, exist_ok=True)
    refusal = f"Another comparison is writing to {out}. Wait for it, or choose another --out."
    with lock_or_refuse(out / LOCK, refusal):
        for written in ("table.*", f"{PLOTS}/group-*", f"{RECORDS}/*/*"):
            for leftover in out.glob(written + PARTIAL):  # of a command that was killed
                leftover.unlink()
        yield


def write(out: Path, records: Iterable[Record], baseline: str | None = None) -> str:
    """Write the tables and the plots, and return the Markdown tables."""
    groups, pictures = grouped(records), []
    tables = to_markdown(groups, baseline)
    (out / PLOTS).mkdir(parents=True, exist_ok=True)
    for kind in KINDS:
        for stale in out.glob(f"{PLOTS}/group-*.{kind}"):
            stale.unlink()
    for number, group in enumerate(groups, 1):
        for name, sheet in plots(group).items():
            path = f"{PLOTS}/group-{number}-{name}"
            for file, content in files_of({path: sheet}, KINDS).items():
                replace_file(out / file, content)
            pictures.append(f"![{escaped(group.task)}, group {group.letter}: {name}]({path}.png)\n")
    replace_file(out / "table.md", "\n".join([tables, "## Plots\n", *pictures]).encode())
    replace_file(out / "table.csv", to_csv(groups, baseline).encode())
    replace_file(out / "table.tex", to_latex(groups, baseline).encode())
    return tables
