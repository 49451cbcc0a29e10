"""The rivals' presets: a compact default that suits the task, and the EVA paper's networks."""

from dataclasses import replace
from typing import Any, Literal

from eva_agents.core.recipe import Recipe, Stage
from eva_agents.core.regimes import Regime, regime_of
from eva_agents.core.registry import Presets
from eva_agents.parts.defaults import (
    AIDS,
    NARROW_ENCODER,
    NARROW_UNITS,
    PAPER_ENCODER,
    PAPER_RECIPE,
    SIGMA_RANGE,
    WITHOUT_AIDS,
    defaults_for,
    narrow_recipe,
    on_backbone,
)
from eva_agents.rivals.configs import (
    DetectorConfig,
    DramConfig,
    RamConfig,
    ReinforceConfig,
    SaccaderConfig,
    WholeImageConfig,
)
from eva_gym.envs.properties import Properties

# The loss and the σ of the MRAM authors' public code.
_RAM_RECIPE = replace(PAPER_RECIPE, step_weights="last", policy_weight=0.01, evaluation="sampled")
_RAM_SIGMA = 0.05
_NARROW_SIGMA = sum(SIGMA_RANGE) / 2  # the σ of EVA without variance control
_SACCADER_STAGES = (
    Stage(glimpses=1, phase="cnn"),
    Stage(epochs=1, fixations="greedy", phase="order"),
    Stage(epochs=1),
)
_VIT: dict[str, Any] = {
    "width": 512,
    "depth": 4,
    "heads": 6,
    "head_width": 64,
    "hidden": 256,
    "dropout": 0.1,
}
_NARROW_VIT: dict[str, Any] = _VIT | {"width": 128, "head_width": 16, "hidden": 64}


def ram_presets(kind: str, env: Properties) -> Presets:
    levels: Literal[1, 2] = 2 if kind == "mram" else 1
    usual = defaults_for(env)
    sizes = {"features": 256, "hidden": 128, "units": 256, "head": 128, **WITHOUT_AIDS}
    published = RamConfig(**sizes, levels=levels, sigma=_RAM_SIGMA, detach=True)
    # `hidden` keeps its full width. Every pixel passes through it, and a quarter of it costs five
    # points of accuracy.
    quarter = {"features": 64, "units": NARROW_UNITS, "head": 32, **AIDS}
    # Without a CNN, it is still improving after 48 epochs.
    recipe = replace(narrow_recipe(kind), epochs=96)
    return {
        "default": (
            RamConfig(**usual.glimpse | usual.ram, levels=levels, sigma=usual.fixed_sigma),
            usual.recipe,
        ),
        "paper": (published, _RAM_RECIPE),
        "narrow": (replace(published, **quarter, sigma=_NARROW_SIGMA), recipe),
    }


def dram_presets(kind: str, env: Properties) -> Presets:
    usual = defaults_for(env)
    own: dict[str, Any] = {"upper": usual.moving_units, "sigma": usual.fixed_sigma}
    presets: Presets = {
        "default": (DramConfig(**usual.glimpse | usual.encoder | own), usual.recipe),
        "paper": (DramConfig(**PAPER_ENCODER, lower=256, upper=256, sigma=_RAM_SIGMA), _RAM_RECIPE),
        "narrow": (
            DramConfig(
                **NARROW_ENCODER, lower=NARROW_UNITS, upper=NARROW_UNITS, sigma=_NARROW_SIGMA
            ),
            narrow_recipe(kind),
        ),
    }
    return on_backbone(kind, presets)


def saccader_presets(kind: str, env: Properties) -> Presets:
    def staged(recipe: Recipe) -> Recipe:
        return replace(recipe, stages=_SACCADER_STAGES, signal="reward", baseline="batch")

    usual = defaults_for(env)
    presets: Presets = {
        "default": (SaccaderConfig(channels=usual.cell_channels), staged(usual.recipe)),
        "paper": (
            SaccaderConfig(encoder="resnet18", attention=224),
            staged(replace(PAPER_RECIPE, step_weights="last", policy_weight=0.1)),
        ),
    }
    if kind == "saccader":  # Saccader sees every pixel in each epoch, so it needs fewer epochs.
        recipe = replace(narrow_recipe(kind), epochs=20, policy_weight=0.1, evaluation="greedy")
        config = SaccaderConfig(encoder="resnet18", share=0.25, attention=56)
        presets["narrow"] = config, staged(replace(recipe, step_weights="last"))
    return on_backbone(kind, presets)


def whole_image_presets(kind: str, env: Properties) -> Presets:
    usual = defaults_for(env)
    compact, published, narrow = {
        "resnet18": (
            WholeImageConfig(share=0.25, fine=True),
            WholeImageConfig(),
            WholeImageConfig(share=0.25),
        ),
        "mobilenetv3": (
            WholeImageConfig(encoder="mobilenetv3-small", fine=True),
            WholeImageConfig(encoder="mobilenetv3-large"),
            WholeImageConfig(encoder="mobilenetv3-small"),
        ),
        "vit": (
            WholeImageConfig(encoder="vit"),
            WholeImageConfig(encoder="vit", **_VIT),
            WholeImageConfig(encoder="vit", **_NARROW_VIT),
        ),
    }[kind]
    recipe = replace(usual.recipe, stages=(Stage(),))
    presets: Presets = {
        "default": (replace(compact, fine=compact.fine and not usual.large), recipe),
        "paper": (published, PAPER_RECIPE),
        "narrow": (narrow, replace(narrow_recipe(kind), stages=(Stage(),), evaluation="greedy")),
    }
    if kind != "vit":
        presets["pretrained"] = replace(published, pretrained=True, frozen=True), recipe
    return presets


def detector_presets(kind: str, env: Properties) -> Presets:
    recipe = replace(defaults_for(env).recipe, stages=(Stage(),))
    if regime_of(env) is not Regime.BOXED_SCENES:
        return {"default": (DetectorConfig(), recipe)}
    recipe = replace(
        recipe,
        epochs=100,
        batch_size=8,
        validate_every=25,
        lr=0.01,
        muon_lr=0.02,
        label_smoothing=0.02,
        stages=(Stage(phase="crops"), Stage(epochs=8)),
    )
    config = DetectorConfig(channels=(24, 48, 64, 96), strides=(4, 2, 2, 1), floor=True)
    return {"default": (config, recipe)}


def reinforce_presets(kind: str, env: Properties) -> Presets:
    usual = defaults_for(env)
    config = ReinforceConfig(priority_side=usual.glimpse.get("priority_side", 9), sigma=0.2)
    recipe = replace(usual.recipe, epochs=5, stages=(Stage(),), signal="reward")
    return {"default": (config, recipe)}
