"""The options of eva-search, and how it is trained."""

from dataclasses import dataclass, replace
from typing import ClassVar

from eva_agents.core.recipe import check_options
from eva_agents.core.registry import Presets
from eva_agents.parts.options import check_widths
from eva_gym.envs.properties import Properties


@dataclass(frozen=True)
class SceneSearchConfig:
    """One small network compares the target with the overview, and then with each glimpse."""

    width: int = 24
    """The channels of the network's first layer. Later layers have up to four times as many."""
    confidence: float = 0.8
    """The agent stops at a location once it is the target with at least this probability."""

    def __post_init__(self) -> None:
        check_options(self)
        check_widths(self, "width")
        if not 0 < self.confidence < 1:
            raise ValueError(f"confidence must lie between 0 and 1, not {self.confidence}.")


@dataclass(frozen=True)
class SceneSearchRecipe:
    """Training settings."""

    trainer: ClassVar[str] = "eva_agents.search.trainer:SceneSearchTrainer"
    has_bfloat16: ClassVar[bool] = True
    augment: ClassVar[bool] = False  # The trainer augments its crops itself.

    epochs: int = 20
    """How long to train, in hundreds of updates."""
    batch_size: int = 8
    """The number of crops in each update. Each crop provides 32 targets."""
    lr: float = 4e-3
    """The peak learning rate."""

    def __post_init__(self) -> None:
        check_options(self)
        check_widths(self, "epochs", "batch_size")


def scene_search_presets(kind: str, env: Properties) -> Presets:
    config, recipe = SceneSearchConfig(), SceneSearchRecipe()
    return {"default": (config, recipe), "quick": (config, replace(recipe, epochs=3))}
