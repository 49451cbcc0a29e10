"""The tables of docs/paper.md: the runs of table1.py, beside the paper's figures."""

import json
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
# These rows appear only in the verdicts, in the table of the label's leak, or in the text.
LEFT_OUT = ("-one-scale", "-doubled", *LABEL_READINGS[1:])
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


def likeness(row: str) -> BySeed:
    return {run["seed"]: run["gaze"]["gcs"] for run in runs(row) if "gaze" in run}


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
    return Claim(text, effect, paired(percent(own), percent(other)))


def more_human(text: str, other: str) -> Claim:
    effect = (FLAGSHIP.gcs or 0) - (TABLE_1[other].gcs or 0)
    return Claim(f"In GCS, {text}", effect, paired(likeness("eva"), likeness(other)), places=3)


def hurts(text: str, fixations: str) -> Claim:
    effect = TABLE_3["learned"] - TABLE_3[fixations]
    sample = paired(perturbed("eva", "learned"), perturbed("eva", fixations))
    return Claim(text, effect, sample)


def in_clutter(kind: str, key: str = "test_accuracy") -> BySeed:
    return {run["seed"]: 100 * run[key] for run in records_of(kind)}


def helps_in_clutter(text: str, other: str) -> Claim:
    """The paper has no such task, so its effect is that on CIFAR-10."""
    sample = paired(in_clutter("eva"), in_clutter(other))
    return Claim(f"In clutter, {text}", FLAGSHIP.accuracy - TABLE_1[other].accuracy, sample)


def claims() -> list[Claim]:
    rivals = {"RAM": "ram", "MRAM": "mram", "DRAM": "dram", "Saccader": "saccader"}
    mechanisms = {
        "both mechanisms help": "eva-cnn-only",
        "variance control helps": "eva-no-variance",
        "the gate helps": "eva-no-gate",
    }
    return [
        more_accurate("The CNN helps", "eva-no-cnn"),
        *(more_accurate(text.capitalize(), row) for text, row in mechanisms.items()),
        more_accurate("The label-based error helps", "eva", own="eva-label-error"),
        *(more_accurate(f"EVA beats {name}", row) for name, row in rivals.items()),
        more_accurate("EVA beats ResNet18", "resnet18"),
        more_accurate("One glimpse scale beats two in MRAM", "mram", own="mram-one-scale"),
        more_accurate("One glimpse scale beats two in DRAM", "dram", own="dram-one-scale"),
        hurts("Random fixations hurt EVA", "random"),
        hurts("Shuffling its fixations hurts EVA", "shuffled"),
        *(helps_in_clutter(text, row) for text, row in mechanisms.items()),
        *(more_human(text, row) for text, row in mechanisms.items()),
        more_human("EVA beats RAM", "ram"),
        more_human("EVA beats Saccader", "saccader"),
    ]


def verdict(claim: Claim, found: Difference) -> str:
    if not found.significant:
        return "inconclusive"
    return "**holds**" if found.estimate[0] > claim.effect / 2 else "**does not hold**"


def verdicts() -> list[dict[str, Any]]:
    every = claims()
    tests = differences([each.sample for each in every], [each.effect / 2 for each in every])
    return [
        {
            "Claim": claim.text,
            "The paper's difference": f"{claim.effect:.{claim.places}f}",
            "Our difference": interval_text(interval(claim.sample), claim.places),
            "Detectable": found.detectable and f"{found.detectable:.{claim.places}f}",
            "Verdict": verdict(claim, found),
        }
        for claim, found in zip(every, tests, strict=True)
    ]


def table1() -> list[dict[str, Any]]:
    return [
        {
            "Agent": f"`{row}`",
            "Test accuracy, %": accuracy(percent(row)),
            "The paper's, %": theirs and f"{theirs.accuracy:.2f}",
            "GCS": mean(likeness(row), 3),
            "The paper's GCS": theirs and theirs.gcs and f"{theirs.gcs:.3f}",
            "MFLOP per image": runs(row)[0]["inference_flops"] / 1e6,
        }
        for row in ROWS
        if not row.endswith(LEFT_OUT)
        for theirs in [TABLE_1.get(row)]
    ]


def cluttered() -> list[dict[str, Any]]:
    return [
        {
            "Agent": f"`{kind}`",
            "Test accuracy, %": accuracy(in_clutter(kind)),
            "On another image's scanpath, %": mean(in_clutter(kind, "swapped_accuracy")),
            "Seeds": len(in_clutter(kind)),
        }
        for kind in KINDS
    ]


def readings() -> list[dict[str, Any]]:
    return [
        {
            "Agent": f"`{row}`",
            "Test accuracy, %": mean(percent(row)),
            "If given the test labels, %": mean(percent(row, "accuracy_with_labels")),
        }
        for row in ("eva", *LABEL_READINGS)
    ]


TABLES = (verdicts, table1, cluttered, readings)
