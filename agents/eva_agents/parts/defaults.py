"""Settings that all presets share, so that agents on one task are trained in the same way."""

from dataclasses import dataclass, field, replace
from typing import Any

from eva_agents.core.recipe import Recipe, Stage
from eva_agents.core.regimes import Regime, regime_of
from eva_agents.core.registry import Presets
from eva_gym.envs.properties import Properties

# Short episodes of random glimpses train the CNN at a third of the cost. The next stage trains the
# policy. The last adapts the classifier to the greedy fixations of evaluation.
CHEAP = Stage(glimpses=4, fixations="random")
# Small networks gain little from threads, so they train in processes.
_SMALL = Recipe(max_processes=4)
PHOTOGRAPH_RECIPE = replace(
    _SMALL,
    epochs=28,
    locator_lr=0.01,
    policy_weight=0.5,
    stages=(CHEAP, Stage(epochs=3), Stage(epochs=2, fixations="greedy")),
)
PAPER_RECIPE = Recipe(
    epochs=7,
    batch_size=128,
    muon_lr=0.01,
    lr=1e-3,
    locator_lr=3e-4,
    label_smoothing=0,
    step_weights="equal",
    signal="reward",
    policy_weight=1,
)
WITHOUT_AIDS: dict[str, Any] = {"modulate": False, "auxiliary": False, "priority_side": 0}
PAPER_ENCODER: dict[str, Any] = {
    "encoder": "paper",
    "channels": (64, 128, 256, 256),
    "features": 256,
    "context": 128,
    **WITHOUT_AIDS,
}
# The published networks with our training tricks and schedule. REINFORCE still learns from the
# terminal reward.
AIDS: dict[str, Any] = {"modulate": True, "auxiliary": True}
AIDED_RECIPE = replace(
    _SMALL,
    epochs=24,
    muon_lr=0.015,
    lr=5e-3,
    locator_lr=3e-4,
    signal="reward",
    policy_weight=1,
    stages=(CHEAP, Stage(epochs=4)),
    val_images=1000,
    evaluation="sampled",
)
SIGMA_RANGE = (0.25, 0.5)  # EVA's Gaussian needs enough noise to cover the image.
# A quarter of the published widths, so that every row of Table 1 can be trained to convergence.
_QUARTER: dict[str, Any] = {"channels": (16, 32, 64, 64), "features": 64, "context": 32}
NARROW_ENCODER: dict[str, Any] = PAPER_ENCODER | AIDS | _QUARTER | {"whiten": True}
NARROW_UNITS = 64
# Muon's learning rate for each family of agents, chosen with benchmarks/table1.py.
_NARROW_RATES = dict.fromkeys(("eva", "ram", "mram", "dram", "saccader"), 0.04)
_NARROW_RATES["mobilenetv3"] = 0.01


def narrow_recipe(kind: str) -> Recipe:
    rate = _NARROW_RATES.get(kind.partition("-")[0], 0.02)
    stages = (CHEAP, Stage(epochs=6))
    return replace(AIDED_RECIPE, epochs=48, validate_every=4, muon_lr=rate, lr=0.01, stages=stages)


@dataclass(frozen=True)
class Defaults:
    """The compact settings for one kind of image, given as changes to the configs' defaults."""

    recipe: Recipe
    glimpse: dict[str, Any] = field(default_factory=dict)  # GlimpseOptions
    encoder: dict[str, Any] = field(default_factory=dict)  # the rest of EncoderOptions
    ram: dict[str, Any] = field(default_factory=dict)  # the rest of RamConfig
    sigma: tuple[float, float] = (0.05, 0.15)  # EVA's range; other agents use its midpoint
    large: bool = False  # whether images are a few hundred pixels across
    moving_units: int = 32  # in the LSTM that moves the eye
    cell_channels: tuple[int, ...] = (24, 64, 128)  # Saccader's CNN, which should end near 8 × 8

    @property
    def fixed_sigma(self) -> float:
        return round(sum(self.sigma) / 2, 6)


# A digit has to be found first, so the policy trains from the start and the CNN keeps spatial
# information.
_DIGITS = Defaults(
    replace(_SMALL, epochs=8, batch_size=128),
    glimpse={"features": 96, "priority_side": 0},
    encoder={"channels": (24, 48), "map_side": 2},
    sigma=(0.1, 0.3),
    moving_units=64,
)
# The digit fills the image. Without an entropy bonus, the policy collapses to three locations.
_MNIST = Defaults(
    replace(
        _SMALL,
        epochs=16,
        muon_lr=0.02,
        locator_lr=3e-3,
        ent_coef=0.05,
        stages=(Stage(), Stage(epochs=4, fixations="greedy")),
    ),
    glimpse={"features": 192, "priority_side": 7},
    encoder={"channels": (24, 48), "map_side": 2},
    sigma=(0.02, 0.04),
    ram={"hidden": 256, "units": 128},
)
_CANVAS = replace(_DIGITS, recipe=replace(_DIGITS.recipe, epochs=3), cell_channels=(12, 24, 48, 64))
_LARGE = Defaults(
    replace(PHOTOGRAPH_RECIPE, epochs=12, batch_size=64, muon_lr=0.01, locator_lr=3e-3),
    glimpse={"patch_side": 16},
    encoder={"channels": (32, 96)},
    large=True,
    cell_channels=(8, 16, 32, 48, 64, 96),
)
# In search, the moves are learned from the reward alone.
SEARCH_RECIPE = Recipe(
    epochs=3, optimizer="adam", locator_lr=0.03, signal="reward", policy_weight=1, label_smoothing=0
)
# A Gaussian policy rarely hits the target, so it starts on many cheap episodes of one saccade.
_SEARCH = Defaults(
    replace(
        SEARCH_RECIPE,
        epochs=64,
        validate_every=8,
        optimizer="muon",
        muon_lr=0.02,
        lr=0.01,
        locator_lr=3e-3,
        stages=(Stage(epochs=30, glimpses=2), Stage(epochs=20, glimpses=4), Stage()),
    ),
    glimpse=WITHOUT_AIDS | {"features": 64},
    encoder={"context": 64},
    sigma=(0.2, 0.3),
    moving_units=64,
)
DEFAULTS = {
    Regime.SEARCH: _SEARCH,
    Regime.BOXED_SCENES: _LARGE,
    Regime.SCENES: _LARGE,
    Regime.PICTURES: _LARGE,
    Regime.SMALL_CANVAS: _DIGITS,
    Regime.CLUTTERED_CANVAS: _CANVAS,
    Regime.EMPTY_CANVAS: _CANVAS,
    Regime.MANY_GREY: _MNIST,
    Regime.MANY_COLOUR: Defaults(PHOTOGRAPH_RECIPE),
    Regime.SMALL_IMAGES: Defaults(PHOTOGRAPH_RECIPE),
}


def defaults_for(env: Properties) -> Defaults:
    return DEFAULTS[regime_of(env)]


def on_backbone(kind: str, presets: Presets) -> Presets:
    """Put the presets of a "-mobile" agent on a pretrained MobileNetV3. "default" freezes it."""
    if not kind.endswith("-mobile"):
        return presets
    backbone = {"encoder": "mobilenetv3-large", "pretrained": True}
    return {
        name: (replace(config, **backbone, frozen=name == "default"), recipe)
        for name, (config, recipe) in presets.items()
        if name in ("default", "paper", "narrow")
    }
