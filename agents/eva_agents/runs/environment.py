"""The environment that a run was trained on: how it is stored, and made again."""

import os
import warnings
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from eva_agents.core.agent import Agent
from eva_agents.runs.configs import Config
from eva_agents.runs.loading import read_config
from eva_agents.runs.places import PLACES, absolute_place
from eva_gym.envs.classification import Classification
from eva_gym.envs.config import EYE, OPTIONS
from eva_gym.envs.core import UnknownKeyword, core_of
from eva_gym.evaluation.evaluate import image_size_for, search_as_in_training, suitable_batch
from eva_gym.registration import (
    VARIANTS,
    make_vector,
    reads_files,
    reads_own_folder,
    reads_trials,
    without_module,
)

CLASS_CHANGES = ("merge_classes", "ignore_classes")
READING = (
    *("splits", "groups", "labels_from", "label_column", "box_units", "mixed", "unannotated"),
    *("masks", "fold", "fit", "bit_depth", "pages", *CLASS_CHANGES),
)
TRIALS = ("condition", "items", "absent", "margin", "exact_targets", "target_seed")  # of a search
# Only these keywords are ever taken from a file: `loader`, for one, would run code.
REUSED = (*OPTIONS, *PLACES, *READING, *TRIALS, "split", "image_size")
# These describe the run's own folder, and may be wrong for another.
OF_ONE_FOLDER = ("labels", "boxes", "splits", "groups", "labels_from", "fold", "trials")


def environment_record(env_id: str, keywords: dict[str, Any], envs: Any) -> Config:
    """Return the config's entries for the environment, with images as fingerprints."""
    plain = {
        name: _plain(x)
        for name, x in keywords.items()
        if name not in ("trained_on", "flip", "task")
    }
    plain |= {name: keywords[name] for name in CLASS_CHANGES if name in keywords}
    plain |= {name: np.array(keywords[name]).tolist() for name in TRIALS if name in keywords}
    if isinstance(keywords.get("overview"), tuple | list):
        plain["overview"] = list(core_of(envs).config.overview_shape or ())
    if isinstance(keywords.get("image_size"), tuple | list):
        plain["image_size"] = list(core_of(envs).image_size or ())
    places = {k: plain.pop(k, None) for k in PLACES if k != "labels" or "root" in keywords}
    places = {k: v and absolute_place(v, places["root"]) for k, v in places.items()}
    if fingerprint := getattr(core_of(envs).source, "fingerprint", None):
        plain["images"] = fingerprint
    if type(task := core_of(envs).task) is not Classification:
        plain["task"] = type(task).__name__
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
    pictures = config["pictures"]
    saved |= {"fit": pictures["fit"]} if pictures["resized"] else {}
    saved |= {} if pictures["flip"] is None else {"flip": pictures["flip"]}
    classes = {"classes": pictures["classes"]} if pictures.get("classes") else {}
    return {name: saved[name] for name in REUSED if name in saved} | classes


def env_id_of(run: str | os.PathLike[str]) -> str:
    return without_module(read_config(run)["env"]["id"])  # never import what a run names


