"""The environment ids. A variant is a loader of images and a set of default keywords."""

import importlib
from typing import Any

import gymnasium as gym

_MNIH = {"split": "train", "glimpses": 8, "fovea": 12, "scales": 3}
_LARGE = {"split": "train", "image_size": 224, "glimpses": 7, "fovea": 48, "scales": 3}
VARIANTS: dict[str, dict[str, Any]] = {
    "EvaCIFAR10-v0": {"loader": "eva_gym.sources.cifar10:load", "split": "train"},
    "EvaDigits-v0": {
        "loader": "eva_gym.sources.digits:load",
        "split": "train",
        "glimpses": 6,
        "scales": 3,
    },
    "EvaMNIST-v0": {
        "loader": "eva_gym.sources.mnist:load",
        "split": "train",
        "glimpses": 6,
        "scales": 1,
    },
    "EvaTranslatedMNIST-v0": {"loader": "eva_gym.sources.mnist:load_translated", **_MNIH},
    "EvaClutteredMNIST-v0": {"loader": "eva_gym.sources.mnist:load_cluttered", **_MNIH},
    "EvaImageFolder-v0": {"loader": "eva_gym.sources.folder:load", **_LARGE},
    "EvaImageNet100-v0": {"loader": "eva_gym.sources.folder:load_imagenet100", **_LARGE},
    "EvaCOCO-v0": {"loader": "eva_gym.sources.coco:load", **_LARGE},
    "EvaImages-v0": {"loader": "eva_gym.sources.source:load"},
}


def register_all() -> None:
    for env_id, keywords in VARIANTS.items():
        gym.register(
            env_id,
            entry_point="eva_gym.env:GlimpseEnv",
            vector_entry_point="eva_gym.vector:GlimpseVectorEnv",
            kwargs=keywords,
        )


def check_is_ours(env_id: str) -> None:
    if "loader" not in _keywords(env_id):
        raise ValueError(f"{env_id} is not an eva-gym environment. Use {', '.join(VARIANTS)}.")


def has_splits(env_id: str) -> bool:
    return "split" in _keywords(env_id)


def reads_files(env_id: str) -> bool:
    """Whether it takes a `root`, and resizes what it finds there to `image_size`."""
    return "image_size" in _keywords(env_id)


def _keywords(env_id: str) -> dict[str, Any]:
    """The id may start with a module to import, as in `gym.make`."""
    module, _, name = env_id.rpartition(":")
    if module:
        importlib.import_module(module)
    return gym.spec(name).kwargs
