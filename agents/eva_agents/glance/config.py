"""The options and recipes of eva-glance and of its rival, downscaled."""

from dataclasses import dataclass, replace
from typing import Annotated, ClassVar

import tyro

from eva_agents.core.recipe import check_options
from eva_agents.core.registry import Presets
from eva_agents.parts.options import check_widths
from eva_gym.envs.properties import Properties


@dataclass(frozen=True)
class DownscaledConfig:
    """A frozen backbone reads the whole picture, and its highest-scoring locations are pooled."""

    pretrained: bool = True
    """Start from ImageNet weights, downloaded on first use. Random weights learn very little."""

    def __post_init__(self) -> None:
        check_options(self)


@dataclass(frozen=True)
class GlanceConfig(DownscaledConfig):
    """The overview gives a first answer and a map of where to look. Glimpses then add evidence."""

    answer_pixels: int = 224 * 224
    """For the first answer, the overview is shrunk to at most this many pixels."""
    reader_side: int = 64
    """The side in pixels to which the glimpse reader resizes each of its three crops."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_widths(self, "answer_pixels", "reader_side")


@dataclass(frozen=True)
class DownscaledRecipe:
    """Training settings."""

    trainer: ClassVar[str] = "eva_agents.glance.trainer:DownscaledTrainer"
    has_bfloat16: ClassVar[bool] = True

    epochs: int = 100
    """The length of training. The number of updates in each stage grows with it."""
    batch_size: int = 32
    """The number of pictures, or crops of pictures, in each update."""
    choose: Annotated[tuple[str, ...], tyro.conf.Suppress] = ()
    """The environment options that the user did not set, and that training will choose."""

    def __post_init__(self) -> None:
        check_options(self)
        check_widths(self, "epochs", "batch_size")

    @property
    def augment(self) -> bool:
        """Always False, because the trainer augments its crops itself."""
        return False

    @property
    def head_updates(self) -> int:
        """The number of updates of each linear head. They are cheap, so a short run gets some."""
        return 50 + round(2.5 * self.epochs)


@dataclass(frozen=True)
class GlanceRecipe(DownscaledRecipe):
    """Training settings."""

    trainer: ClassVar[str] = "eva_agents.glance.trainer:GlanceTrainer"

    lr: float = 3e-3
    """The peak learning rate for fine-tuning the networks that choose and read the glimpses."""
    good_enough: float = 0.75
    """Shorten fine-tuning if the overview alone reaches this balanced accuracy on validation."""

    def updates(self, overview_alone: float) -> tuple[int, int]:
        """Return the numbers of updates for the scout and for the reader."""
        each_epoch = (20, 60) if overview_alone < self.good_enough else (4, 8)
        return self.epochs * each_epoch[0], self.epochs * each_epoch[1]


def glance_presets(kind: str, env: Properties) -> Presets:
    if kind == "downscaled":
        return {"default": (DownscaledConfig(), DownscaledRecipe())}
    config, recipe = GlanceConfig(), GlanceRecipe()
    return {"default": (config, recipe), "quick": (config, replace(recipe, epochs=25))}