def environment_of(
    run: str | os.PathLike[str], agent: Agent, split: str | None = None, **given: Any
) -> Any:
    """Make a run's vector environment. Keywords in `given`, such as `root`, override its own.

    The split is by default test, or all of a folder that is new to the run.
    """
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
    given = {name: value for name, value in given.items() if value is not None}
    unwanted = (*EYE, "flip")
    stored = {name: x for name, x in stored_keywords(config).items() if name not in unwanted}
    keywords = agent.sensing | {"split": split or "test", "reveal_label": False}
    if reads_files(env) and stored.get("image_size") != "native" and agent.image_size:
        keywords["image_size"] = image_size_for(agent, reads_own_folder(env))
    if reads_files(env) and "classes" in agent.default_sensing:
        keywords["classes"] = agent.default_sensing["classes"]
    if "root" not in given and "root" in stored and not Path(stored["root"]).is_dir():
        raise FileNotFoundError(
            f"{run} looks for its pictures in {stored['root']}, which is not there. If they or the "
            "run have moved, give --root."
        )
    folder = agent.provenance and agent.provenance.folder
    if folder and (env not in VARIANTS or reads_own_folder(env)):
        stored.pop("bit_depth", None)  # the agent's preparation has it, and may have been changed
        keywords["trained_on"] = replace(folder, preparation=agent.preparation)
        keywords["split"] = split or ("unseen" if reads_own_folder(env) else "test")
    if reads_trials(env):
        keywords |= search_as_in_training(agent) | ({"split": split} if split else {})
    try:
        envs = _with_root(env, suitable_batch(agent.image_size), stored, keywords | given)
    except UnknownKeyword as error:
        for name in (name for name in given if f"argument {name!r}" in str(error)):
            hint = " To classify other pictures, use eva-gym predict." * (name == "root")
            raise ValueError(
                f"{run} was trained on {env}, which takes no --{name.replace('_', '-')}. "
                f"Leave it out.{hint}"
            ) from None
        raise
    if (task := config["env"].get("task")) not in (None, type(core_of(envs).task).__name__):
        raise ValueError(
            f"{run} was trained on the task {task}, which {env} does not have. In Python: "
            f"eva_gym.evaluate(eva_agents.load(run), {env!r}, task={task})"
        )
    if agent.spec.has_target and core_of(envs).catalog.classes != agent.spec.classes:
        raise ValueError(
            f"{run} was trained {'with' if agent.spec.classes else 'without'} absent targets, "
            "which changes what an action is. Leave --absent out, or train with it."
        )
    if differing := set(core_of(envs).catalog.classes) ^ set(agent.spec.classes):
        raise ValueError(
            f"The images' classes are not those that {run} learned; they differ in "
            f"{', '.join(sorted(differing)[:10])}. Give a --root with the same class folders."
        )
    core = core_of(envs)
    is_own = "root" not in given or getattr(core.source, "is_the_runs_own", False)
    if "root" in stored and is_own and "boxes" not in given:  # Boxes are part of a fingerprint.
        _warn_if_changed(run, core.split, config.get("data", {}).get(core.split), core.fingerprint)
    if (wrappers := config["env"].get("wrappers")) and envs is envs.unwrapped:
        warnings.warn(
            f"{run} was trained through {', '.join(wrappers)}, and is now run without. To keep "
            "them, give eva_gym.evaluate the wrapped environment.",
            stacklevel=2,
        )
    return envs


def recover_bit_depth(agent: Agent) -> bool:
    """Infer the bit depth again from the training folder, for runs of format 1 or 2."""
    folder = agent.provenance and agent.provenance.folder
    if not (folder and folder.before_manifests and folder.root and folder.root.is_dir()):
        return False
    if agent.preparation.depth_is_inferred:  # The folder was read before, and has no such file.
        return False
    source: Any = core_of(environment_of(agent.provenance.run, agent, "train")).source
    agent.preparation = replace(source.preparation, depth_is_inferred=True)
    return agent.preparation.bit_depth is not None


def _with_root(env: str, slots: int, stored: dict[str, Any], keywords: dict[str, Any]) -> Any:
    """Make the environment. A new root keeps the run's labels and boxes only if it was moved."""
    if "root" not in keywords or "root" not in stored or "trained_on" not in keywords:
        return make_vector(env, slots, stored | keywords)
    old, new = Path(stored["root"]), Path(keywords["root"]).expanduser().resolve()
    if old == new:
        return make_vector(env, slots, stored | keywords)
    # Look for files that lay in or beside the old root at the same place relative to the new one.
    files = {name: Path(stored[name]) for name in ("labels", "boxes", "trials") if name in stored}
    moved = {k: Path(os.path.normpath(new / os.path.relpath(x, old))) for k, x in files.items()}
    moved = {name: path for name, path in moved.items() if path.exists() and path != files[name]}
    as_the_run = stored | moved | keywords
    general = {name: value for name, value in stored.items() if name not in OF_ONE_FOLDER}
    as_new = general | moved | keywords
    if as_the_run.keys() != as_new.keys():
        with suppress(ValueError, FileNotFoundError), warnings.catch_warnings(action="ignore"):
            if core_of(make_vector(env, 1, as_the_run)).source.is_the_runs_own:  # type: ignore[attr-defined]
                as_new = as_the_run
    return make_vector(env, slots, as_new)


def _warn_if_changed(run: object, split: str | None, then: str | None, now: str) -> None:
    if then and then != now:
        warnings.warn(
            f"The data has changed since {run} was trained: its {split} split was {then}, and is "
            f"now {now}.",
            stacklevel=3,
        )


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
