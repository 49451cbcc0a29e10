"""The untimed training runs behind docs/results.md. Each is one `eva-gym train` command."""

import json
import subprocess
import sys
from pathlib import Path

import tyro
from measuring import save

import eva_agents
import eva_gym
from eva_agents.runs.loading import read_curves
from eva_gym.basics.checks import one_of

COMPACT = "eva --preset compact"
DIGITS = f"{COMPACT} --env EvaDigits-v0"
SHORT = f"{COMPACT} --epochs 5 --no-test"
EXPERIMENTS = {
    "long": "eva --preset long",
    "paper": "eva --preset paper",
    "compact": COMPACT,
    "grid": f"{COMPACT} --fixations grid",
    "random": f"{COMPACT} --fixations random",
    "four": f"{COMPACT} --glimpses 4",
    "four-grid": f"{COMPACT} --glimpses 4 --fixations grid",
    "four-random": f"{COMPACT} --glimpses 4 --fixations random",
    "digits-compact": DIGITS,
    "digits-grid": f"{DIGITS} --fixations grid",
    "digits-random": f"{DIGITS} --fixations random",
    "mnist": "ram --env EvaMNIST-v0",
    "cluttered": "eva --env EvaClutteredMNIST-v0",
    "cluttered-random": "eva --env EvaClutteredMNIST-v0 --fixations random",
    "unchanged": SHORT,
    "label-error": f"{SHORT} --error label",
    "no-aids": f"{SHORT} --no-auxiliary --no-modulate --step-weights equal",
    "gaussian": f"{SHORT} --priority-side 0",
}


def main(name: str, /, runs: Path, seed: int = 0) -> None:
    """Train or resume one experiment, and keep its result in benchmarks/results/accuracy.

    Args:
        name: a key of EXPERIMENTS.
        runs: where to put the run folder.
    """
    one_of("experiment", name, EXPERIMENTS)
    flags, folder = EXPERIMENTS[name].split(), runs / f"{name}-seed{seed}"
    command = ["train", *flags, "--seed", str(seed), "--run-dir", folder.name]
    runs.mkdir(parents=True, exist_ok=True)
    subprocess.run([sys.executable, "-m", "eva_agents", *command, "--resume"], check=True, cwd=runs)

    curves = read_curves(folder)
    training = [point["accuracy/train"] for point in curves if "accuracy/train" in point]
    record = {
        "agent": flags[0],
        "flags": " ".join(flags[1:]),
        "seed": seed,
        **json.loads((folder / "result.json").read_bytes()),
        "train_accuracy": sum(training[-4:]) / 4,
        "precision": json.loads((folder / "config.json").read_bytes())["precision"],
    }
    if name == "paper":  # which samples its fixations at test
        sampled = eva_gym.evaluate(eva_agents.load(folder), "EvaCIFAR10-v0", deterministic=False)
        record["sampled_test_accuracy"] = sampled.accuracy
    for timing in ("training_seconds", "inference_ms"):  # these depend on what else was running
        record.pop(timing, None)
    save(f"accuracy/{folder.name}", record)


if __name__ == "__main__":
    tyro.cli(main)
