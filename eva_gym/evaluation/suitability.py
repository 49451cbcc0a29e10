"""Is an environment one on which a policy's accuracy means what it seems to?"""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from eva_gym.envs.catalog import Catalog
from eva_gym.envs.task import HELD_OUT, Task

NAMED = 5  # classes in a message


@dataclass(frozen=True)
class Provenance:
    """What a policy knows of its training."""

    run: str
    finished: bool
    fingerprints: dict[str, str]  # of each split that the run had
    digests: np.ndarray | None  # of its training images, unless they are a fixed data set's


def check_sensing(policy: Any, catalog: Catalog, by_id: bool) -> None:
    remedy = "to change the sensing on purpose, give evaluate an id and keywords"
    for name in ("acting", "sensing")[: 2 - by_id]:
        own, offered = getattr(policy, name, {}), vars(catalog.config)
        if differing := {key: value for key, value in own.items() if offered[key] != value}:
            raise ValueError(
                f"The policy was trained with {differing}, but the environment has "
                f"{ {key: offered[key] for key in differing} }. Make it with **policy.sensing"
                + (f", or, {remedy}." if name == "sensing" else ": actions would be misread.")
            )
    # A saved Stable-Baselines3 model keeps its last observation, and no other trace of this.
    last = getattr(policy, "_last_obs", None)
    normalized = isinstance(last, dict) and np.min(last.get("fovea", 0)) < 0
    if normalized and by_id and not policy.get_vec_normalize_env():
        _warn(
            "This model was trained on normalised observations, and now gets plain ones. Load it "
            "with its statistics: PPO.load(path, env=VecNormalize.load(path, envs))."
        )


def check_images(policy: Any, catalog: Catalog, task: Task | None) -> None:
    """`task` is None where the images are in other processes."""
    if learned := classes_of(policy):
        _check_classes(learned, catalog.classes)
    if (size := getattr(policy, "image_size", None)) and size != catalog.image_size:
        _warn(
            f"The policy was trained on images of size {size}, and these have "
            f"{catalog.image_size or 'mixed sizes'}, so a glimpse covers another share of them."
        )
    if not isinstance(known := getattr(policy, "provenance", None), Provenance):
        return
    if not known.finished:
        _warn(
            f"{known.run} is not finished, so this is its last checkpoint. To finish it, repeat "
            "its command with --resume."
        )
    if task and known.digests is not None and task.split in (None, *HELD_OUT):
        _check_unseen(known, task)


def classes_of(policy: Any) -> tuple[str, ...]:
    return tuple(getattr(getattr(policy, "spec", None), "classes", ()))


def _check_classes(learned: tuple[str, ...], shown: tuple[str, ...]) -> None:
    if learned == shown:
        return
    first = next((n for n, (a, b) in enumerate(zip(learned, shown, strict=False)) if a != b), 0)
    ours, theirs = (", ".join(each[first:][:NAMED]) for each in (learned, shown))
    if len(learned) != len(shown):
        raise ValueError(
            f"The policy knows {len(learned)} classes ({ours}), and the images have {len(shown)} "
            f"({theirs}). If the labels use only some of the policy's classes, make the "
            "environment with classes=policy.spec.classes."
        )
    if sorted(learned) == sorted(shown):
        raise ValueError(
            f"The classes are in another order: the policy has {ours} where the images have "
            f"{theirs}. Number the labels as in policy.spec.classes."
        )
    if shown != tuple(map(str, range(len(shown)))):  # labels without names may be any
        _warn(f"The policy learned the classes {ours}, and is scored as if they were {theirs}.")


def _check_unseen(known: Provenance, task: Task) -> None:
    if task.digests is None or task.fingerprint in known.fingerprints.values():
        return
    if seen := int(np.isin(task.digests, known.digests).sum()):  # type: ignore[arg-type]
        _warn(
            f"{known.run} was trained on {seen:,} of these {len(task.digests):,} images, which "
            "flatters the accuracy. The data has changed since, or these are not held out."
        )


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=2)
