"""The options of the agent for photographs, and the recipe with which labels teach it."""

from dataclasses import dataclass

from eva_agents.core.recipe import Recipe, check_options
from eva_agents.core.registry import Presets
from eva_gym.envs.properties import Properties


@dataclass(frozen=True)
class PhotoConfig:
    """Distances are in the environment's coordinates, in which the longer side is 2."""

    sharpness: float = 3.5
    """The weight of the attention's logarithm in a place's logit."""
    inhibition: float = 4.0
    """What a visit takes off that logit."""
    inhibition_width: float = 0.1
    """The spread of that inhibition."""
    nearness: float = 2.0
    """The weight of minus the logarithm of the saccade's length."""
    centre_bias: float = 2.0
    """The weight of minus the squared distance from the centre."""
    variance_control: bool = True
    """Without it, σ stays at its first value."""
    gate: bool = True
    """Without the gate, every glimpse counts alike."""
    sigma_min: float = 0.015
    """σ_min in equation 8."""
    sigma_max: float = 0.045
    """σ_max in equation 8. σ starts halfway between the two."""
    sigma_gain: float = 10.0
    """α in equation 8."""
    short_memory: float = 0.5
    """τ_short in equation 6."""
    long_memory: float = 0.9
    """τ_long in equation 6."""
    exploration: float = 0.0
    """After training, the share of sampled fixations that come from a flatter, uninhibited map."""
    focus: float = 1.0
    """After training, the factor on the logits of the other sampled fixations."""
    exploring_focus: float = 0.3
    """The factor on the attention's weight in the flatter map."""
    exploring_nearness: float = 2.0
    """The `nearness` of the flatter map."""

    def __post_init__(self) -> None:
        check_options(self)
        if not (0 < self.sigma_min <= self.sigma_max and self.inhibition_width):
            raise ValueError(
                "It needs 0 < sigma_min <= sigma_max, and an inhibition_width above 0."
            )
        if not self.short_memory < self.long_memory <= 1:
            raise ValueError("The averages need short_memory < long_memory <= 1.")
        if not (self.exploration < 1 and self.focus and self.exploring_focus):
            raise ValueError("It needs exploration below 1, and focus and exploring_focus above 0.")


# benchmarks/calibration.py chose these. The defaults above stay those of runs stored without them.
CALIBRATED = PhotoConfig(exploration=0.5, focus=8.0, exploring_focus=0.4, exploring_nearness=1.5)


def photo_presets(kind: str, env: Properties) -> Presets:
    recipe = Recipe(
        epochs=1,
        batch_size=16,
        augment=False,
        optimizer="adam",
        lr=0.02,
        locator_lr=0.01,
        warmup_steps=5,
        label_smoothing=0,
        policy_weight=1,
        baseline="batch",
    )
    return {"default": (CALIBRATED, recipe)}
