"""The rival agents' options. The defaults are those of the compact presets."""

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
from eva_gym.basics.checks import amount, whole_number


@dataclass(frozen=True)
class RamConfig(GlimpseOptions):
    """The options of the recurrent attention model (RAM), and of MRAM, which has two LSTMs."""

    levels: Annotated[Literal[1, 2], tyro.conf.Suppress] = 1
    hidden: int = 160
    """The number of hidden units in the networks that encode the pixels and the fixation."""
    units: int = 96
    """The number of units in each LSTM."""
    sigma: float = 0.1
    """The standard deviation of a fixation around its mean, where the image is 2 wide."""
    detach: bool = False
    """Follow the published RAM: REINFORCE trains only the locator, and the baseline is linear."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_widths(self, "hidden", "units")
        check_sigma(self.sigma)


@dataclass(frozen=True)
class DramConfig(EncoderOptions):
    """The options of the deep recurrent attention model (DRAM)."""

    lower: int = 64
    """The number of units in the lower LSTM, which classifies."""
    upper: int = 32
    """The number of units in the upper LSTM, which moves the eye."""
    sigma: float = 0.1
    """The standard deviation of a fixation around its mean, where the image is 2 wide."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_widths(self, "lower", "upper")
        check_sigma(self.sigma)


@dataclass(frozen=True)
class SaccaderConfig(BackboneOptions):
    """The options of the Saccader agent."""

    encoder: Literal["compact", BackboneName] = "compact"
    """The CNN that reads the whole image."""
    channels: tuple[int, ...] = (24, 64, 128)
    """The channels of each convolution in the compact CNN. The map is halved between them."""
    attention: int = 32
    """The width of the attention network."""
    share: float = 1.0
    """The width multiplier for the ResNet's channels."""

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
    """The width multiplier for the ResNet's channels."""
    width: int = 96
    """The width of the vision transformer's (ViT's) tokens. An image has 8 × 8 tokens."""
    depth: int = 3
    """The number of layers in the ViT."""
    heads: int = 3
    """The number of attention heads in each layer of the ViT."""
    head_width: int = 32
    """The width of each attention head in the ViT."""
    hidden: int = 192
    """The number of hidden units in the ViT's MLPs."""
    dropout: float = 0.0
    """The dropout rate in the ViT."""

    def __post_init__(self) -> None:
        check_options(self)
        self.check_backbone(self.encoder, self.share)
        check_widths(self, "width", "depth", "heads", "head_width", "hidden")
        amount("dropout", self.dropout, most=1)


@dataclass(frozen=True)
class DetectorConfig:
    """A CNN that scores every location of the overview for every class."""

    channels: tuple[int, ...] = (24, 48, 64)
    """The channels of each convolution."""
    strides: tuple[int, ...] = (2, 2, 1)
    """The stride of each convolution."""
    floor: bool = False
    """Ignore scores below a threshold. Use this with boxes, when an image may have no object."""
    crops: int = 6
    """The number of crops cut from each overview in the training phase "crops"."""
    crop_side: int = 128
    """The side of those crops, in pixels of the overview."""

    def __post_init__(self) -> None:
        check_options(self)
        check_layers(self, "channels", "strides")
        check_widths(self, "crops", "crop_side")


@dataclass(frozen=True)
class ReinforceConfig(ClassifierOptions):
    """A policy that learns only where to look, for a frozen classifier."""

    hidden: int = 128
    """The number of units in each of the policy's two layers."""
    priority_side: int = 0
    """The side, in cells, of the priority map that chooses fixations. 0 uses a single Gaussian."""
    sigma: float = 0.2
    """The standard deviation of a fixation around its mean, where the image is 2 wide."""

    def __post_init__(self) -> None:
        check_options(self)
        check_widths(self, "hidden")
        check_sigma(self.sigma)
