"""EVA's named configurations, each with its recipe."""

from dataclasses import replace

from eva_agents.eva.config import EvaConfig
from eva_agents.recipe import Recipe, Stage

# Short episodes of random glimpses teach the CNN at a third of the cost; the policy comes last.
_RECIPE = Recipe(epochs=30, stages=(Stage(glimpses=4, random=True), Stage(epochs=5)))

_PAPER = EvaConfig(
    encoder="paper",
    channels=(64, 128, 256, 256),
    features=256,
    context=128,
    lower=256,
    upper=256,
    head=64,
    modulate=False,
    auxiliary=False,
    visited_side=0,
)
_PAPER_RECIPE = Recipe(
    batch_size=128,
    muon_rate=0.01,
    adam_rate=1e-3,
    locator_rate=3e-4,
    label_smoothing=0,
    step_weights="equal",
    signal="reward",
    policy_weight=1,
)

# A digit has to be found first, so the policy learns from the start and the CNN keeps positions.
_DIGITS = EvaConfig(
    channels=(24, 48), map_side=2, features=96, lower=64, sigma_min=0.1, sigma_max=0.3
)
_DIGITS_RECIPE = Recipe(epochs=12, batch_size=128)


def eva_presets(env: str) -> dict[str, tuple[EvaConfig, Recipe]]:
    return {
        "default": (_DIGITS, _DIGITS_RECIPE) if env == "EvaDigits-v0" else (EvaConfig(), _RECIPE),
        "paper": (_PAPER, _PAPER_RECIPE),
        "large": (replace(_PAPER, channels=(96, 192, 384, 384)), _PAPER_RECIPE),
    }
