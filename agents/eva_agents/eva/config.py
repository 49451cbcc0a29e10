"""EVA's options. The defaults are those of the compact preset."""

import math
from dataclasses import dataclass
from typing import Literal

from eva_agents.parts.options import EncoderOptions, check_layers, check_widths


@dataclass(frozen=True)
class EvaConfig(EncoderOptions):
    """The options of the EVA agent. Equation numbers refer to the EVA paper."""

    variance_control: bool = True
    """Adapt σ, the spread of the next fixation, to the prediction error. Otherwise σ is fixed."""
    gate: bool = True
    """Gate the upper LSTM's input. Otherwise it reads the lower state and the features directly."""
    error: Literal["self", "label", "label-change", "label-batch"] = "self"
    """The prediction error that controls σ in training.
    self is the change in the predicted probabilities.
    The others are versions of the paper's label error, which leaks the label.
    """

    skip: bool = False
    """Add the auxiliary classifier's logits, if there is one, to those of the upper LSTM."""

    lower: int = 32
    """The number of units in the lower LSTM, which moves the eye."""
    upper: int = 64
    """The number of units in the upper LSTM, which classifies."""

    sigma_min: float = 0.05
    """The smallest spread of a fixation, where the image is 2 wide (σ_min in equation 8)."""
    sigma_max: float = 0.15
    """The largest spread of a fixation (σ_max in equation 8). σ starts in the middle of its range.
    """
    sigma_gain: float = 3.0
    """How strongly uncertainty increases σ (α in equation 8)."""
    short_memory: float = 0.5
    """The decay of the short-term average of the error (τ_short in equation 6)."""
    long_memory: float = 0.9
    """The decay of the long-term average of the error (τ_long in equation 6)."""
    gate_memory: float = 0.5
    """The decay of the gate's running average (γ in equation 10)."""
    attention_floor: float = 0.1
    """A constant that is added to the gate's attention weight (ε in equation 14)."""
    gate_cost: float = 0.001
    """The weight of the penalty on the mean bottom-up gate (λ_cost in equation 18)."""
    gate_l1: float = 0.001
    """The weight of the L1 penalty on the bottom-up gate (λ_1 in equation 18)."""
    gate_entropy: float = 0.001
    """The weight of the penalty on the gates' entropy (λ_H in equation 18)."""

    inhibition: float = 4.0
    """Inhibition of return: how much a visit lowers a location's logit.
    A priority map starts from this value and learns its own.
    """
    inhibition_width: float = 1.0
    """The spread of the inhibition of return, in radii of the fovea."""

    score_map: Literal["off", "labels", "boxes", "target"] = "off"
    """Choose fixations on a score map of the overview.
    The map is trained on class labels, on bounding boxes, or on finding a search target.
    """
    scout_channels: tuple[int, ...] = (16, 32, 32)
    """The channels of each convolution in the CNN that computes the score map."""
    scout_strides: tuple[int, ...] = (2, 2, 2)
    """The stride of each convolution in the CNN that computes the score map."""
    cell: int = 4
    """The side of one cell of the score map, in pixels of the overview."""
    zoom: int = 0
    """The side of a crop around the glimpse's object, which the strided encoder then reads.
    0 turns cropping off.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        check_widths(self, "lower", "upper", "cell")
        check_layers(self, "scout_channels", "scout_strides")
        if self.zoom and (self.score_map, self.encoder) != ("boxes", "strided"):
            raise ValueError(
                "zoom works only with score_map boxes and the strided encoder. Set zoom to 0."
            )
        if math.prod(self.scout_strides) % self.cell:
            raise ValueError("cell must divide the product of scout_strides.")
        if not 0 < self.sigma_min <= self.sigma_max:
            raise ValueError("sigma_min must be above 0 and at most sigma_max.")
        if not self.inhibition * self.inhibition_width:
            raise ValueError("inhibition and inhibition_width must be above 0.")
        if not self.short_memory < self.long_memory <= 1 or self.gate_memory > 1:
            raise ValueError(
                "short_memory must be below long_memory, and long_memory and gate_memory must be "
                "at most 1."
            )
