"""Agents that learn where to look, and the loop that trains them."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eva_agents.agent import Agent as Agent
    from eva_agents.agent import Spec as Spec
    from eva_agents.agent import Step as Step
    from eva_agents.eva.agent import Eva as Eva
    from eva_agents.eva.config import EvaConfig as EvaConfig
    from eva_agents.fixations_only import FixationsOnly as FixationsOnly
    from eva_agents.recipe import Recipe as Recipe
    from eva_agents.recipe import Stage as Stage
    from eva_agents.registry import preset as preset
    from eva_agents.registry import register as register
    from eva_agents.runs.loading import load as load
    from eva_agents.sb3.vec_env import Sb3VecEnv as Sb3VecEnv
    from eva_agents.training.api import train as train

# Imported on first use, so that `eva-gym --help` does not wait for torch.
_HOMES = {
    "Agent": "agent",
    "Eva": "eva.agent",
    "EvaConfig": "eva.config",
    "FixationsOnly": "fixations_only",
    "Recipe": "recipe",
    "Sb3VecEnv": "sb3.vec_env",
    "Spec": "agent",
    "Stage": "recipe",
    "Step": "agent",
    "load": "runs.loading",
    "preset": "registry",
    "register": "registry",
    "train": "training.api",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
