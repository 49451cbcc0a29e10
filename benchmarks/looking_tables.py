"""The table of docs/looking.md, from the records of accuracy.py."""

import statistics
from typing import Any

from records import mean, runs

TASKS = {
    "signs": "Signs",
    "megapixel": "Megapixel MNIST",
    "cluttered": "Cluttered MNIST",
    "digits": "Digits",
    "default": "CIFAR-10",
}
ON_A_GRID = {"cluttered": "cluttered-grid", "digits": "digits-grid", "default": "grid"}
CONTROLS = {"own": "Own fixations", "swapped": "Swapped", "fixed": "Fixed", "random": "Random"}


def _accuracies(name: str, with_object: bool = False) -> dict[str, str]:
    """Return the accuracy in % under each control, as the mean over the seeds."""
    found = {}
    for key, title in CONTROLS.items():
        entries = [run["controls"][key] for run in runs(name)]
        parts = [entry["with_object"] for entry in entries] if with_object else entries
        found[title] = f"{100 * statistics.mean(part['accuracy'] for part in parts):.1f}"
    return found


def looking() -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = [
        {
            "Task": task,
            **_accuracies(name),
            "Trained on a grid": grid and 100 * mean(grid, "test_accuracy"),
        }
        for name, task in TASKS.items()
        for grid in [ON_A_GRID.get(name)]
    ]
    limits = {"Task": "Signs, scenes with a limit", **_accuracies("signs", with_object=True)}
    return [rows[0], dict.fromkeys(rows[0]) | limits, *rows[1:]]


TABLES = (looking,)
