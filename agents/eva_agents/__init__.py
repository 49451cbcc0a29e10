"""Agents that learn where to look, and the loop that trains them."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eva_agents.agent import Agent, Spec, Step
    from eva_agents.eva.agent import Eva
    from eva_agents.eva.config import EvaConfig
    from eva_agents.recipe import Recipe, Stage
    from eva_agents.registry import preset, register
    from eva_agents.runs.loading import load
    from eva_agents.training.api import train

__all__ = [
    "Agent",
    "Eva",
    "EvaConfig",
    "Recipe",
    "Spec",
    "Stage",
    "Step",
    "load",
    "preset",
    "register",
    "train",
]

# Imported on first use, so that `eva-gym --help` does not wait for torch.
_MODULES = (
    "recipe",
    "registry",
    "eva.config",
    "agent",
    "eva.agent",
    "runs.loading",
    "training.api",
)


def __getattr__(name: str) -> Any:
    for module_name in _MODULES if name in __all__ else ():
        module = importlib.import_module(f"{__name__}.{module_name}")
        if hasattr(module, name):
            return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
