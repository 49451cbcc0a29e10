"""The options of eva-glance and of its rival, and how each is trained."""

from dataclasses import dataclass, replace
from typing import Annotated, ClassVar

import tyro

from eva_agents.core.recipe import check_options
from eva_agents.core.registry import Presets
from eva_agents.parts.options import check_widths
from eva_gym.envs.properties import Properties


@dataclass(frozen=True)
class DownscaledConfig:
    """One frozen backbone on the whole picture, pooled over its best places."""

    pretrained: bool = True
    """Start from ImageNet weights, which download on first use. Random ones learn very little."""

    def __post_init__(self) -> None:
        check_options(self)


@dataclass(frozen=True)
class GlanceConfig(DownscaledConfig):
    """The overview gives a first answer and a map, and glimpses add evidence."""

    answer_pixels: int = 224 * 224
    """The first answer reads the overview shrunk to at most this many pixels."""
    reader_side: int = 64
    """The reader resizes each of its three crops of a glimpse to this side."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_widths(self, "answer_pixels", "reader_side")


@dataclass(frozen=True)
class DownscaledRecipe:
    """How to train."""

    trainer: ClassVar[str] = "eva_agents.glance.trainer:DownscaledTrainer"
    has_bfloat16: ClassVar[bool] = True

    epochs: int = 100
    """How long to train. Every stage takes a number of updates in proportion to it."""
    batch_size: int = 32
    """Pictures, or crops of them, in each update."""
    choose: Annotated[tuple[str, ...], tyro.conf.Suppress] = ()
    """The options of the environment that the user left open, and that training chooses."""

    def __post_init__(self) -> None:
        check_options(self)
        check_widths(self, "epochs", "batch_size")

    @property
    def augment(self) -> bool:
        """The environment changes no picture. The trainer changes the crops itself."""
        return False

    @property
    def head_updates(self) -> int:
        """Of each linear head. They are cheap, so even a short run gets some."""
        return 50 + round(2.5 * self.epochs)


@dataclass(frozen=True)
class GlanceRecipe(DownscaledRecipe):
    """How to train."""

    trainer: ClassVar[str] = "eva_agents.glance.trainer:GlanceTrainer"

    lr: float = 3e-3
    """The highest learning rate in fine-tuning the scout and the reader."""
    good_enough: float = 0.75
    """If the overview alone has this balanced accuracy on validation, fine-tuning is kept short."""

    def updates(self, overview_alone: float) -> tuple[int, int]:
        """Return those of the scout and of the reader."""
        each_epoch = (20, 60) if overview_alone < self.good_enough else (4, 8)
        return self.epochs * each_epoch[0], self.epochs * each_epoch[1]


def glance_presets(kind: str, env: Properties) -> Presets:
    if kind == "downscaled":
        return {"default": (DownscaledConfig(), DownscaledRecipe())}
    config, recipe = GlanceConfig(), GlanceRecipe()
    return {"default": (config, recipe), "quick": (config, replace(recipe, epochs=25))}
