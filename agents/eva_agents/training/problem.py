"""The environments of a run: training, validation and test, all with the same sensing."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch

from eva_agents.agent import Spec
from eva_agents.recipe import Budget
from eva_agents.training.team import Team
from eva_gym.evaluation import suitable_batch
from eva_gym.registration import check_is_ours, has_splits

# The trainer sets these itself.
RESERVED = {"augment": "Recipe.augment", "num_envs": "Recipe.batch_size"}


@dataclass(frozen=True)
class Problem:
    env: str
    keywords: dict[str, Any]
    validation: dict[str, Any] | None  # keywords that replace the training ones

    def __post_init__(self) -> None:
        check_is_ours(self.env)
        for name in self.keywords.keys() & RESERVED:
            raise ValueError(f"Training sets {name} from the recipe. Use {RESERVED[name]}.")
        if self.keywords.get("split", "train") not in ("train", "train+val"):
            raise ValueError("Train on split 'train' or 'train+val'; the others are held out.")

    def training_envs(self, recipe: Budget, team: Team, device: torch.device) -> Any:
        """This process's share of each batch."""
        if recipe.batch_size % team.size:
            raise ValueError(f"batch_size must be a multiple of the {team.size} processes.")
        return gym.make_vec(
            self.env,
            recipe.batch_size // team.size,
            augment=recipe.augment,
            shard=(team.rank, team.size),
            device=None if device.type == "cpu" else device,  # on a CPU, NumPy is the quicker
            **self.keywords,
        )

    def validation_envs(self, spec: Spec) -> Any | None:
        if self.validation is not None:
            if ("images" in self.validation) != ("labels" in self.validation) and (
                "labels" in self.keywords
            ):
                raise ValueError("validation needs both its own images and its own labels.")
            # The held-out labels alone might not reach the highest class.
            classes = {"classes": spec.classes} if "labels" in self.validation else {}
            return self._held_out(spec, classes | self.validation)
        if has_splits(self.env) and self.keywords.get("split", "train") == "train":
            return self._held_out(spec, {"split": "val"})
        return None

    def test_envs(self, spec: Spec) -> Any | None:
        return self._held_out(spec, {"split": "test"}) if has_splits(self.env) else None

    def record(self, source: Any) -> dict[str, Any]:
        """The run config's entries. Images stand as fingerprints, so that a change is noticed."""
        keywords = {name: _plain(value) for name, value in self.keywords.items()}
        places = {name: keywords.pop(name, None) for name in ("data_dir", "root", "search18")}
        places = {k: v and str(Path(v).expanduser().resolve()) for k, v in places.items()}
        if hasattr(source, "fingerprint"):
            keywords["images"] = source.fingerprint
        return {
            "env": {"id": self.env, **keywords},
            "data_dir": places.pop("data_dir"),
            "places": {name: place for name, place in places.items() if place},
        }

    def _held_out(self, spec: Spec, keywords: dict[str, Any]) -> Any:
        keywords = self.keywords | {"reveal_label": False} | keywords
        return gym.make_vec(self.env, suitable_batch(spec.image_size), **keywords)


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
