"""Agents that are trained under ap-gym's rules here, and scored inside ap-gym itself."""

import os
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import circling
import gymnasium as gym
import numpy as np
import tyro
from ap_gym.envs.image import ImageClassificationDataset, ImagePerceptionConfig
from commands import ROOT, trained
from measuring import save

import eva_agents
from eva_gym.basics.checks import one_of
from eva_gym.envs.core import EnvCore
from eva_gym.registration import make_vector

STEPS, GLIMPSES = 2_500_000, 16  # the budget of ap-gym's authors
EPISODES, SLOTS = 10_000, 500
CIFAR = "EvaApCIFAR10-v0"
EVA = {
    "eva-steps": f"--env {CIFAR} --epochs 3 --no-augment",
    "eva-minutes": f"--env {CIFAR} --no-augment",
    "eva-mnist": "--env EvaApMNIST-v0 --epochs 2 --no-augment",
}
CIRCLING = {"circling": False, "circling-augmented": True}


class Images(ImageClassificationDataset):
    """A split of ours, which spares ap-gym its own download of the same pictures."""

    def __init__(self, task: EnvCore) -> None:
        super().__init__()
        self.task = task

    def _get_length(self) -> int:
        return len(self.task.labels)

    def _get_num_classes(self) -> int:
        return len(self.task.source.classes)

    def _get_num_channels(self) -> int:
        return self.task.channels

    def _get_data_point_batch(self, idx: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.task.source[idx], self.task.labels[idx]


def accuracy_in_ap_gym(policy: Any, env: str, split: str) -> float:
    """At the last step of episodes whose images and starts ap-gym draws."""
    task = make_vector(env, 1, {"split": split}).unwrapped.core
    config = ImagePerceptionConfig(Images(task), prefetch=False)
    reach, right = task.retina.reach(task.image_size), []
    theirs = gym.make_vec(env.removeprefix("EvaAp"), SLOTS, image_perception_config=config)
    with closing(theirs):
        for seed in range(EPISODES // SLOTS):
            seen, state = theirs.reset(seed=seed)[0], None
            for step in range(GLIMPSES):
                observation = {
                    "fovea": np.moveaxis(seen["glimpse"], 3, 1),
                    "location": np.float32(seen["glimpse_pos"] * reach),
                    "time": np.full((SLOTS, 1), (step + 1) / GLIMPSES, np.float32),
                }
                actions, state = policy.predict(observation, state, None, True)
                logits = np.log(actions[:, 2:].clip(1e-9))
                seen, *_, info = theirs.step({"action": actions[:, :2], "prediction": logits})
            right.append(logits.argmax(axis=1) == info["prediction"]["target"])
    return float(np.mean(right))


def main(name: str, /, runs: Path, seed: int = 0) -> None:
    """Train and score one agent, and keep its result in benchmarks/results/peer.

    Args:
        name: a key of EVA or of CIRCLING.
        runs: where to put the run folder.
    """
    one_of("experiment", name, [*EVA, *CIRCLING])
    started, cores, env = time.perf_counter(), len(os.sched_getaffinity(0)), CIFAR
    record: dict[str, Any] = {"seed": seed, "cores": cores}
    if name in EVA:
        flags, folder = EVA[name].split(), runs / f"peer-{name}-seed{seed}"
        found = trained(ROOT, ["-m", "eva_agents", "train", "eva", *flags], seed, cores, folder)
        record |= {"flags": EVA[name], "episodes": found["episodes"]}
        policy, env = eva_agents.load(folder), flags[1]
    else:
        policy = circling.train(env, STEPS, seed, CIRCLING[name])  # type: ignore[assignment]
        record["episodes"] = STEPS // GLIMPSES
    record["wall_seconds"] = time.perf_counter() - started
    for split in ("train", "test"):
        record[f"{split}_accuracy"] = accuracy_in_ap_gym(policy, env, split)
    save(f"peer/{name}-seed{seed}", record)


if __name__ == "__main__":
    tyro.cli(main)
