"""The environment ids. A variant is a loader of images and a set of default keywords."""

from typing import Any

import gymnasium as gym

VARIANTS: dict[str, dict[str, Any]] = {
    "EvaCIFAR10-v0": {"loader": "eva_gym.sources.cifar10:load", "split": "train"},
    "EvaDigits-v0": {
        "loader": "eva_gym.sources.digits:load",
        "split": "train",
        "glimpses": 6,
        "scales": 3,
    },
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


def has_splits(env_id: str) -> bool:
    """Whether the environment takes `split=`. The id may start with a module, as in `gym.make`."""
    return "split" in gym.spec(env_id.rpartition(":")[2]).kwargs
