"""The training runs behind docs/results.md. Each is one `eva-gym train` command (Linux)."""

import json
import resource
import subprocess
import sys
import time
from pathlib import Path

import tyro
from measuring import save

from eva_gym.checks import one_of

SHORT = "--epochs 5 --no-test"
EXPERIMENTS = {
    "default": "",
    "long": "--preset long",
    "five-epochs": "--epochs 5",
    "grid": "--fixations grid",
    "random": "--fixations random",
    "four": "--glimpses 4",
    "four-grid": "--glimpses 4 --fixations grid",
    "four-random": "--glimpses 4 --fixations random",
    "digits": "--env EvaDigits-v0",
    "digits-grid": "--env EvaDigits-v0 --fixations grid",
    "digits-random": "--env EvaDigits-v0 --fixations random",
    "label-error": f"{SHORT} --error label",
    "no-aids": f"{SHORT} --no-auxiliary --no-modulate --step-weights equal",
    "gaussian": f"{SHORT} --priority-side 0",
}


def main(name: str, /, runs: Path, seed: int = 0, idle: bool = False) -> None:
    """Train or resume one experiment, and keep its result in benchmarks/results/accuracy.

    Args:
        name: a key of EXPERIMENTS.
        runs: where to put the run folder.
        idle: nothing else is running, so the wall-clock time is worth keeping.
    """
    one_of("experiment", name, EXPERIMENTS)
    flags, folder = EXPERIMENTS[name].split(), runs / f"{name}-seed{seed}"
    command = ["train", "eva", *flags, "--seed", str(seed), "--run-dir", str(folder)]
    timed = idle and not folder.exists()
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "eva_agents", *command, "--resume"], check=True)
    seconds, usage = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)

    lines = [json.loads(line) for line in (folder / "metrics.jsonl").read_bytes().splitlines()]
    training = [line["accuracy/train"] for line in lines if "accuracy/train" in line]
    record = {
        "flags": EXPERIMENTS[name],
        "seed": seed,
        **json.loads((folder / "result.json").read_bytes()),
        "train_accuracy": sum(training[-4:]) / 4,
        "precision": json.loads((folder / "config.json").read_bytes())["precision"],
        "idle_wall_seconds": seconds if timed else None,
        "peak_memory_bytes": usage.ru_maxrss * 1024 if timed else None,
    }
    del record["training_seconds"]  # which depends on what else was running
    save(f"accuracy/{folder.name}", record)


if __name__ == "__main__":
    tyro.cli(main)
