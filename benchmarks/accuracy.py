"""The training runs behind the docs. Each is one command."""

import json
import os
from pathlib import Path
from typing import Any

import tyro
from commands import ROOT, by_glimpse, controls_of, other_thresholds, sampled_search, trained
from measuring import save

import eva_agents
import eva_gym
from eva_agents.runs.loading import read_curves
from eva_agents.sb3.configs import ALGORITHMS
from eva_gym.basics.checks import one_of

DIGITS, CLUTTERED, SIGNS, MEGAPIXEL = (
    f"eva --env Eva{name}-v0" for name in ("Digits", "ClutteredMNIST", "Signs", "MegapixelMNIST")
)
SHORT = "eva --preset compact --epochs 5 --no-test"
DETECTOR = "detector --env EvaSigns-v0"
QUARTER, HALF, FULL = (f"{DETECTOR} --overview {200 * n} {340 * n}" for n in (1, 2, 4))
NARROW, WIDE = "--channels 16 32 48 48", "--channels 24 48 64 96"
SEARCH = "--env EvaSearch-v0"
FOLDER = "--env EvaImageFolder-v0"
EXPERIMENTS = {
    "default": "eva",
    "quick": "eva --preset quick",
    "digits": DIGITS,
    "long": "eva --preset long",
    "paper": "eva --preset paper",
    "large": "eva --preset large",
    "grid": "eva --fixations grid",
    "digits-grid": f"{DIGITS} --fixations grid",
    "mnist": "ram --env EvaMNIST-v0",
    "cluttered": CLUTTERED,
    "cluttered-grid": f"{CLUTTERED} --fixations grid",
    "megapixel": MEGAPIXEL,
    "megapixel-contrast": f"{MEGAPIXEL} --preset contrast",
    "signs": SIGNS,
    "detector-200": f"{QUARTER} --channels 16 32 40 --strides 2 2 1 --crop-side 48 --epochs 250",
    "detector-400-narrow": f"{HALF} {NARROW} --strides 4 2 2 1 --crop-side 96 --epochs 180",
    "detector-400": f"{HALF} {WIDE} --strides 2 2 2 1 --crop-side 64 --epochs 150",
    "detector-800": f"{FULL} {WIDE} --strides 4 2 2 1 --crop-side 128 --epochs 100",
    "detector-800-deep": f"{FULL} {WIDE} 96 --strides 2 2 2 2 1 --crop-side 96 --epochs 100",
    "photo": f"eva-photo {FOLDER}",
    **{
        f"ppo-{name.lower()}": f"ppo --env Eva{name}Easy-v0"
        for name in ("ClutteredMNIST", "CIFAR10")
    },
    **{f"{name}-mnist": f"{name} --env EvaMNISTEasy-v0" for name in ALGORITHMS},
    "ppo-mnist-final": "ppo --env EvaMNISTEasy-v0 --reward final --gamma 1",
    "search": f"eva {SEARCH}",
    "search-absent": f"eva {SEARCH} --absent 0.5",
    "search-gaussian": f"eva {SEARCH} --preset gaussian",
    "search-ram": f"ram {SEARCH}",
    "search-ppo": "ppo --env EvaSearchEasy-v0",
    "unchanged": SHORT,
    "label-error": f"{SHORT} --error label",
    "no-aids": f"{SHORT} --no-auxiliary --no-modulate --step-weights equal",
    "gaussian": f"{SHORT} --priority-side 0",
}
SAMPLED = ("paper", "large")  # whose test accuracy is that of sampled fixations
CONTROLLED = ("default", "digits", "cluttered", "megapixel", "signs", "search")


def main(name: str, /, runs: Path, seed: int = 0, root: Path | None = None) -> None:
    """Train one experiment, and keep its result in benchmarks/results/accuracy.

    Args:
        name: a key of EXPERIMENTS.
        runs: where to put the run folder.
        root: GTSDB's folder or Imagenette's, for the experiments on them.
    """
    one_of("experiment", name, EXPERIMENTS)
    flags, folder = EXPERIMENTS[name].split(), runs / f"{name}-seed{seed}"
    command = ["-m", "eva_agents", "train", *flags, *(["--root", str(root)] if root else [])]
    cores = len(os.sched_getaffinity(0))
    record: dict[str, Any] = {"agent": flags[0], "flags": " ".join(flags[1:])}
    record |= trained(ROOT, command, seed, cores, folder)

    curves, config = read_curves(folder), json.loads((folder / "config.json").read_bytes())
    training = [point["accuracy/train"] for point in curves if "accuracy/train" in point]
    record |= {"train_accuracy": sum(training[-4:]) / 4, "precision": config["precision"]}
    record["trained_on"] = config["hardware"]["name"]
    record["curve"] = [[p["episodes"], p["accuracy/val"]] for p in curves if "accuracy/val" in p]
    if "--no-test" not in flags and name not in ("photo", *SAMPLED) and "search" not in record:
        record["by_glimpse"] = by_glimpse(folder)
    if name in CONTROLLED:
        record["controls"] = controls_of(folder)
    if name in ("search-gaussian", "search-ram"):
        record["sampled_search"] = sampled_search(folder)
    if name.startswith("detector"):
        record["thresholds"] = other_thresholds(folder)
    if name in SAMPLED:
        greedy = eva_gym.evaluate(eva_agents.load(folder, device="auto"), "EvaCIFAR10-v0")
        record["greedy_test_accuracy"] = greedy.accuracy
    save(f"accuracy/{folder.name}", record)


if __name__ == "__main__":
    tyro.cli(main)
