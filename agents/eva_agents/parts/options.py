"""Options that several agents have. Each agent's config extends the ones that apply to it."""

from dataclasses import dataclass
from typing import Annotated, Literal

import tyro

from eva_agents.core.recipe import check_options
from eva_gym.basics.checks import whole_number

BackboneName = Literal["resnet18", "mobilenetv3-large", "mobilenetv3-small"]
# timm's names, each with the tag of its ImageNet weights.
BACKBONES = {
    "resnet18": "resnet18.a1_in1k",
    "mobilenetv3-large": "mobilenetv3_large_100.ra_in1k",
    "mobilenetv3-small": "mobilenetv3_small_100.lamb_in1k",
}


@dataclass(frozen=True)
class GlimpseOptions:
    """What every recurrent agent has, the training aids among it."""

    features: int = 160
    """The width of a glimpse's features."""
    patch_side: int = 0
    """Patches are averaged down to this side, except for a backbone; 0 leaves them as they are."""
    head: int = 64
    """Hidden units in the locator and in the baseline."""
    modulate: bool = True
    """Scale the features by a function of the fixation."""
    modulation_units: int = 16
    """Hidden units in that function."""
    auxiliary: bool = True
    """In training, also classify the running sum of the features."""
    priority_side: int = 9
    """The side of the priority map that chooses μ; 0 for a single Gaussian."""

    def __post_init__(self) -> None:
        check_options(self)
        check_widths(self, "features", "head", "modulation_units")


@dataclass(frozen=True)
class BackboneOptions:
    """For an encoder that comes from timm."""

    pretrained: bool = False
    """Start the backbone from ImageNet weights, which download on first use."""
    frozen: bool = False
    """Leave the backbone's weights as they are."""

    def check_backbone(self, encoder: str, share: float = 1) -> None:
        if share != 1 and (self.pretrained or encoder != "resnet18"):
            raise ValueError("Only a ResNet that is not pretrained can be narrowed. Use --share 1.")
        if self.pretrained and encoder not in BACKBONES:
            raise ValueError(f"Only these encoders can be pretrained: {', '.join(BACKBONES)}.")
        if self.frozen and not self.pretrained:
            raise ValueError("A frozen backbone must be pretrained. Add --no-frozen to train it.")


@dataclass(frozen=True)
class EncoderOptions(BackboneOptions, GlimpseOptions):
    """For agents whose glimpses go through a CNN."""

    cnn: bool = True
    """Without the CNN, one linear layer reads the fovea."""
    encoder: Literal["compact", "paper", "strided", BackboneName] = "compact"
    """A small CNN for each scale, the paper's or any strided one on the fovea, or a backbone."""
    channels: tuple[int, ...] = (48, 160)
    """Of each convolution. The compact encoder gives the fovea half as many."""
    strides: tuple[int, ...] = ()
    """Of the strided encoder's convolutions."""
    whiten: bool = False
    """Train the paper's first convolution on whitened pixels. It computes the same functions."""
    map_side: int = 1
    """The compact and the strided encoder pool their last maps to this side."""
    backbone_scales: int = 1
    """How many scales a backbone reads; 1 is the fovea alone."""
    backbone_side: int = 32
    """Smaller patches are enlarged to this side for a backbone."""
    context: int = 32
    """The width of ψ."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_backbone(self.encoder)
        check_widths(self, "map_side", "backbone_scales")
        for count in (*self.channels, self.context):
            whole_number("context, and each of channels,", count, least=2)
        needed = {"compact": 2, "paper": 4}.get(self.encoder, len(self.channels))
        if len(self.channels) != needed:
            raise ValueError(f"The {self.encoder} encoder needs {needed} numbers of channels.")
        if self.encoder == "strided":
            check_layers(self, "channels", "strides")


@dataclass(frozen=True)
class ClassifierOptions:
    """For the fixations-only protocol."""

    classifier: str | None = None
    """A finished run, best trained with --fixations random. It answers, and is not trained."""
    classifier_record: Annotated[str, tyro.conf.Suppress] = ""
    """Its kind, config and checksum as JSON, so that this run opens without that folder."""


def check_widths(options: object, *names: str) -> None:
    for name in names:
        whole_number(name, getattr(options, name))


def check_layers(options: object, *names: str) -> None:
    """The named options are a strided CNN's channels and its strides."""
    channels, strides = (getattr(options, name) for name in names)
    if not 0 < len(channels) == len(strides):
        raise ValueError(f"{' and '.join(names)} need a number each for every convolution.")
    for number in (*channels, *strides):
        whole_number(f"Each of {' and '.join(names)}", number)


def check_sigma(sigma: float) -> None:
    if not sigma:
        raise ValueError("sigma must be above 0, or the policy could not explore.")
