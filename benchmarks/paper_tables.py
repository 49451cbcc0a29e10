"""The tables of docs/paper.md: the runs of table1.py, beside the paper's figures."""

import json
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from measuring import RESULTS
from mechanisms import KINDS
from published import FLAGSHIP, TABLE_1, TABLE_3
from records import runs as records_of
from table1 import LABEL_READINGS, ROWS

from eva_agents.comparison.records import Record
from eva_agents.comparison.statistics import (
    Difference,
    accuracy_interval,
    differences,
    interval,
    paired,
)
from eva_gym.basics.tables import interval_text

FOLDER = RESULTS / "table1"
DOUBLED = ("eva", "ram")
BySeed = dict[int, float]


@cache
def runs(row: str) -> list[dict[str, Any]]:
    """Each seed's measures, with its run's result."""
    return [
        Record.read(FOLDER / "records" / file.name).result | json.loads(file.read_bytes())
        for file in sorted(FOLDER.glob(f"measures/{row}-seed*.json"))
    ]


def percent(row: str, key: str = "test_accuracy") -> BySeed:
    return {run["seed"]: 100 * run[key] for run in runs(row) if key in run}


def perturbed(row: str, fixations: str) -> BySeed:
    return {run["seed"]: 100 * run["perturbations"][fixations] for run in runs(row)}


def likeness(row: str, metric: str = "gcs", key: str = "gaze") -> BySeed:
    return {run["seed"]: run[key][metric] for run in runs(row) if key in run}


def with_interval(values: BySeed | np.ndarray, places: int = 2) -> str | None:
    sample = list(values.values()) if isinstance(values, dict) else values
    return interval_text(interval(sample), places) if len(sample) else None


def accuracy(percents: BySeed) -> str | None:
    return interval_text(accuracy_interval(list(percents.values()))) if percents else None


def mean(values: BySeed, places: int = 2) -> str | None:
    return f"{np.mean(list(values.values())):.{places}f}" if values else None


@dataclass(frozen=True)
class Claim:
    text: str
    effect: float  # the paper's
    sample: np.ndarray  # ours, one difference for each seed
    places: int = 2


def more_accurate(text: str, other: str, own: str = "eva") -> Claim:
    theirs = FLAGSHIP if own == "eva" else TABLE_1[own]
    effect = theirs.accuracy - TABLE_1[other].accuracy
    return Claim(f"Accuracy: {text}", effect, paired(percent(own), percent(other)))


def more_human(text: str, other: str) -> Claim:
    effect = (FLAGSHIP.gcs or 0) - (TABLE_1[other].gcs or 0)
    return Claim(f"GCS: {text}", effect, paired(likeness("eva"), likeness(other)), places=3)


def hurts(text: str, fixations: str) -> Claim:
    effect = TABLE_3["eva"]["learned"] - TABLE_3["eva"][fixations]
    sample = paired(perturbed("eva", "learned"), perturbed("eva", fixations))
    return Claim(f"Accuracy: {text}", effect, sample)


def in_clutter(kind: str, key: str = "test_accuracy") -> BySeed:
    return {run["seed"]: 100 * run[key] for run in records_of(kind, "mechanisms")}


def helps_in_clutter(text: str, other: str) -> Claim:
    """The paper has no such task, so its effect is that on CIFAR-10."""
    sample = paired(in_clutter("eva"), in_clutter(other))
    return Claim(f"Cluttered MNIST: {text}", FLAGSHIP.accuracy - TABLE_1[other].accuracy, sample)


def claims() -> list[Claim]:
    rivals = {"RAM": "ram", "MRAM": "mram", "DRAM": "dram", "Saccader": "saccader"}
    return [
        more_accurate("the CNN adds", "eva-no-cnn"),
        more_accurate("the gate and the variance control add", "eva-cnn-only"),
        more_accurate("the variance control adds", "eva-no-variance"),
        more_accurate("the gate adds", "eva-no-gate"),
        more_accurate("training with the label-based error adds", "eva", own="eva-label-error"),
        *(more_accurate(f"EVA leads {name}", row) for name, row in rivals.items()),
        more_accurate("EVA leads ResNet18", "resnet18"),
        more_accurate("one scale leads two, in MRAM", "mram", own="mram-one-scale"),
        more_accurate("one scale leads two, in DRAM", "dram", own="dram-one-scale"),
        hurts("random fixations at test cost EVA", "random"),
        hurts("shuffling its own fixations costs EVA", "shuffled"),
        helps_in_clutter("the gate and the variance control add", "eva-cnn-only"),
        helps_in_clutter("the variance control adds", "eva-no-variance"),
        helps_in_clutter("the gate adds", "eva-no-gate"),
        more_human("the gate and the variance control add", "eva-cnn-only"),
        more_human("the variance control adds", "eva-no-variance"),
        more_human("the gate adds", "eva-no-gate"),
        more_human("EVA leads RAM", "ram"),
        more_human("EVA leads Saccader", "saccader"),
    ]


def verdict(claim: Claim, found: Difference) -> str:
    if not found.significant:
        return "inconclusive"
    return "**holds**" if found.estimate[0] > claim.effect / 2 else "**does not hold**"


