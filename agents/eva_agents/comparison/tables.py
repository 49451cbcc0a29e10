"""A comparison as Markdown for people, as LaTeX for papers, and as CSV for programs."""

import math
from typing import Any

from eva_agents.comparison.baseline import Differences, from_baseline
from eva_agents.comparison.groups import Group, Row
from eva_agents.comparison.latex import PREAMBLE, latex_table
from eva_agents.comparison.statistics import Difference, accuracy_interval
from eva_gym.basics.tables import as_csv, escaped, interval_columns, interval_text, markdown

NOTES = (
    "Only agents in one table met the same images through the same glimpses, and only they are "
    "ranked; one that saw more of the whole image than the first has no rank. Intervals are "
    "Student's 95% over seeds, cut off at 0 and 100. FLOPs count two for a multiply-add. "
    "Milliseconds are those of a batched evaluation as each run ended and, like the training time, "
    "include the load of other jobs."
)
TESTS = (
    "Differences are in points, over the seeds that both have. p is that of a paired t-test, "
    "and is corrected by Benjamini and Hochberg's method for the number of tests, here {count}. "
    "The intervals are not corrected. A true difference of the detectable size would be found four "
    "times in five, so a smaller one may well be missed."
)
IN_PAPERS = ("Agent", "Accuracy, %", "Seeds", "Parameters", "MFLOP an image")
OUTDATED = "The same command might now give other results for these rows:"
EVEN = 0.98  # budgets this close differ only by the rounding of the last batch


def measures(group: Group, row: Row) -> dict[str, Any]:
    def scaled(key: str, factor: float = 1) -> float | None:
        mean = row.mean(key)
        return None if mean is None else float(mean * factor)

    first, accuracies = row.records[0], row.accuracies
    _, *ends = interval_columns("", accuracy_interval(accuracies)).values()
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
        **dict(zip(("accuracy_low", "accuracy_high"), ends, strict=True)),
        "evaluation": first.config["recipe"].get("evaluation", "greedy"),
    }


def table_rows(group: Group, budget: int) -> list[dict[str, Any]]:
    """`budget` is the number of episodes below which a row is marked."""
    rows = []
    for row in group.rows:
        each = measures(group, row)
        sampled = ", sampled" if each["evaluation"] == "sampled" else ""
        short = " (fewer)" if each["episodes"] < EVEN * budget else ""
        rows.append(
            {
                "Rank": each["rank"],
                "Agent": each["agent"] + (" (outdated)" if each["outdated"] else ""),
                "Accuracy, %": f"{interval_text(accuracy_interval(row.accuracies))}{sampled}",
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


def difference_rows(group: Group, found: Differences) -> list[dict[str, Any]]:
    own = {row.name: found.get((group.task, group.sensing, row.name)) for row in group.rows}
    return [
        {
            "Agent": name,
            "Difference": interval_text(each.estimate),
            "Pairs": each.pairs,
            "p": each.p,
            "Corrected p": each.corrected_p,
            "Detectable": each.detectable,
        }
        for name, each in own.items()
        if each
    ]


def to_markdown(groups: list[Group], baseline: str | None = None) -> str:
    parts, found = [], _against(groups, baseline)
    for task in dict.fromkeys(group.task for group in groups):
        parts.append(f"## {escaped(task)}")
        alike = [group for group in groups if group.task == task]
        budget = max(row.mean("episodes") for group in alike for row in group.rows)
        for group in alike:
            parts += [f"### {group.sensing}", markdown(table_rows(group, budget))]
            if rows := difference_rows(group, found):
                parts += [f"Less the accuracy of {escaped(str(baseline))}:", markdown(rows)]
    parts += [_tests(found)] if found else []
    records = [record for group in groups for row in group.rows for record in row.records]
    stale = {
        f"- {escaped(each.name)}: {escaped(each.outdated)}." for each in records if each.outdated
    }
    parts += [OUTDATED, "\n".join(sorted(stale))] if stale else []
    machines = "; ".join(sorted({_hardware(record.config) for record in records}))
    return "\n\n".join([*parts, NOTES, f"Hardware: {escaped(machines)}."]) + "\n"


def to_latex(groups: list[Group], baseline: str | None = None) -> str:
    parts, found = [PREAMBLE], _against(groups, baseline)
    for group in groups:
        title = f"{group.task}. {group.sensing}."
        rows = [{key: row[key] for key in IN_PAPERS} for row in table_rows(group, 0)]
        parts.append(latex_table(rows, f"{title} Means over seeds, with Student's 95% intervals."))
        if rows := difference_rows(group, found):
            caption = f"{title} Accuracy less that of {baseline}. {_tests(found)}"
            parts.append(latex_table(rows, caption))
    return "\n".join(parts)


def to_csv(groups: list[Group], baseline: str | None = None) -> str:
    rows, found = [], _against(groups, baseline)
    for group in groups:
        for row in group.rows:
            each = found.get((group.task, group.sensing, row.name), Difference((math.nan,) * 3, 0))
            tests = {key: getattr(each, key) for key in ("pairs", "p", "corrected_p", "detectable")}
            more = interval_columns("difference", each.estimate) | tests if baseline else {}
            rows.append(measures(group, row) | more)
    return as_csv(rows)


def _against(groups: list[Group], baseline: str | None) -> Differences:
    return from_baseline(groups, baseline) if baseline else {}


def _tests(found: Differences) -> str:
    return TESTS.format(count=sum(each.p is not None for each in found.values()))


def _hardware(config: dict[str, Any]) -> str:
    return "{name}, threads: {threads}, ".format(**config["hardware"]) + config["precision"]
