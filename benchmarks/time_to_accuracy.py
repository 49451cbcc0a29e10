"""Training time to 65% validation accuracy on CIFAR-10: the default recipe, and the plain one."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import tyro
from measuring import report

TARGET = 0.65
RECIPES = {
    "default": "",
    "plain": "--preset paper --optimizer adam --adam-rate 3e-4 --batch-size 128 --precision float32"
    " --warmup-steps 0 --decay-share 0 --epochs 300",
}


def standing(log: Path) -> dict[str, Any]:
    """The seconds of updates and the accuracy at the first epoch that hit the target, or now."""
    seconds = accuracy = 0.0
    for line in log.read_bytes().split(b"\n")[:-1] if log.exists() else ():
        point = json.loads(line)
        seconds, accuracy = point.get("cost/seconds", seconds), point.get("accuracy/val", accuracy)
        if accuracy >= TARGET:
            break
    return {"Seconds": seconds, "Validation accuracy": accuracy, "Reached": accuracy >= TARGET}


def race(flags: str, minutes: float) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        command = ["train", "eva", *flags.split(), "--no-test", "--run-dir", folder]
        with subprocess.Popen([sys.executable, "-m", "eva_agents", *command]) as training:
            while True:
                time.sleep(2)
                now = standing(Path(folder, "metrics.jsonl"))
                if now["Reached"] or now["Seconds"] > 60 * minutes:
                    training.kill()
                    return now
                if training.poll() is not None:
                    sys.exit("Training ended before the target or the time limit.")


def main(minutes: float = 60) -> None:
    """Stop each side after this many minutes. A stopped side's ratio is a lower bound."""
    sides = {name: race(flags, minutes) for name, flags in RECIPES.items()}
    ours = sides["default"]["Seconds"]
    rows = [{"Recipe": name, **x, "Ratio": x["Seconds"] / ours} for name, x in sides.items()]
    report("time-to-accuracy", rows)


if __name__ == "__main__":
    tyro.cli(main)