def verdicts() -> list[dict[str, Any]]:
    every = claims()
    measured = [claim for claim in every if len(claim.sample)]
    tests = differences([each.sample for each in measured], [each.effect / 2 for each in measured])
    tested = {claim.text: found for claim, found in zip(measured, tests, strict=True)}
    return [
        {
            "The claim": claim.text,
            "The paper": f"{claim.effect:.{claim.places}f}",
            "Ours": with_interval(claim.sample, claim.places),
            "Seeds": len(claim.sample),
            "Detectable": found and found.detectable and f"{found.detectable:.{claim.places}f}",
            "Verdict": verdict(claim, found) if found else "not measured",
        }
        for claim in every
        for found in [tested.get(claim.text)]
    ]


def table_rows() -> list[str]:
    aside = {*LABEL_READINGS[1:], *(f"{kind}-doubled" for kind in DOUBLED)}
    return [row for row in ROWS if row not in aside and runs(row)]


def table1() -> list[dict[str, Any]]:
    return [
        {
            "Row": f"`{row}`",
            "Test accuracy, %": accuracy(percent(row)),
            "The paper": f"{TABLE_1[row].accuracy:.2f}" if row in TABLE_1 else None,
            "With the likeliest fixations": mean(percent(row, "greedy_accuracy")),
            "Seeds": len(runs(row)),
            "Parameters": runs(row)[0]["parameters"],
            "MFLOP an image": runs(row)[0]["inference_flops"] / 1e6,
        }
        for row in table_rows()
    ]


def table1_gaze() -> list[dict[str, Any]]:
    def published(row: str) -> str | None:
        return f"{TABLE_1[row].gcs:.3f}" if row in TABLE_1 else None

    return [
        {
            "Row": f"`{row}`",
            "DTW ↓": mean(likeness(row, "dtw"), 0),
            "ScanMatch": mean(likeness(row, "scanmatch"), 3),
            "NSS": mean(likeness(row, "nss")),
            "AUC": mean(likeness(row, "auc"), 3),
            "GCS": with_interval(likeness(row), 3),
            "GCS, swapped": mean(likeness(row, key="gaze_swapped"), 3),
            "The paper's GCS": published(row),
        }
        for row in table_rows()
        if likeness(row)
    ]


def mechanisms() -> list[dict[str, Any]]:
    def spread(row: str, name: str) -> str | None:
        found = [run["signals"][name] for run in runs(row) if name in run["signals"]]
        return "{1:.3f} ({0:.3f} to {2:.3f})".format(*np.mean(found, axis=0)) if found else None

    columns = {
        "σ": "sigma",
        "β": "gate",
        "Top-down": "gate_top_down",
        "Bottom-up": "gate_bottom_up",
    }
    return [
        {"Row": f"`{row}`"} | {column: spread(row, name) for column, name in columns.items()}
        for row in ("eva", "eva-no-gate", "eva-no-variance", "eva-label-error")
        if runs(row)
    ]


def cluttered() -> list[dict[str, Any]]:
    return [
        {
            "Row": f"`{kind}`",
            "Test accuracy, %": accuracy(in_clutter(kind)),
            "With the likeliest fixations": mean(in_clutter(kind, "greedy_accuracy")),
            "On another image's scanpath": mean(in_clutter(kind, "swapped_accuracy")),
            "Median σ": f"{np.mean([run['signals']['sigma'][1] for run in own]):.3f}",
            "Seeds": len(own),
        }
        for kind in KINDS
        if (own := records_of(kind, "mechanisms"))
    ]


def table3() -> list[dict[str, Any]]:
    return [
        {"Row": f"`{row}`"}
        | {
            name: f"{mean(perturbed(row, name), 1)}"
            + (f" ({theirs[name]})" if name in theirs else "")
            for name in runs(row)[0]["perturbations"]
        }
        for row, theirs in TABLE_3.items()
        if runs(row)
    ]


def readings() -> list[dict[str, Any]]:
    return [
        {
            "Row": f"`{row}`",
            "Without labels at test, %": accuracy(percent(row)),
            "With them, %": accuracy(percent(row, "accuracy_with_labels")),
            "Seeds": len(runs(row)),
        }
        for row in ("eva", *LABEL_READINGS)
        if runs(row)
    ]


def convergence() -> list[dict[str, Any]]:
    return [
        {
            "Row": f"`{row}`",
            "Validation accuracy, %": mean(percent(row, "val_accuracy")),
            "Test accuracy, %": accuracy(percent(row)),
            "Seeds": len(runs(row)),
            "Episodes": runs(row)[0]["episodes"],
        }
        for kind in DOUBLED
        for row in (kind, f"{kind}-doubled")
        if runs(row)
    ]


def rates() -> list[dict[str, Any]]:
    trials: dict[str, dict[float, float]] = defaultdict(dict)
    for trial in (json.loads(file.read_bytes()) for file in sorted(FOLDER.glob("rates/*.json"))):
        trials[trial["agent"]][trial["muon_lr"]] = 100 * trial["val_accuracy"]
    tried = sorted({rate for family in trials.values() for rate in family})
    return [
        {"Family": f"`{kind}`"} | {str(rate): family.get(rate) for rate in tried}
        for kind, family in trials.items()
    ]


TABLES = (
    verdicts,
    table1,
    table1_gaze,
    mechanisms,
    cluttered,
    table3,
    readings,
    convergence,
    rates,
)
