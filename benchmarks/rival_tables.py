"""The tables of docs/rivals.md: the comparisons' records, beside the published figures."""

from collections.abc import Callable
from functools import partial

from measuring import RESULTS

from eva_agents.analysis.stopping import stopping_table
from eva_agents.comparison.groups import by_table, grouped
from eva_agents.comparison.notes import fairness
from eva_agents.comparison.records import Record
from eva_agents.comparison.tables import table_rows
from eva_agents.runs.storage import read_json
from eva_gym.basics.tables import escaped, markdown

LEFT_TO_THE_FULL_TABLE = ("ms an image", "Training minutes", "Sees the whole image")

# Accuracies in %, from the EVA paper's Figure 5 and from Mnih et al. (2014).
FIGURE_5 = {
    "eva-mobile": "71.92",
    "eva": "65.86",
    "ram": "11.26",
    "mram": "12.88",
    "dram-mobile": "19.00",
    "saccader-mobile": "75.9",
    "resnet18 --preset pretrained": "80.36",
}
MNIH = {"ram": "95.96"}


def accuracies(folder: str, published: dict[str, dict[str, str]]) -> str:
    """The table of the records in `folder`, with columns of others' figures, and its notes."""
    records = map(Record.read, sorted(RESULTS.glob(f"{folder}/*.json")))
    (table,) = by_table(grouped(records)).values()
    rows = []
    for row in table_rows(table):
        first = {key: row.pop(key) for key in ("Group", "Rank", "Agent", "Accuracy, %")}
        rest = {key: value for key, value in row.items() if key not in LEFT_TO_THE_FULL_TABLE}
        theirs = {name: by.get(_bare(first["Agent"])) for name, by in published.items()}
        rows.append(first | theirs | rest)
    return f"{markdown(rows)}\n\n{escaped(' '.join(fairness(table)))}"


def _bare(agent: str) -> str:
    """Without the flags that only fit a run to our machine."""
    words = agent.split()
    for flag in {"--encoder", "--epochs"} & set(words):
        del words[words.index(flag) : words.index(flag) + 2]
    return " ".join(words)


def stopping() -> str:
    found = read_json(RESULTS / "imagenette" / "stopping.json")
    top = f"With all glimpses, its top-5 accuracy is {found['top5']:.1%}."
    return f"{stopping_table(found['rows'])}\n\n{top}"


TABLES: dict[str, Callable[[], str]] = {
    "cifar": partial(accuracies, "comparison/records/EvaCIFAR10-v0", {}),
    "cluttered": partial(
        accuracies, "comparison/records/EvaClutteredMNIST-v0", {"Mnih et al.": MNIH}
    ),
    "imagenette": partial(
        accuracies, "imagenette/records/*", {"ImageNet-100, the paper": FIGURE_5}
    ),
    "stopping": stopping,
}
