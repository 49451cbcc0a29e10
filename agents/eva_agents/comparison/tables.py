"""A comparison as Markdown for people, as LaTeX for papers, and as CSV for programs."""

import math
from typing import Any

from eva_agents.comparison.baseline import Differences, from_baseline
from eva_agents.comparison.groups import WHOLE_IMAGE, Group, by_table
from eva_agents.comparison.latex import PREAMBLE, latex_table
from eva_agents.comparison.notes import age, fairness, releases
from eva_agents.comparison.rows import Row
from eva_agents.comparison.statistics import Difference, accuracy_interval
from eva_gym.basics.tables import as_csv, escaped, interval_columns, interval_text, markdown
from eva_gym.envs.config import SENSING
from eva_gym.registration import without_module

NOTES = (
    "The rows of one table were scored on the same images. A row that saw more of the whole image "
    "than the first of its group has no rank. Intervals are Student's 95% over seeds, cut off at 0 "
    "and 100. FLOPs count two for a multiply-add. Milliseconds are those of a batched evaluation "
    "as each run ended and, like the training time, include the load of other jobs."
)
TESTS = (
    "Differences are in points, over the seeds that both have. p is that of a paired t-test, "
    "and is corrected by Benjamini and Hochberg's method for the number of tests, here {count}. "
    "The intervals are not corrected. A true difference of the detectable size would be found four "
    "times in five, so a smaller one may well be missed."
)
IN_PAPERS = (
    *("Group", "Agent", "Accuracy, %", "Sensing", "Uses boxes", "Training data", "Seeds"),
    *("Parameters", "MFLOP an image"),
)
EVEN = 0.98  # budgets this close differ only by the rounding of the last batch


def measures(group: Group, row: Row) -> dict[str, Any]:
    def scaled(key: str, factor: float = 1) -> float | None:
        mean = row.mean(key)
        return None if mean is None else float(mean * factor)

    first, accuracies = row.records[0], row.accuracies
    _, *ends = interval_columns("", accuracy_interval(accuracies)).values()
    return {
        "task": _environment(row),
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
        "outdated": row.outdated,
        **dict(zip(("accuracy_low", "accuracy_high"), ends, strict=True)),
        "evaluation": first.config["recipe"].get("evaluation", "greedy"),
        "table": group.task,
        "group": group.letter,
        "image_size": first.view,
        "overview": _overview(row),
        "uses_boxes": first.uses_boxes,
        "releases": " ".join(releases(row)),
    }


def table_rows(table: list[Group]) -> list[dict[str, Any]]:
    """The rows of one table, group by group."""
    budget = max(row.mean("episodes") for group in table for row in group.rows)
    rows = []
    for group in table:
        for row in group.rows:
            each = measures(group, row)
            sampled = ", sampled" if each["evaluation"] == "sampled" else ""
            short = " (fewer)" if each["episodes"] < EVEN * budget else ""
            rows.append(
                {
                    **({"Group": group.letter} if len(table) > 1 else {}),
                    "Rank": each["rank"],
                    "Agent": row.label,
                    "Accuracy, %": f"{interval_text(accuracy_interval(row.accuracies))}{sampled}",
                    "Sensing": _sensing(table, group, row),
                    "Uses boxes": each["uses_boxes"],
                    **_training_data(table, group),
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


def difference_rows(table: list[Group], found: Differences) -> list[dict[str, Any]]:
    return [
        {
            **({"Group": group.letter} if len(table) > 1 else {}),
            "Agent": row.label,
            "Difference": interval_text(each.estimate),
            "Pairs": each.pairs,
            "p": each.p,
            "Corrected p": each.corrected_p,
            "Detectable": each.detectable,
        }
        for group in table
        for row in group.rows
        if (each := found.get((group.task, group.letter, row.name)))
    ]


def to_markdown(groups: list[Group], baseline: str | None = None) -> str:
    parts, found = [], _against(groups, baseline)
    for heading, table in by_table(groups).items():
        parts += [f"## {escaped(heading)}", markdown(table_rows(table))]
        if notes := fairness(table) + age(table):
            parts.append("\n".join(f"- {escaped(note)}" for note in notes))
        if rows := difference_rows(table, found):
            parts += [escaped(_less(table, str(baseline))), markdown(rows)]
    parts += [_tests(found)] if found else []
    records = [record for group in groups for row in group.rows for record in row.records]
    machines = "; ".join(sorted({_hardware(record.config) for record in records}))
    return "\n\n".join([*parts, NOTES, f"Hardware: {escaped(machines)}."]) + "\n"


def to_latex(groups: list[Group], baseline: str | None = None) -> str:
    parts, found = [PREAMBLE], _against(groups, baseline)
    for heading, table in by_table(groups).items():
        rows = [{k: x for k, x in row.items() if k in IN_PAPERS} for row in table_rows(table)]
        caption = [f"{heading}. Means over seeds, with Student's 95% intervals.", *fairness(table)]
        parts.append(latex_table(rows, " ".join(caption + age(table))))
        if rows := difference_rows(table, found):
            less = _less(table, str(baseline))
            parts.append(latex_table(rows, f"{heading}. {less} {_tests(found)}"))
    return "\n".join(parts)


def to_csv(groups: list[Group], baseline: str | None = None) -> str:
    rows, found = [], _against(groups, baseline)
    for group in groups:
        for row in group.rows:
            each = found.get((group.task, group.letter, row.name), Difference((math.nan,) * 3, 0))
            tests = {key: getattr(each, key) for key in ("pairs", "p", "corrected_p", "detectable")}
            more = interval_columns("difference", each.estimate) | tests if baseline else {}
            rows.append(measures(group, row) | more)
    return as_csv(rows)


def _environment(row: Row) -> str:
    """Describe the environment by its id and every keyword except the sensing."""
    first = row.records[0]
    env = {key: value for key, value in first.config["env"].items() if key not in SENSING}
    name = without_module(env.pop("id"))
    details = [f"{key}={value}" for key, value in env.items() if key != "split"]
    return ", ".join([name, *details, f"{first.split} split"])


def _overview(row: Row) -> str:
    return "×".join(map(str, row.records[0].overview or ()))


def _sensing(table: list[Group], group: Group, row: Row) -> str:
    text = group.sensing
    if text.startswith(WHOLE_IMAGE):
        text += f", at {_overview(row)}"
    elif row.overview:
        text += f"; an overview of {_overview(row)}"
    views = {each.first.view for each in table}
    return f"{text}; images at {group.first.view}" if len(views) > 1 else text


def _training_data(table: list[Group], group: Group) -> dict[str, str]:
    """Return the column "Training data", if the groups' data differ in more than their boxes."""
    sets = list(dict.fromkeys(each.first.fingerprints for each in table))
    counts = {each.first.count("train") for each in table}
    if len(sets) <= len({each.first.had_boxes for each in table}) and len(counts) == 1:
        return {}
    count, number = group.first.count("train"), sets.index(group.first.fingerprints) + 1
    return {"Training data": f"set {number}" + (f", {count} images" if count else "")}


def _less(table: list[Group], baseline: str) -> str:
    text = f"Each row's accuracy less that of {baseline}."
    if len(table) > 1:
        text += " A row whose group lacks that agent is compared across groups, on unequal terms."
    return text


def _against(groups: list[Group], baseline: str | None) -> Differences:
    return from_baseline(groups, baseline) if baseline else {}


def _tests(found: Differences) -> str:
    return TESTS.format(count=sum(each.p is not None for each in found.values()))


def _hardware(config: dict[str, Any]) -> str:
    return "{name}, threads: {threads}, ".format(**config["hardware"]) + config["precision"]
