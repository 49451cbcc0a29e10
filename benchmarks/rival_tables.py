"""The tables of docs/rivals.md: the comparisons' records, beside the published figures."""

from collections.abc import Callable
from functools import partial

from measuring import RESULTS

from eva_agents.analysis.stopping import stopping_table
from eva_agents.comparison.groups import grouped
from eva_agents.comparison.records import Record
from eva_agents.comparison.tables import table_rows
from eva_agents.runs.storage import read_json
from eva_gym.basics.tables import markdown

LEFT_TO_THE_FULL_TABLE = ("Rank", "ms an image", "Training minutes")

# Accuracies in %, from the EVA paper's Table 1, Figure 5 and Table 3, and from Mnih et al. (2014).
TABLE_1 = {
    "eva": "73.78",
    "eva-label-error": "79.77",
    "eva-no-cnn": "62.41",
    "eva-cnn-only": "69.99",
    "eva-no-gate": "78.96",
    "eva-gate-only": "55.61",
    "eva-no-variance": "75.14",
    "eva-variance-only": "63.36",
    "eva-mobile": "76.14",
    "ram": "61.55",
    "dram": "62.17",
    "mram": "58.24",
    "ram --scales 1": "62.27",
    "dram --scales 1": "64.81",
    "mram --scales 1": "64.18",
    "saccader": "77.80",
    "resnet18": "78.00",
    "mobilenetv3": "78.52",
    "vit": "68.21",
}
FIGURE_5 = {
    "eva-mobile": "71.92",
    "eva": "65.86",
    "ram": "11.26",
    "mram": "12.88",
    "dram-mobile": "19.00",
    "saccader-mobile": "75.9",
    "resnet18 --preset pretrained": "80.36",
}
TABLE_3 = {
    "eva": (79.8, 57.6, 19.6, 70.5, 71.3),
    "ram": (61.6, 45.1, 12.8, 43.5, 61.3),
    "dram": (62.2, 41.6, 11.6, 38.4, 61.9),
    "mram": (58.3, 44.1, 13.6, 48.7, 56.9),
}
MNIH = {"ram": "95.96"}


def accuracies(folder: str, heading: str, published: dict[str, str]) -> str:
    """A table for each kind of sensing, from the records in `folder`."""
    groups, parts = grouped(map(Record.read, sorted(RESULTS.glob(f"{folder}/*.json")))), []
    budget = max(row.mean("episodes") for group in groups for row in group.rows)
    for group in sorted(groups, key=lambda group: -len(group.rows)):
        rows = []
        for row in table_rows(group, budget):
            first = {key: row.pop(key) for key in ("Agent", "Accuracy, %")}
            rest = {key: value for key, value in row.items() if key not in LEFT_TO_THE_FULL_TABLE}
            rows.append(first | {heading: published.get(_bare(first["Agent"]))} | rest)
        parts += [f"{group.sensing}:", markdown(rows)]
    return "\n\n".join(parts)


def _bare(agent: str) -> str:
    """Without the flags that only fit a run to our machine."""
    words = agent.split()
    for flag in {"--encoder", "--epochs", "--backbone-side"} & set(words):
        del words[words.index(flag) : words.index(flag) + 2]
    return " ".join(words)


def perturbations() -> str:
    rows = []
    for agent, found in read_json(RESULTS / "comparison" / "perturbations.json").items():
        theirs = dict(zip(found, TABLE_3[agent], strict=False))  # which has no grid
        cells = {
            name: f"{100 * share:.1f}" + (f" ({theirs[name]})" if name in theirs else "")
            for name, share in found.items()
        }
        rows.append({"Agent": agent} | cells)
    return markdown(rows)


def stopping() -> str:
    found = read_json(RESULTS / "imagenette" / "stopping.json")
    top = f"With all glimpses, its top-5 accuracy is {found['top5']:.1%}."
    return f"{stopping_table(found['rows'])}\n\n{top}"


TABLES: dict[str, Callable[[], str]] = {
    "cifar": partial(accuracies, "comparison/records/EvaCIFAR10-v0", "The paper", TABLE_1),
    "cluttered": partial(
        accuracies, "comparison/records/EvaClutteredMNIST-v0", "Mnih et al.", MNIH
    ),
    "imagenette": partial(accuracies, "imagenette/records/*", "ImageNet-100, the paper", FIGURE_5),
    "perturbations": perturbations,
    "stopping": stopping,
}
