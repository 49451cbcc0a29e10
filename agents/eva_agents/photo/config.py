"""The options of eva-photo, and the recipe that trains it on labels."""

from dataclasses import dataclass

from eva_agents.core.recipe import Recipe, check_options
from eva_agents.core.registry import Presets
from eva_gym.envs.properties import Properties


@dataclass(frozen=True)
class PhotoConfig:
    """The options of eva-photo. Distances are in units in which the image's longer side is 2."""

    sharpness: float = 3.5
    """The weight of the log attention in a location's logit."""
    inhibition: float = 4.0
    """Inhibition of return: how much a visit lowers a location's logit."""
    inhibition_width: float = 0.1
    """The spread of the inhibition of return."""
    nearness: float = 2.0
    """The preference for short saccades: the weight of the penalty on their log length."""
    centre_bias: float = 2.0
    """The preference for the centre: the weight of the penalty on the squared distance from it."""
    variance_control: bool = True
    """Adapt σ, the spread of the next fixation, to the prediction error. Otherwise σ is fixed."""
    gate: bool = True
    """Weight each glimpse by a gate. Otherwise all glimpses count equally."""
    sigma_min: float = 0.015
    """The smallest spread of a fixation (σ_min in equation 8)."""
    sigma_max: float = 0.045
    """The largest spread of a fixation (σ_max in equation 8). σ starts in the middle of its range.
    """
    sigma_gain: float = 10.0
    """How strongly uncertainty increases σ (α in equation 8)."""
    short_memory: float = 0.5
    """The decay of the short-term average of the error (τ_short in equation 6)."""
    long_memory: float = 0.9
    """The decay of the long-term average of the error (τ_long in equation 6)."""
    exploration: float = 0.0
    """After training, the fraction of sampled fixations that explore.
    They are drawn from a flatter map without inhibition of return.
    """
    focus: float = 1.0
    """After training, the factor on the logits of the sampled fixations that do not explore."""
    exploring_focus: float = 0.3
    """The factor on the attention's weight for fixations that explore."""
    exploring_nearness: float = 2.0
    """The preference for short saccades (`nearness`) of fixations that explore."""

    def __post_init__(self) -> None:
        check_options(self)
        if not (0 < self.sigma_min <= self.sigma_max and self.inhibition_width):
            raise ValueError(
                "sigma_min must be above 0 and at most sigma_max, and inhibition_width must be "
                "above 0."
            )
        if not self.short_memory < self.long_memory <= 1:
            raise ValueError("short_memory must be below long_memory, which must be at most 1.")
        if not (self.exploration < 1 and self.focus and self.exploring_focus):
            raise ValueError("Set exploration below 1, and focus and exploring_focus above 0.")


# benchmarks/calibration.py chose these values. The defaults above differ because stored runs that
# lack these fields rely on them.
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
