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
    """The options that every recurrent agent has, including the training tricks."""

    features: int = 160
    """The width of a glimpse's features."""
    patch_side: int = 0
    """Average patches down to this side in pixels; 0 keeps their size. A backbone ignores this."""
    head: int = 64
    """The number of hidden units in the locator and in the baseline."""
    modulate: bool = True
    """Scale the features by a learned function of the fixation's position."""
    modulation_units: int = 16
    """The number of hidden units in the network that scales the features."""
    auxiliary: bool = True
    """Add an auxiliary training loss that classifies the running sum of the features."""
    priority_side: int = 9
    """The side, in cells, of the priority map that chooses fixations. 0 uses a single Gaussian."""

    def __post_init__(self) -> None:
        check_options(self)
        check_widths(self, "features", "head", "modulation_units")


@dataclass(frozen=True)
class BackboneOptions:
    """The options of an encoder that comes from the timm library."""

    pretrained: bool = False
    """Start the backbone from ImageNet weights, which download on first use."""
    frozen: bool = False
    """Do not train the backbone's weights."""

    def check_backbone(self, encoder: str, share: float = 1) -> None:
        """Refuse backbone options that do not suit this encoder or each other."""
        if share != 1 and (self.pretrained or encoder != "resnet18"):
            raise ValueError("Only a ResNet that is not pretrained can be narrowed. Use --share 1.")
        if self.pretrained and encoder not in BACKBONES:
            raise ValueError(f"Only these encoders can be pretrained: {', '.join(BACKBONES)}.")
        if self.frozen and not self.pretrained:
            raise ValueError("A frozen backbone must be pretrained. Add --no-frozen to train it.")


@dataclass(frozen=True)
class EncoderOptions(BackboneOptions, GlimpseOptions):
    """The options of agents that encode their glimpses with a CNN."""

    cnn: bool = True
    """Encode glimpses with a CNN. Otherwise one linear layer reads the fovea."""
    encoder: Literal["compact", "paper", "strided", BackboneName] = "compact"
    """The glimpse encoder. compact has a small CNN for each scale, and paper is the paper's CNN.
    strided is a configurable CNN on the fovea. The others are backbones from timm.
    """
    channels: tuple[int, ...] = (48, 160)
    """The channels of each convolution. The compact encoder gives the fovea half as many."""
    strides: tuple[int, ...] = ()
    """The stride of each convolution in the strided encoder."""
    whiten: bool = False
    """Train the paper encoder's first convolution on whitened pixels.
    This changes how it learns, but not what it can represent.
    """
    map_side: int = 1
    """The side to which the compact and strided encoders pool their last feature maps."""
    backbone_scales: int = 1
    """How many scales a backbone reads; 1 is the fovea alone."""
    backbone_side: int = 32
    """For a backbone, smaller patches are enlarged to this side in pixels."""
    context: int = 32
    """The width of the context ψ, which only the lower LSTM reads."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_backbone(self.encoder)
        check_widths(self, "map_side", "backbone_scales")
        for count in (*self.channels, self.context):
            whole_number("context, and each of channels,", count, least=2)
        needed = {"compact": 2, "paper": 4}.get(self.encoder, len(self.channels))
        if len(self.channels) != needed:
            raise ValueError(
                f"The {self.encoder} encoder needs {needed} numbers in channels, one for each "
                "convolution."
            )
        if self.encoder == "strided":
            check_layers(self, "channels", "strides")


@dataclass(frozen=True)
class ClassifierOptions:
    """The options of the fixations-only protocol, in which a frozen classifier answers."""

    classifier: str | None = None
    """A finished run that gives the answers and stays frozen.
    It works best if it was trained with --fixations random.
    """
    classifier_record: Annotated[str, tyro.conf.Suppress] = ""
    """The classifier's kind, config and checksum as JSON, so that this run loads without it."""


def check_widths(options: object, *names: str) -> None:
    for name in names:
        whole_number(name, getattr(options, name))


def check_layers(options: object, *names: str) -> None:
    """Check that the two named options are valid channels and strides of a strided CNN."""
    channels, strides = (getattr(options, name) for name in names)
    if not 0 < len(channels) == len(strides):
        raise ValueError(f"{' and '.join(names)} must each have one number for every convolution.")
    for number in (*channels, *strides):
        whole_number(f"Each of {' and '.join(names)}", number)


def check_sigma(sigma: float) -> None:
    if not sigma:
        raise ValueError("sigma must be above 0, or the policy could not explore.")
