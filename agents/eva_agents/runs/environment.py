"""The environment that a run was trained on, made again."""

import os
from pathlib import Path
from typing import Any

import gymnasium as gym

from eva_agents.agent import Agent
from eva_agents.runs.loading import read_config
from eva_gym.evaluation import suitable_batch
from eva_gym.registration import has_splits, reads_files


def env_id_of(run: str | os.PathLike[str]) -> str:
    return read_config(run)["env"]["id"].rpartition(":")[2]  # never import what a run names


def environment_of(run: str | os.PathLike[str], agent: Agent, split: str, **places: Any) -> Any:
    """A vector environment. `places` (`data_dir`, `root`, `search18`) replace the run's own."""
    config, env = read_config(run), env_id_of(run)
    if not has_splits(env):
        raise ValueError(
            f"{run} was trained on your own images, which it does not hold. In Python: "
            f"eva_gym.evaluate(eva_agents.load(run), {env!r}, images=..., labels=...)"
        )
    keywords = agent.sensing
    if config.get("data_dir") and Path(config["data_dir"]).is_dir():
        keywords["data_dir"] = config["data_dir"]
    if reads_files(env):  # only these keywords are taken from the file: `loader` would run code
        saved = config["env"] | (config.get("places") or {})
        keywords |= {key: saved[key] for key in ("root", "search18", "fit") if key in saved}
        keywords["image_size"] = agent.image_size[0]
    keywords |= {name: place for name, place in places.items() if place is not None}
    envs: Any = gym.make_vec(env, suitable_batch(agent.image_size), split=split, **keywords)
    if differing := set(envs.task.source.classes) ^ set(agent.spec.classes):
        raise ValueError(
            f"The images' classes are not those that {run} learned; they differ in "
            f"{', '.join(sorted(differing)[:10])}. Give a --root with the same class folders."
        )
    return envs
