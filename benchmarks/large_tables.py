"""The table of docs/large-pictures.md, from the records of large_pictures.py."""

import statistics
from typing import Any

import numpy as np
from records import runs

from eva_gym.basics.tables import interval_text
from eva_gym.evaluation.statistics import balanced_paired_interval, balanced_share, paired_interval

Record = dict[str, Any]
SETS = {
    "signs": "Signs",
    "kolektor": "KolektorSDD",
    "idrid": "IDRiD",
    "nwpu": "NWPU",
    "imagenette": "Imagenette",
}
# Each row's set, title and measure.
ROWS = [
    ("signs", "Signs, all scenes", "accuracy"),
    ("signs", "Signs, scenes with a limit", "boxed"),
    *(
        (name, f"{SETS[name]}, balanced", "balanced_accuracy")
        for name in ("kolektor", "idrid", "nwpu")
    ),
    ("imagenette", "Imagenette", "accuracy"),
]


def _digits(record: Record, key: str) -> np.ndarray:
    return np.array(list(record[key]))


def _right(record: Record, measure: str) -> np.ndarray:
    right = _digits(record, "right") == "1"
    return right[_digits(record, "near") != "-"] if measure == "boxed" else right


def score(record: Record, measure: str) -> float:
    if measure == "balanced_accuracy":
        return balanced_share(_right(record, measure), _digits(record, "labels"))
    return float(_right(record, measure).mean())


def _mean(values: list[float]) -> str | None:
    spread = f" ± {100 * statistics.stdev(values):.1f}" if len(values) > 1 else ""
    return f"{100 * statistics.mean(values):.1f}{spread}" if values else None


def _lead(ours: list[Record], theirs: list[Record], measure: str) -> str | None:
    """Return the lead in points, with its paired interval, for the seed in which it is least."""
    leads = []
    for one, other in zip(ours, theirs, strict=False):
        pair = _right(one, measure), _right(other, measure)
        low, high = paired_interval(*pair)
        if measure == "balanced_accuracy":
            low, high = balanced_paired_interval(*pair, _digits(one, "labels"))
        leads.append((score(one, measure) - score(other, measure), low, high))
    return interval_text(min(leads), places=1, unit=100) if leads else None


def large_labels() -> list[Record]:
    rows = []
    for name, title, measure in ROWS:
        ours, rivals = runs(f"{name}-labels"), runs(f"{name}-downscaled")
        ways = [run["looking"] for run in ours if measure != "boxed"]
        rows.append(
            {
                "Data set": title,
                "The agent": _mean([score(run, measure) for run in ours]),
                "Its overview alone": _mean([way["overview"][measure] for way in ways]),
                "Swapped scanpath": _mean([way["swapped"][measure] for way in ways]),
                "Downscaled": _mean([score(run, measure) for run in rivals]),
                "Lead over downscaled": _lead(ours, rivals, measure),
            }
        )
    return rows


TABLES = (large_labels,)
