"""The tables of docs/large-pictures.md, from the records of large_pictures.py."""

import json
import statistics
from typing import Any

import numpy as np
from measuring import RESULTS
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
    """Of the pair of runs, with one seed, in which it is least."""
    leads = []
    for one, other in zip(ours, theirs, strict=False):
        pair = _right(one, measure), _right(other, measure)
        low, high = paired_interval(*pair)
        if measure == "balanced_accuracy":
            low, high = balanced_paired_interval(*pair, _digits(one, "labels"))
        leads.append((score(one, measure) - score(other, measure), low, high))
    return interval_text(min(leads), places=1, unit=100) if leads else None


def _near(record: Record) -> float:
    near = _digits(record, "near")[_digits(record, "right") == "1"]
    return float(np.mean(near[near != "-"] == "1"))


def large_labels() -> list[Record]:
    rows = []
    for name, title, measure in ROWS:
        if not (ours := runs(f"{name}-labels")):
            continue
        rivals = runs(f"{name}-downscaled")
        ways = [run["looking"] for run in ours if measure != "boxed"]
        rows.append(
            {
                "Set": title,
                "The agent, %": _mean([score(run, measure) for run in ours]),
                "Its overview alone, %": _mean([way["overview"][measure] for way in ways]),
                "On another scanpath, %": _mean([way["swapped"][measure] for way in ways]),
                "`downscaled`, %": _mean([score(run, measure) for run in rivals]),
                "Lead over `downscaled`": _lead(ours, rivals, measure),
            }
        )
    return rows


def large_boxes() -> list[Record]:
    return [
        {
            "Set": title,
            "With boxes, %": _mean([score(run, measure) for run in ours]),
            "Seeds": len(ours),
            "Lead over labels alone": _lead(ours, runs(f"{name}-labels"), measure),
            "Deciding glimpse near a box, %": _mean(list(map(_near, ours))),
        }
        for name, title, measure in ROWS
        if (ours := runs(f"{name}-boxes"))
    ]


def large_costs() -> list[Record]:
    rows = []
    for name, title in SETS.items():
        if not (ours := runs(f"{name}-labels")):
            continue
        parts = [part for run in ours for part in run["runs"]]
        has_boxes = set(ours[0]["near"]) != {"-"}
        chosen = (f"{part['sensing']['glimpses']} of {part['sensing']['fovea']}" for part in parts)
        rows.append(
            {
                "Set": title,
                "Working size": "{1}×{0}".format(*parts[0]["image_size"]),
                "Glimpses, and their side": ", ".join(chosen),
                "Deciding glimpse near a box, %": _mean(list(map(_near, ours * has_boxes))),
                "MFLOP a picture": statistics.mean(part["inference_flops"] for part in parts) / 1e6,
                "Minutes a run or fold": max(r["wall_seconds"] / len(r["runs"]) for r in ours) / 60,
                "Peak memory, GB": max(run["peak_memory_bytes"] for run in ours) / 1e9,
            }
        )
    return rows


def large_whole() -> list[Record]:
    file = RESULTS / "large/times.json"
    times = json.loads(file.read_bytes())["milliseconds"] if file.exists() else {}
    titles = {
        "labels": "The agent",
        "downscaled": "`downscaled`",
        "whole": "The same on the whole picture",
    }
    return [
        {
            "On Signs, seed 0": title,
            "All scenes, %": 100 * score(run, "accuracy"),
            "Those with a limit, %": 100 * score(run, "boxed"),
            "MFLOP a picture": run["runs"][0]["inference_flops"] / 1e6,
            "Milliseconds a picture": times.get(variant),
        }
        for variant, title in titles.items()
        for run in runs(f"signs-{variant}")[:1]
    ]


TABLES = (large_labels, large_boxes, large_costs, large_whole)
