"""The tables of docs/looking.md."""

from typing import Any

from downscaling import RIVALS
from records import flags, mean, percent, runs, seeds

from eva_agents.analysis.controls import with_interval

TASKS = {
    "signs": "Signs",
    "megapixel": "Megapixel MNIST",
    "megapixel-contrast": "Megapixel MNIST, by contrast alone",
    "cluttered": "Cluttered MNIST",
    "cluttered-grid": "Cluttered MNIST, on a grid",
    "digits": "Digits",
    "digits-grid": "Digits, on a grid",
    "default": "CIFAR-10",
    "grid": "CIFAR-10, on a grid",
}
CONTROLS = {"swapped": "Swapped", "fixed": "Fixed path", "random": "Random", "center": "Centre"}


def looking() -> list[dict[str, Any]]:
    return [
        {
            "Task": task,
            "Flags": flags(name),
            "Test accuracy, %": percent(name),
            "Seeds": seeds(name),
            "MFLOP an image": mean(name, "inference_flops") / 1e6,
            "Minutes": mean(name, "wall_seconds") / 60,
            "Cores": runs(name)[0]["cores"],
            "Peak memory, GB": max(run["peak_memory_bytes"] for run in runs(name)) / 1e9,
        }
        for name, task in TASKS.items()
        if runs(name)
    ]


def controls() -> list[dict[str, Any]]:
    return [
        _leads(task, run["seed"], run["controls"])
        for name, task in TASKS.items()
        for run in runs(name)
        if "controls" in run
    ]


def limits() -> list[dict[str, Any]]:
    """On the scenes that show a speed limit."""
    rows = []
    for run in runs("signs"):
        found = {key: entry["with_object"] for key, entry in run["controls"].items()}
        hit = {"Signs hit, %": 100 * found["own"]["hit_rate"]}
        rows.append(_leads(TASKS["signs"], run["seed"], found) | hit)
    return rows


def detectors() -> list[dict[str, Any]]:
    rows = []
    for name in ("signs", *RIVALS["signs"]):
        limits = [run["with_object"] for run in runs(name)]
        rows.append(
            {
                "`eva-gym train`": "`{agent} {flags}`".format(**runs(name)[0]),
                "Seeds": seeds(name),
                "All scenes, %": percent(name),
                "Those with a limit, %": ", ".join(f"{with_interval(x)}" for x in limits),
                "All, at the best threshold, %": _at_threshold(name, "chosen_on_validation"),
                "With a limit, never answering none, %": _at_threshold(name, "never_none"),
                "MFLOP an image": mean(name, "inference_flops") / 1e6,
                "Scenes trained on": runs(name)[0]["episodes"],
                "Minutes on one core": ", ".join(
                    f"{run['wall_seconds'] / 60:.0f}" for run in runs(name)
                ),
            }
        )
    return rows


def _at_threshold(name: str, key: str) -> float | None:
    found = runs(name)[0].get("thresholds")
    return found and 100 * found[key]


def _leads(task: str, seed: int, found: dict[str, Any]) -> dict[str, Any]:
    leads = {title: with_interval(found[key], "lead") for key, title in CONTROLS.items()}
    return {"Task": task, "Seed": seed, "Accuracy, %": with_interval(found["own"]), **leads}


TABLES = (looking, controls, limits, detectors)
