"""Checks that an environment suits a policy, so that its accuracy is not misleading."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from eva_gym.envs.catalog import Catalog
from eva_gym.envs.core import HELD_OUT, EnvCore
from eva_gym.sources.faults import some_of
from eva_gym.sources.files import Files, FileSource
from eva_gym.sources.trained_on import TrainedOn

NAMED = 5  # the most classes or files that a message names


@dataclass(frozen=True)
class Provenance:
    """The record of a policy's run and of its training data."""

    run: str
    finished: bool
    fingerprints: dict[str, str]  # of each split that the run had
    digests: np.ndarray | None  # of its training images, unless they are a fixed data set's
    folder: TrainedOn | None = None  # if it was trained on a user's folder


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


def check_images(policy: Any, catalog: Catalog) -> None:
    if learned := classes_of(policy):
        _check_classes(learned, catalog.classes)
    if (size := getattr(policy, "image_size", None)) and size != catalog.image_size:
        _warn(
            f"The policy was trained on images of size {size}, and these have "
            f"{catalog.image_size or 'mixed sizes'}, so a glimpse covers another share of them."
        )
    if isinstance(known := getattr(policy, "provenance", None), Provenance) and not known.finished:
        _warn(
            f"{known.run} is not finished, so this is its last checkpoint. To finish it, repeat "
            "its command with --resume."
        )


def check_preparation(policy: Any, source: Any) -> None:
    """Refuse an environment that reads picture files differently from the policy's training."""
    own = getattr(policy, "preparation", None)
    if own is None or getattr(policy, "provenance", None) is None or not isinstance(source, Files):
        return
    is_square = (source.original_sizes[:, 0] == source.original_sizes[:, 1]).all()
    is_fitted = isinstance(source, FileSource) and not is_square
    differing: dict[str, Any] = (
        {"fit": own.fit} if is_fitted and own.fit != source.preparation.fit else {}
    )
    if own.bit_depth and source.preparation.bit_depth not in (None, own.bit_depth):
        differing["bit_depth"] = own.bit_depth
    if differing:
        keywords = ", ".join(f"{name}={value!r}" for name, value in differing.items())
        raise ValueError(
            f"The policy's training pictures were read with {keywords}, but these are not. Make "
            "the environment with the same keywords, or pass evaluate the id and the root."
        )


def unseen_images(policy: Any, core: EnvCore | None, may_choose: bool) -> np.ndarray | None:
    """Warn about held-out images that the policy was trained on.

    If `may_choose` and they are files, return the indices of the other images. Otherwise return
    None.

    Arrays are always shown whole, since the caller lines the rollouts up with them.
    """
    known = getattr(policy, "provenance", None)
    if not (isinstance(known, Provenance) and core and core.split in (None, *HELD_OUT)):
        return None
    if known.digests is None or core.digests is None:
        return None
    seen = np.isin(core.digests, known.digests)
    if not seen.any() or core.fingerprint in known.fingerprints.values():
        return None
    source, told = core.source, core.source_keywords.get("groups") == "none"
    text = f"{known.run} was trained on {seen.sum():,} of these {len(seen):,} images"
    if not (may_choose and isinstance(source, Files)) or told or seen.all():
        _warn(
            f"{text}, which flatters the accuracy. The data has changed, or they are not held out."
        )
        return None
    _warn(f"{text}, which are left out: {some_of(np.array(source.files)[seen].tolist(), NAMED)}.")
    return np.flatnonzero(~seen)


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
    if shown != tuple(map(str, range(len(shown)))):  # Unnamed labels may stand for any classes.
        _warn(f"The policy learned the classes {ours}, and is scored as if they were {theirs}.")


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=2)
