"""A comparison as Markdown for people, and as CSV for programs."""

from typing import Any

from eva_agents.comparison.groups import Group, Row
from eva_gym.basics.tables import as_csv, escaped, markdown

NOTES = (
    "Only agents in one table met the same images through the same glimpses, and only they are "
    "ranked; one that saw more of the whole image than the first has no rank. ± is the standard "
    "deviation over seeds. FLOPs count two for a multiply-add. Milliseconds are those of a batched "
    "evaluation as each run ended and, like the training time, include the load of other jobs."
)
OUTDATED = "The same command might now give other results for these rows:"
EVEN = 0.98  # budgets this close differ only by the rounding of the last batch


def measures(group: Group, row: Row) -> dict[str, Any]:
    def scaled(key: str, factor: float = 1) -> float | None:
        mean = row.mean(key)
        return None if mean is None else float(mean * factor)

    first, accuracies = row.records[0], row.accuracies
    return {
        "task": group.task,
        "sensing": group.sensing,
        "rank": group.rank(row),
        "agent": row.name,
        "accuracy_percent": float(accuracies.mean()),
        "accuracy_sd": float(accuracies.std(ddof=1)) if len(accuracies) > 1 else None,
        "seeds": " ".join(str(record.config["seed"]) for record in row.records),
        "parameters": first.result["parameters"],
        "mflop_per_image": scaled("inference_flops", 1e-6),
        "ms_per_image": scaled("inference_ms"),
        "episodes": first.result["episodes"],
        "training_minutes": scaled("training_seconds", 1 / 60),
        "training_tflop": scaled("training_tflop"),
        "sees_whole_image": "yes" if row.overview else "no",
        "given_labels": first.given_labels,
        "hardware": "; ".join(sorted({_hardware(record.config) for record in row.records})),
        "batch_size": first.config["recipe"]["batch_size"],
        "outdated": next((record.outdated for record in row.records if record.outdated), ""),
    }


def table_rows(group: Group, budget: int) -> list[dict[str, Any]]:
    """`budget` is the number of episodes below which a row is marked."""
    rows = []
    for each in (measures(group, row) for row in group.rows):
        spread = "" if each["accuracy_sd"] is None else f" ± {each['accuracy_sd']:.2f}"
        short = " (fewer)" if each["episodes"] < EVEN * budget else ""
        rows.append(
            {
                "Rank": each["rank"],
                "Agent": each["agent"] + (" (outdated)" if each["outdated"] else ""),
                "Accuracy, %": f"{each['accuracy_percent']:.2f}{spread}",
                "Seeds": each["seeds"],
                "Parameters": each["parameters"],
                "MFLOP an image": each["mflop_per_image"],
                "ms an image": each["ms_per_image"],
                "Episodes": f"{each['episodes']:,}{short}",
                "Batch size": each["batch_size"],
                "Training minutes": each["training_minutes"],
                "Sees the whole image": each["sees_whole_image"],
                "Given labels": each["given_labels"],
            }
        )
    return rows


def to_markdown(groups: list[Group]) -> str:
    parts = []
    for task in dict.fromkeys(group.task for group in groups):
        parts.append(f"## {escaped(task)}")
        alike = [group for group in groups if group.task == task]
        budget = max(row.mean("episodes") for group in alike for row in group.rows)
        for group in alike:
            parts += [f"### {group.sensing}", markdown(table_rows(group, budget))]
    records = [record for group in groups for row in group.rows for record in row.records]
    stale = {
        f"- {escaped(each.name)}: {escaped(each.outdated)}." for each in records if each.outdated
    }
    parts += [OUTDATED, "\n".join(sorted(stale))] if stale else []
    machines = "; ".join(sorted({_hardware(record.config) for record in records}))
    return "\n\n".join([*parts, NOTES, f"Hardware: {escaped(machines)}."]) + "\n"


def to_csv(groups: list[Group]) -> str:
    return as_csv([measures(group, row) for group in groups for row in group.rows])


def _hardware(config: dict[str, Any]) -> str:
    return "{name}, threads: {threads}, ".format(**config["hardware"]) + config["precision"]
