"""The environment that a run was trained on: how it is stored, and made again."""

import os
import warnings
import zlib
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from eva_agents.core.agent import Agent
from eva_agents.runs.configs import Config
from eva_agents.runs.loading import read_config
from eva_gym.envs.config import EYE, OPTIONS
from eva_gym.envs.task import task_of
from eva_gym.evaluation.evaluate import suitable_batch
from eva_gym.registration import make_vector, reads_files, without_module

PLACES = ("data_dir", "root", "search18", "boxes", "labels")
# Only these keywords are ever taken from a file: `loader`, for one, would run code.
REUSED = (*OPTIONS, *PLACES, "split", "image_size", "fit", "splits", "label_column", "bit_depth")


def environment_record(env_id: str, keywords: dict[str, Any], envs: Any) -> Config:
    """The run config's entries. Images stand as fingerprints, so that a change is noticed."""
    plain = {name: _plain(value) for name, value in keywords.items()}
    if isinstance(keywords.get("overview"), tuple | list):
        plain["overview"] = list(task_of(envs).config.overview_shape or ())
    places = {k: plain.pop(k, None) for k in PLACES if k != "labels" or "root" in keywords}
    places = {k: v and _absolute(v, places["root"]) for k, v in places.items()}
    if fingerprint := getattr(task_of(envs).source, "fingerprint", None):
        plain["images"] = fingerprint
    wrappers = []
    while envs is not envs.unwrapped:
        wrappers.append(type(envs).__name__)
        envs = envs.env
    return {
        "env": {"id": env_id, **plain, **({"wrappers": wrappers} if wrappers else {})},
        "data_dir": places.pop("data_dir"),
        "places": {name: place for name, place in places.items() if place},
    }


def stored_keywords(config: Config) -> dict[str, Any]:
    saved = config["env"] | (config.get("places") or {})
    if config.get("data_dir") and Path(config["data_dir"]).is_dir():
        saved["data_dir"] = config["data_dir"]
    if "root" not in saved:
        saved.pop("labels", None)  # a sketch of an array
    elif "data" not in config and _has_class_folders(saved["root"], config):
        saved["splits"] = "none"  # as it was read then, even where that is now asked about
    return {name: saved[name] for name in REUSED if name in saved}


def env_id_of(run: str | os.PathLike[str]) -> str:
    return without_module(read_config(run)["env"]["id"])  # never import what a run names


def environment_of(run: str | os.PathLike[str], agent: Agent, split: str, **places: Any) -> Any:
    """A vector environment. `places` (`data_dir`, `root` and so on) replace the run's own."""
    config, env = read_config(run), env_id_of(run)
    if env not in gym.registry:
        raise ValueError(
            f"{run} was trained on {env}, which is not registered here. Register it, and in "
            f"Python: eva_gym.evaluate(eva_agents.load(run), {env!r})"
        )
    if gym.spec(env).kwargs.get("loader") == gym.spec("EvaImages-v0").kwargs["loader"]:
        raise ValueError(
            f"{run} was trained on your own images, which it does not hold. In Python: "
            f"eva_gym.evaluate(eva_agents.load(run), {env!r}, images=..., labels=...)"
        )
    stored = {name: value for name, value in stored_keywords(config).items() if name not in EYE}
    keywords = stored | agent.sensing | {"split": split, "reveal_label": False}
    if places.get("root") and "splits" not in config["env"]:
        keywords.pop("splits", None)  # which was inferred from the other root
    if reads_files(env) and keywords.get("image_size") != "native" and agent.image_size:
        keywords["image_size"] = agent.image_size[0]
    if reads_files(env) and "classes" in agent.default_sensing:
        keywords["classes"] = agent.default_sensing["classes"]
    keywords |= {name: place for name, place in places.items() if place is not None}
    envs = make_vector(env, suitable_batch(agent.image_size), keywords)
    if differing := set(task_of(envs).source.classes) ^ set(agent.spec.classes):
        raise ValueError(
            f"The images' classes are not those that {run} learned; they differ in "
            f"{', '.join(sorted(differing)[:10])}. Give a --root with the same class folders."
        )
    then, task = config.get("data", {}).get(split), task_of(envs)
    if not places.get("root") and "root" in keywords:
        _warn_if_changed(run, split, then, task.fingerprint)
    if (wrappers := config["env"].get("wrappers")) and envs is envs.unwrapped:
        warnings.warn(
            f"{run} was trained through {', '.join(wrappers)}, and is now run without. To keep "
            "them, give eva_gym.evaluate the wrapped environment.",
            stacklevel=2,
        )
    return envs


def _warn_if_changed(run: object, split: str, then: str | None, now: str) -> None:
    if then and then != now:
        warnings.warn(
            f"The data has changed since {run} was trained: its {split} split was {then}, and is "
            f"now {now}.",
            stacklevel=3,
        )


def _absolute(place: str, root: str | None) -> str:
    """A table of labels may be named from inside the root."""
    path = Path(place).expanduser()
    inside = Path(root or "").expanduser() / path
    return str((inside if inside.is_file() and not path.exists() else path).resolve())


def _has_class_folders(root: str, config: Config) -> bool:
    is_folder = without_module(config["env"]["id"]) == "EvaImageFolder-v0"
    return is_folder and all(Path(root, name).is_dir() for name in config["spec"]["classes"])


def _plain(value: Any) -> Any:
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, np.ndarray | list | tuple) or not len(value):
        return type(value).__name__
    sample = np.asarray(value[:: max(1, len(value) // 256)])
    sample = sample.astype(str) if sample.dtype == object else sample
    return f"{len(value)} rows, crc32 {zlib.crc32(sample.tobytes()):08x}"
