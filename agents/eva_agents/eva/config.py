"""EVA's options. The defaults are the compact preset's."""

from dataclasses import dataclass
from typing import Literal

from eva_agents.recipe import check_options
from eva_gym.checks import whole_number


@dataclass(frozen=True)
class EvaConfig:
    """The EVA agent."""

    cnn: bool = True
    """Without the CNN, one linear layer reads the fovea."""
    variance_control: bool = True
    """Without it, σ stays at its first value."""
    gate: bool = True
    """Without the gate, the upper LSTM reads the lower state and the features directly."""
    error: Literal["self", "label"] = "self"
    """The prediction error in training. The paper's label-based one leaks the label."""

    encoder: Literal["compact", "paper"] = "compact"
    """A small CNN for each scale, or the paper's four convolutions on the fovea alone."""
    channels: tuple[int, ...] = (48, 160)
    """Of each convolution. The compact encoder gives the fovea half as many."""
    map_side: int = 1
    """The compact encoder pools each scale's last map to this side."""
    features: int = 160
    """The width of φ, for the compact encoder and without the CNN."""
    context: int = 32
    """The width of ψ."""
    lower: int = 32
    """Units in the lower LSTM, which moves the eye."""
    upper: int = 64
    """Units in the upper LSTM, which classifies."""
    head: int = 64
    """Hidden units in the locator and in the baseline."""

    modulate: bool = True
    """Scale the features by a function of the fixation."""
    auxiliary: bool = True
    """In training, also classify the running sum of the features."""
    priority_side: int = 9
    """The side of the priority map that chooses μ; 0 for the paper's single Gaussian."""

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

    def __post_init__(self) -> None:
        check_options(self)
        for name in ("map_side", "features", "lower", "upper", "head"):
            whole_number(name, getattr(self, name))
        for count in (*self.channels, self.context):
            whole_number("context, and each of channels,", count, least=2)
        if len(self.channels) != (needed := 2 if self.encoder == "compact" else 4):
            raise ValueError(f"The {self.encoder} encoder needs {needed} numbers of channels.")
        if not 0 < self.sigma_min <= self.sigma_max:
            raise ValueError("σ needs 0 < sigma_min <= sigma_max.")
        if not self.short_memory < self.long_memory <= 1 or self.gate_memory > 1:
            raise ValueError("The averages need short_memory < long_memory <= 1, gate_memory <= 1.")
