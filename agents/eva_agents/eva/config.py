"""EVA's options. The defaults are the compact preset's."""

import math
from dataclasses import dataclass
from typing import Literal

from eva_agents.parts.options import EncoderOptions, check_layers, check_widths


@dataclass(frozen=True)
class EvaConfig(EncoderOptions):
    """The EVA agent."""

    variance_control: bool = True
    """Without it, σ stays at its first value."""
    gate: bool = True
    """Without the gate, the upper LSTM reads the lower state and the features directly."""
    error: Literal["self", "label", "label-change", "label-batch"] = "self"
    """The prediction error in training: the self-error, or a reading of the paper's leaky one."""

    skip: bool = False
    """Add the auxiliary classifier's logits, if there is one, to those of the upper LSTM."""

    lower: int = 32
    """Units in the lower LSTM, which moves the eye."""
    upper: int = 64
    """Units in the upper LSTM, which classifies."""

    sigma_min: float = 0.05
    """σ_min in equation 8."""
    sigma_max: float = 0.15
    """σ_max in equation 8. σ starts halfway between the two."""
    sigma_gain: float = 3.0
    """α in equation 8."""
    short_memory: float = 0.5
    """τ_short in equation 6."""
    long_memory: float = 0.9
    """τ_long in equation 6."""
    gate_memory: float = 0.5
    """γ in equation 10."""
    attention_floor: float = 0.1
    """ε in equation 14."""
    gate_cost: float = 0.001
    """λ_cost in equation 18."""
    gate_l1: float = 0.001
    """λ_1 in equation 18."""
    gate_entropy: float = 0.001
    """λ_H in equation 18."""

    inhibition: float = 4.0
    """What a visit takes off a place's logit. A priority map trains it from there."""
    inhibition_width: float = 1.0
    """The spread of that inhibition, in radii of the fovea."""

    score_map: Literal["off", "labels", "boxes", "target"] = "off"
    """Choose fixations on a map of the overview, taught by labels, boxes or a search's reward."""
    scout_channels: tuple[int, ...] = (16, 32, 32)
    """Of each convolution of the CNN that makes that map."""
    scout_strides: tuple[int, ...] = (2, 2, 2)
    """Of those convolutions."""
    cell: int = 4
    """The side of a place of that map, in the overview's pixels."""
    zoom: int = 0
    """The strided encoder reads a crop of this side around the glimpse's object; 0 for none."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_widths(self, "lower", "upper", "cell")
        check_layers(self, "scout_channels", "scout_strides")
        if self.zoom and (self.score_map, self.encoder) != ("boxes", "strided"):
            raise ValueError("zoom needs score_map boxes and the strided encoder. Set it to 0.")
        if math.prod(self.scout_strides) % self.cell:
            raise ValueError("cell must divide the product of scout_strides.")
        if not 0 < self.sigma_min <= self.sigma_max:
            raise ValueError("σ needs 0 < sigma_min <= sigma_max.")
        if not self.inhibition * self.inhibition_width:
            raise ValueError("inhibition and inhibition_width must be above 0.")
        if not self.short_memory < self.long_memory <= 1 or self.gate_memory > 1:
            raise ValueError("The averages need short_memory < long_memory <= 1, gate_memory <= 1.")
