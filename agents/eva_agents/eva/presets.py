"""EVA's named configurations, each with its recipe, and the ablations of the paper's Table 1."""

from dataclasses import replace
from typing import Any

from eva_agents.core.recipe import Recipe, Stage
from eva_agents.core.regimes import Regime, regime_of
from eva_agents.core.registry import Presets
from eva_agents.eva.config import EvaConfig
from eva_agents.parts.defaults import (
    AIDED_RECIPE,
    AIDS,
    CHEAP,
    DEFAULTS,
    NARROW_ENCODER,
    NARROW_UNITS,
    PAPER_ENCODER,
    PHOTOGRAPH_RECIPE,
    SEARCH_RECIPE,
    SIGMA_RANGE,
    defaults_for,
    narrow_recipe,
    on_backbone,
)
from eva_gym.envs.properties import Properties

ABLATIONS: dict[str, dict[str, Any]] = {
    "eva-no-cnn": {"cnn": False},
    "eva-cnn-only": {"gate": False, "variance_control": False},
    "eva-no-gate": {"gate": False},
    "eva-gate-only": {"cnn": False, "variance_control": False},
    "eva-no-variance": {"variance_control": False},
    "eva-variance-only": {"cnn": False, "gate": False},
    "eva-label-error": {"error": "label"},
}

_LONG = EvaConfig(channels=(96, 384), features=256, lower=48, upper=96)
_LONG_RECIPE = replace(
    PHOTOGRAPH_RECIPE,
    epochs=60,
    muon_lr=0.025,
    weight_decay=0.04,
    decay_share=0.8,
    stages=(CHEAP, Stage(epochs=4), Stage(epochs=3, fixations="greedy")),
)
_PAPER = EvaConfig(
    **PAPER_ENCODER | AIDS,
    whiten=True,
    lower=256,
    upper=256,
    sigma_min=SIGMA_RANGE[0],
    sigma_max=SIGMA_RANGE[1],
)
_NARROW = replace(_PAPER, **NARROW_ENCODER, lower=NARROW_UNITS, upper=NARROW_UNITS)

# With the skip connection, the encoder can train alone for most of a run, because the LSTMs do not
# have to catch up with it.
_SKIPPING = EvaConfig(
    features=320, modulation_units=64, skip=True, inhibition=20, inhibition_width=0.6
)
_ENCODER = Stage(glimpses=4, fixations="spread", phase="encoder")
_QUICK_RECIPE = replace(
    PHOTOGRAPH_RECIPE,
    epochs=15,
    augment=False,
    lr=0.02,
    stages=(_ENCODER, Stage(epochs=0.5, glimpses=6, frozen=("*.cnns.*",))),
    val_images=500,
)
_DEFAULT_RECIPE = replace(
    PHOTOGRAPH_RECIPE,
    epochs=18,
    lr=0.02,
    reward_weight=1,
    stages=(_ENCODER, Stage(epochs=1, glimpses=6)),
    val_images=500,
)
_DIGITS_RECIPE = replace(
    DEFAULTS[Regime.SMALL_CANVAS].recipe,
    epochs=7,
    batch_size=256,
    lr=0.01,
    locator_lr=3e-3,
    reward_weight=1,
    stages=(Stage(glimpses=4), Stage(epochs=1)),
)
_CLUTTERED_RECIPE = replace(
    _DIGITS_RECIPE, epochs=20, muon_lr=0.02, stages=(Stage(glimpses=4), Stage(epochs=3))
)
_NARROW_CLUTTERED = replace(
    AIDED_RECIPE,
    epochs=8,
    muon_lr=0.02,
    lr=0.01,
    locator_lr=3e-3,
    stages=(Stage(glimpses=4), Stage(epochs=1)),
)
# The score map is supervised directly, so the REINFORCE loss has weight 0. σ is only a few pixels
# in a large scene.
_BOXES = EvaConfig(
    encoder="strided",
    channels=(24, 48, 64, 96),
    strides=(1, 2, 2, 2),
    map_side=3,
    zoom=24,
    features=96,
    modulate=False,
    auxiliary=False,
    sigma_min=0.004,
    sigma_max=0.012,
    inhibition=12,
    inhibition_width=0.6,
    score_map="boxes",
    scout_channels=(16, 24, 32, 32),
    scout_strides=(2, 2, 2, 1),
)
_LABELS = replace(
    _BOXES,
    channels=(20, 32, 64, 96),
    strides=(2, 2, 2, 2),
    map_side=1,
    zoom=0,
    inhibition=20,
    inhibition_width=0.8,
    score_map="labels",
    scout_channels=(24, 20),
    scout_strides=(4, 1),
    cell=2,
)
_BOXES_RECIPE = replace(
    PHOTOGRAPH_RECIPE,
    epochs=100,
    batch_size=32,
    validate_every=10,
    lr=0.01,
    locator_lr=3e-3,
    label_smoothing=0.02,
    step_weights="last",
    policy_weight=0,
    stages=(Stage(epochs=40, fixations="guided"), Stage(fixations="greedy")),
)
_BY_CONTRAST = Stage(epochs=1, fixations="greedy", frozen=("locator.*",))
_LABELS_RECIPE = replace(
    _BOXES_RECIPE,
    epochs=6,
    augment=False,
    validate_every=1,
    stages=(_BY_CONTRAST, Stage(fixations="greedy")),
)


