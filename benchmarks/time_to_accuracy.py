"""Training time to 65% validation accuracy on CIFAR-10: the default recipe, and the plain one.

The episodes that a recipe needs do not depend on what else is running, so they are counted in a
run that can be resumed. The seconds that an episode takes do, so they are timed afresh, last.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tyro
from measuring import report

from eva_agents.runs.folder import CONFIG
from eva_agents.runs.loading import read_curves

TARGET = 0.65
TIMED_POINTS = 2  # of 20 updates each, after one that warms up
RECIPES = {
    "default": "",
    "plain": "--preset paper --optimizer adam --adam-rate 3e-4 --locator-rate 3e-4 --batch-size 128"
    " --precision float32 --warmup-steps 0 --decay-share 0 --epochs 300",
}
Points = list[dict[str, float]]


def train_until(flags: str, folder: Path, tag: str, enough: Callable[[Points], bool]) -> Points:
    """The logged points that have the tag, once there are enough of them."""

    def logged() -> Points:
        points = read_curves(folder) if (folder / CONFIG).exists() else []
        return [point for point in points if tag in point]

    if not enough(logged()):
        command = [
            "train",
            "eva",
            *flags.split(),
            "--no-test",
            "--resume",
            "--run-dir",
            str(folder),
        ]
        with subprocess.Popen([sys.executable, "-m", "eva_agents", *command]) as training:
            while not enough(logged()):
                if training.poll() is not None:
                    sys.exit("Training ended before the target or the limit.")
                time.sleep(1)
            training.kill()
    return logged()


def race(flags: str, folder: Path, epochs: int | None) -> dict[str, Any]:
    def ends(points: Points) -> Points:
        return [p for n, p in enumerate(points, 1) if p["accuracy/val"] >= TARGET or n == epochs]

    end = ends(train_until(flags, folder, "accuracy/val", lambda points: bool(ends(points))))[0]
    return {
        "Episodes": end["episodes"],
        "Validation accuracy, %": 100 * end["accuracy/val"],
        "Reached 65%": "yes" if end["accuracy/val"] >= TARGET else "no",
    }


def pace(flags: str) -> float:
    """Episodes a second."""
    with tempfile.TemporaryDirectory() as folder:
        first, *_, last = train_until(
            flags, Path(folder), "cost/seconds", lambda points: len(points) > TIMED_POINTS
        )
    return (last["episodes"] - first["episodes"]) / (last["cost/seconds"] - first["cost/seconds"])


def main(runs: Path, plain_epochs: int = 5) -> None:
    """Race the two recipes. The ratio of a side that was stopped is a lower bound.

    Args:
        runs: where to keep the two runs.
        plain_epochs: after which that side is stopped. Five take about an hour on one core.
    """
    limits = {"default": None, "plain": plain_epochs}
    sides = {name: race(RECIPES[name], runs / f"race-{name}", limits[name]) for name in RECIPES}
    for name, side in sides.items():
        side["Episodes a second"] = pace(RECIPES[name])
        side["Seconds"] = side["Episodes"] / side["Episodes a second"]
        side["Ratio"] = side["Seconds"] / sides["default"]["Seconds"]
    report("time-to-accuracy", [{"Recipe": name, **side} for name, side in sides.items()])


if __name__ == "__main__":
    tyro.cli(main)
