"""The data that a run was trained and measured on, known by its content."""

from pathlib import Path
from typing import Any

import torch

from eva_agents.core.agent import Agent
from eva_agents.runs import storage
from eva_agents.runs.configs import Config, differences
from eva_agents.runs.folder import DIGESTS, RESULT
from eva_gym.basics.checks import one_of
from eva_gym.envs.task import task_of
from eva_gym.evaluation.suitability import Provenance
from eva_gym.sources.pictures import FITS

# All that runs knew of their data before they had fingerprints: samples, names and sizes.
SKETCHES = ("env.images", "env.labels")


def fingerprints(**splits: Any) -> dict[str, str]:
    return {name: task_of(envs).fingerprint for name, envs in splits.items() if envs is not None}


def data_changes(then: Config, now: Config) -> list[str]:
    """Between two configs, in words."""
    if "data" not in then:
        then, now = (
            {key: each["env"].get(key.removeprefix("env.")) for key in SKETCHES}
            for each in (then, now)
        )
        return differences(then, now)
    both = [split for split in then["data"] if split in now["data"]]
    return differences(*({f"the {k} split": c["data"][k] for k in both} for c in (then, now)))


def check_same_data(path: Path, then: Config, now: Config) -> None:
    if changes := data_changes(then, now):
        raise ValueError(
            f"The data has changed since {path} was started: {'; '.join(changes)}. Restore it, or "
            "train on the new data in another --run-dir."
        )


def keep_digests(path: Path, training: Any) -> None:
    """Those of a user's own images. A data set's splits never change."""
    task = task_of(training)
    own = "root" in task.source_keywords or "images" in task.source_keywords
    if own and task.digests is not None and not (path / DIGESTS).exists():
        storage.write_tensors(path / DIGESTS, {"train": torch.tensor(task.digests)}, {})


def acquaint(agent: Agent, path: Path, config: Config) -> None:
    """Tell an agent of its run: the data that it met, and how pictures were read."""
    file = path / DIGESTS
    digests = storage.read_tensors(file)[0]["train"].numpy() if file.exists() else None
    finished, env = (path / RESULT).exists(), config["env"]
    agent.provenance = Provenance(str(path), finished, config.get("data", {}), digests)
    agent.picture_fit = one_of("The run's fit", env.get("fit", agent.picture_fit), FITS)
    agent.bit_depth = env.get("bit_depth")