def eva_presets(kind: str, env: Properties) -> Presets:
    usual = defaults_for(env)
    compact = EvaConfig(
        **usual.glimpse,
        **usual.encoder,
        lower=usual.moving_units,
        sigma_min=usual.sigma[0],
        sigma_max=usual.sigma[1],
    )
    presets = _searching(compact, usual.recipe) if env.search else _classifying(kind, env, compact)
    off = ABLATIONS.get(kind, {})
    return {name: (replace(config, **off), recipe) for name, (config, recipe) in presets.items()}


def _searching(gaussian: EvaConfig, recipe: Recipe) -> Presets:
    widths: dict[str, Any] = dict.fromkeys(("context", "lower", "upper"), 32)
    mapped = replace(gaussian, score_map="target", sigma_min=0.01, sigma_max=0.01, **widths)
    return _with_quick(mapped, SEARCH_RECIPE) | {"gaussian": (gaussian, recipe)}


def _classifying(kind: str, env: Properties, compact: EvaConfig) -> Presets:
    usual = defaults_for(env)
    presets = {
        "default": (compact, usual.recipe),
        "quick": (compact, replace(usual.recipe, epochs=(usual.recipe.epochs + 1) // 2)),
        "compact": (compact, usual.recipe),  # the parts and the recipe that the rivals have too
        "long": (_LONG, _LONG_RECIPE),
        "paper": (_PAPER, AIDED_RECIPE),
        "large": (replace(_PAPER, channels=(96, 192, 384, 384)), AIDED_RECIPE),
        "narrow": (_NARROW, narrow_recipe(kind)),
    }
    if kind == "eva-mobile":
        return on_backbone(kind, presets)
    presets |= {"boxes": (_BOXES, _BOXES_RECIPE), "labels": (_LABELS, _LABELS_RECIPE)}
    # The tuned recipes were measured with fixations that may go anywhere in one step.
    if not (env.discrete_actions or env.relative_moves):
        presets |= _tuned(regime_of(env), compact)
    return presets


def _tuned(regime: Regime, compact: EvaConfig) -> Presets:
    """Return the presets that replace or join the general ones in a regime."""
    skipping = replace(compact, modulation_units=64, skip=True)
    match regime:
        case Regime.BOXED_SCENES:  # These sets are small, so labels alone need more epochs.
            longer = replace(_LABELS_RECIPE, epochs=100, validate_every=10)
            return _with_quick(_BOXES, _BOXES_RECIPE) | {"labels": (_LABELS, longer)}
        case Regime.SCENES:  # The preset "contrast" is a control that never trains the score map.
            untaught = replace(_LABELS_RECIPE, stages=(replace(_BY_CONTRAST, epochs=None),))
            return _with_quick(_LABELS, _LABELS_RECIPE) | {"contrast": (_LABELS, untaught)}
        case Regime.MANY_COLOUR:
            wider = replace(_SKIPPING, channels=(64, 256), features=384)
            return {"default": (wider, _DEFAULT_RECIPE), "quick": (_SKIPPING, _QUICK_RECIPE)}
        case Regime.SMALL_CANVAS:
            return dict.fromkeys(("default", "quick"), (skipping, _DIGITS_RECIPE))
        case Regime.CLUTTERED_CANVAS:
            wider = replace(skipping, features=192, channels=(32, 64))
            # In the narrow preset only the context reads the periphery. Digits also need a smaller
            # σ than CIFAR-10 does.
            narrow = replace(_NARROW, context=128, sigma_min=0.1, sigma_max=0.3)
            return {"default": (wider, _CLUTTERED_RECIPE), "narrow": (narrow, _NARROW_CLUTTERED)}
    return {}


def _with_quick(config: EvaConfig, recipe: Recipe) -> Presets:
    shorter = replace(recipe, epochs=recipe.epochs // 3)
    return {"default": (config, recipe), "quick": (config, shorter)}
