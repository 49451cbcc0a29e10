"""The rivals' options. The defaults are the compact presets'."""

from dataclasses import dataclass
from typing import Annotated, Literal

import tyro

from eva_agents.core.recipe import check_options
from eva_agents.parts.options import (
    BackboneName,
    BackboneOptions,
    ClassifierOptions,
    EncoderOptions,
    GlimpseOptions,
    check_layers,
    check_sigma,
    check_widths,
)
from eva_gym.basics.checks import whole_number


@dataclass(frozen=True)
class RamConfig(GlimpseOptions):
    """RAM, or with two levels MRAM."""

    levels: Annotated[Literal[1, 2], tyro.conf.Suppress] = 1
    hidden: int = 160
    """Hidden units between the pixels, or the fixation, and the features."""
    units: int = 96
    """In each LSTM."""
    sigma: float = 0.1
    """The spread of a fixation around its mean."""
    detach: bool = False
    """As published: REINFORCE trains the locator alone, and the baseline is linear."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_widths(self, "hidden", "units")
        check_sigma(self.sigma)


@dataclass(frozen=True)
class DramConfig(EncoderOptions):
    """The DRAM agent."""

    lower: int = 64
    """Units in the lower LSTM, which classifies."""
    upper: int = 32
    """Units in the upper LSTM, which moves the eye."""
    sigma: float = 0.1
    """The spread of a fixation around its mean."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_widths(self, "lower", "upper")
        check_sigma(self.sigma)


@dataclass(frozen=True)
class SaccaderConfig(BackboneOptions):
    """The Saccader agent."""

    encoder: Literal["compact", BackboneName] = "compact"
    """The CNN that reads the whole image."""
    channels: tuple[int, ...] = (24, 64, 128)
    """Of the compact CNN's convolutions. The map is halved between each two."""
    attention: int = 32
    """The width of the attention network."""
    share: float = 1.0
    """Of ResNet's usual channels."""

    def __post_init__(self) -> None:
        check_options(self)
        self.check_backbone(self.encoder, self.share)
        check_widths(self, "attention")
        for count in self.channels or [0]:
            whole_number("each of channels", count)


@dataclass(frozen=True)
class WholeImageConfig(BackboneOptions):
    """A network that sees the whole image at once."""

    encoder: Literal[BackboneName, "vit"] = "resnet18"
    """The architecture."""
    fine: bool = False
    """Halve a CNN's stride, which suits small images."""
    share: float = 1.0
    """Of ResNet's usual channels."""
    width: int = 96
    """Of the ViT's tokens, of which an image has 8 × 8."""
    depth: int = 3
    """The ViT's layers."""
    heads: int = 3
    """In each of the ViT's layers."""
    head_width: int = 32
    """Of each of the ViT's heads."""
    hidden: int = 192
    """Units in the ViT's MLPs."""
    dropout: float = 0.0
    """In the ViT."""

    def __post_init__(self) -> None:
        check_options(self)
        self.check_backbone(self.encoder, self.share)
        check_widths(self, "width", "depth", "heads", "head_width", "hidden")


@dataclass(frozen=True)
class DetectorConfig:
    """A CNN that scores every place of the overview for every class."""

    channels: tuple[int, ...] = (24, 48, 64)
    """Of each convolution."""
    strides: tuple[int, ...] = (2, 2, 1)
    """Of each convolution."""
    floor: bool = False
    """Scores that are too low count for nothing. For boxes, where an image may have none."""
    crops: int = 6
    """In the phase crops, this many are cut from each overview."""
    crop_side: int = 128
    """Their side, in the overview's pixels."""

    def __post_init__(self) -> None:
        check_options(self)
        check_layers(self, "channels", "strides")
        check_widths(self, "crops", "crop_side")


@dataclass(frozen=True)
class ReinforceConfig(ClassifierOptions):
    """A policy that learns only where to look, for a frozen classifier."""

    hidden: int = 128
    """Units in each of the policy's two layers."""
    priority_side: int = 0
    """The side of the priority map that chooses μ; 0 for a single Gaussian."""
    sigma: float = 0.2
    """The spread of a fixation around its mean."""

    def __post_init__(self) -> None:
        check_options(self)
        check_widths(self, "hidden")
        check_sigma(self.sigma)
