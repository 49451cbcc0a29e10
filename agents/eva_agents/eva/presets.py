"""EVA's named configurations, each with its recipe."""

from dataclasses import replace

from eva_agents.eva.config import EvaConfig
from eva_agents.recipe import Recipe, Stage

# Short episodes of random glimpses teach the CNN at a third of the cost. Then the policy learns,
# and last the classifier gets used to the fixations that it will meet in evaluation.
_CHEAP = Stage(glimpses=4, fixations="random")
_RECIPE = Recipe(
    epochs=28,
    locator_rate=0.01,
    policy_weight=0.5,
    stages=(_CHEAP, Stage(epochs=3), Stage(epochs=2, fixations="greedy")),
)

_LONG = EvaConfig(channels=(96, 384), features=256, lower=48, upper=96)
_LONG_RECIPE = replace(
    _RECIPE,
    epochs=60,
    muon_rate=0.025,
    weight_decay=0.04,
    decay_share=0.8,
    stages=(_CHEAP, Stage(epochs=4), Stage(epochs=3, fixations="greedy")),
)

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
    priority_side=0,
    sigma_min=0.1,
    sigma_max=0.4,
)
_PAPER_RECIPE = Recipe(
    epochs=7,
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
    channels=(24, 48),
    map_side=2,
    features=96,
    lower=64,
    priority_side=0,
    sigma_min=0.1,
    sigma_max=0.3,
)
_DIGITS_RECIPE = Recipe(epochs=8, batch_size=128)


def eva_presets(env: str) -> dict[str, tuple[EvaConfig, Recipe]]:
    return {
        "default": (_DIGITS, _DIGITS_RECIPE) if env == "EvaDigits-v0" else (EvaConfig(), _RECIPE),
        "long": (_LONG, _LONG_RECIPE),
        "paper": (_PAPER, _PAPER_RECIPE),
        "large": (replace(_PAPER, channels=(96, 192, 384, 384)), _PAPER_RECIPE),
    }
