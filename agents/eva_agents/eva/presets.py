"""EVA's named configurations, each with its recipe, and the ablations of the paper's Table 1."""

from dataclasses import replace
from typing import Any

from eva_agents.core.recipe import Stage
from eva_agents.core.registry import Presets
from eva_agents.eva.config import EvaConfig
from eva_agents.parts.defaults import (
    CHEAP,
    PAPER_ENCODER,
    PAPER_RECIPE,
    PHOTOGRAPH_RECIPE,
    defaults_for,
    on_backbone,
)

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
_PAPER = EvaConfig(**PAPER_ENCODER, lower=256, upper=256, sigma_min=0.1, sigma_max=0.4)


def eva_presets(kind: str, env: str) -> Presets:
    task = defaults_for(env)
    compact = EvaConfig(
        **task.glimpse,
        **task.encoder,
        lower=task.moving_units,
        sigma_min=task.sigma[0],
        sigma_max=task.sigma[1],
    )
    presets = {
        "default": (compact, task.recipe),
        "long": (_LONG, _LONG_RECIPE),
        "paper": (_PAPER, PAPER_RECIPE),
        "large": (replace(_PAPER, channels=(96, 192, 384, 384)), PAPER_RECIPE),
    }
    off = ABLATIONS.get(kind, {})
    return on_backbone(kind, {name: (replace(c, **off), how) for name, (c, how) in presets.items()})
