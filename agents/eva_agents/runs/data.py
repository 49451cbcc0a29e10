"""Identify the data that a run was trained and measured on by its content."""

from collections.abc import Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import torch

from eva_agents.core.agent import Agent
from eva_agents.runs import storage
from eva_agents.runs.configs import Config, differences
from eva_agents.runs.folder import DIGESTS, RESULT
from eva_gym.envs.core import core_of
from eva_gym.evaluation.suitability import Provenance
from eva_gym.registration import SCENE_SEARCH, without_module
from eva_gym.sources.files import Files
from eva_gym.sources.preparation import Preparation
from eva_gym.sources.trained_on import Manifest, TrainedOn
from eva_gym.sources.windowed import WindowSource

# Runs without fingerprints recorded only these summaries of their data.
SKETCHES = ("env.images", "env.labels")


def fingerprints(**splits: Any) -> dict[str, str]:
    return {name: core_of(envs).fingerprint for name, envs in splits.items() if envs is not None}


def data_changes(then: Config, now: Config) -> list[str]:
    """Describe how the data differs between two configs."""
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


def pictures_record(usual: Preparation, training: Any, start_was_chosen: bool) -> Config:
    """Return the config's section `pictures`, which says how files become images.

    Files bring their own preparation. Other images get the agent's `usual` one.
    """
    core = core_of(training)
    from_files = isinstance(core.source, Files)
    return {
        **asdict(core.source.preparation if isinstance(core.source, Files) else usual),
        "resized": isinstance(core.source, Files) and core.source.is_resized,
        "windows": isinstance(core.source, WindowSource),
        "flip": core.config.flip,
        "classes": _plain_classes(core.source_keywords.get("classes") if from_files else None),
        # A file then gets one answer from `eval`, `predict`, `look` and the exported graph.
        "starts_at_center": from_files and core.config.start == "random" and not start_was_chosen,
    }


def _plain_classes(classes: Any) -> dict[str, str] | list[str] | None:
    if isinstance(classes, Mapping):
        return {str(folder): str(name) for folder, name in classes.items()}
    return None if classes is None else list(map(str, classes))


def keep_digests(path: Path, training: Any) -> None:
    """Store the digests of a user's own images. Built-in data sets need none."""
    core = core_of(training)
    own = "root" in core.source_keywords or "images" in core.source_keywords
    if own and core.digests is not None and not (path / DIGESTS).exists():
        manifest = getattr(core.source, "manifest", None)
        arrays = {"train": core.digests, **(manifest._asdict() if manifest else {})}
        storage.write_tensors(path / DIGESTS, {k: torch.tensor(x) for k, x in arrays.items()}, {})


def prepare_like(agent: Agent, pictures: Config) -> None:
    """Make an agent read pictures as its run's section `pictures` says."""
    agent.preparation = _preparation(pictures)
    agent.sees_windows, agent.starts_at_center = pictures["windows"], pictures["starts_at_center"]


def acquaint(agent: Agent, path: Path, config: Config) -> None:
    """Give an agent its run's provenance and picture settings."""
    prepare_like(agent, config["pictures"])
    agent.provenance = provenance_of(path, config)


def provenance_of(path: Path, config: Config) -> Provenance:
    file, spec, fingerprints = path / DIGESTS, config["spec"], config.get("data", {})
    arrays = (
        {k: x.numpy() for k, x in storage.read_tensors(file)[0].items()} if file.exists() else {}
    )
    digests, root, folder = arrays.pop("train", None), config["places"].get("root"), None
    if root or without_module(config["env"]["id"]) in ("EvaImageFolder-v0", SCENE_SEARCH):
        folder = TrainedOn(
            root=root and Path(root),
            classes=tuple(spec["classes"]),
            preparation=_preparation(config["pictures"]),
            image_size=spec["image_size"] and tuple(spec["image_size"]),
            split=config["env"].get("split", "train"),
            fingerprints=fingerprints,
            digests=digests,
            manifest=Manifest(**arrays) if arrays else None,
        )
    return Provenance(str(path), (path / RESULT).exists(), fingerprints, digests, folder)


def _preparation(pictures: Config) -> Preparation:
    return Preparation(**{each.name: pictures[each.name] for each in fields(Preparation)})
