"""Agents that learn where to look, and the loop that trains them."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eva_agents.api.export import export as export
    from eva_agents.api.folds import cross_validate as cross_validate
    from eva_agents.api.predict import predict as predict
    from eva_agents.api.train import train as train
    from eva_agents.core.agent import Agent as Agent
    from eva_agents.core.episodes import Episodes as Episodes
    from eva_agents.core.episodes import Step as Step
    from eva_agents.core.recipe import Recipe as Recipe
    from eva_agents.core.recipe import Stage as Stage
    from eva_agents.core.registry import preset as preset
    from eva_agents.core.registry import register as register
    from eva_agents.core.spec import Spec as Spec
    from eva_agents.eva.agent import Eva as Eva
    from eva_agents.eva.config import EvaConfig as EvaConfig
    from eva_agents.parts.cells import Cells as Cells
    from eva_agents.parts.fixations_only import FixationsOnly as FixationsOnly
    from eva_agents.parts.interfaces import Encoder as Encoder
    from eva_agents.parts.interfaces import Gate as Gate
    from eva_agents.parts.interfaces import Locator as Locator
    from eva_agents.parts.interfaces import Part as Part
    from eva_agents.runs.loading import load as load
    from eva_agents.sb3.vec_env import Sb3VecEnv as Sb3VecEnv

# Imported on first use, so that `eva-gym --help` does not wait for torch.
_HOMES = {
    "Agent": "core.agent",
    "Cells": "parts.cells",
    "Encoder": "parts.interfaces",
    "Episodes": "core.episodes",
    "Eva": "eva.agent",
    "EvaConfig": "eva.config",
    "FixationsOnly": "parts.fixations_only",
    "Gate": "parts.interfaces",
    "Locator": "parts.interfaces",
    "Part": "parts.interfaces",
    "Recipe": "core.recipe",
    "Sb3VecEnv": "sb3.vec_env",
    "Spec": "core.spec",
    "Stage": "core.recipe",
    "Step": "core.episodes",
    "cross_validate": "api.folds",
    "export": "api.export",
    "load": "runs.loading",
    "predict": "api.predict",
    "preset": "core.registry",
    "register": "core.registry",
    "train": "api.train",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
