"""Build an agent from a class and a config, and check that a run can store and rebuild it."""

import dataclasses
import inspect
import json
from contextvars import ContextVar
from typing import Any

import torch

from eva_agents.core.agent import Agent
from eva_agents.core.seeding import seeded
from eva_agents.core.spec import Spec

# Set while a saved run is rebuilt, so that constructors fetch no pretrained weights.
weights_will_be_loaded = ContextVar("weights_will_be_loaded", default=False)


class AgentError(ValueError, TypeError):
    """A subclass of `Agent` does not follow the interface."""


def build(kind: type[Agent], spec: Spec, config: Any, seed: int) -> Agent:
    """Build a seeded agent. If it needs a config and has none, use `config_type`'s defaults."""
    name = kind.__name__
    if config is None and kind.config_type and not _takes(kind, spec):
        config = default_config(kind)
    arguments = (spec,) if config is None else (spec, config)
    if not _takes(kind, *arguments):
        raise AgentError(
            f"{name} must be built as {name}({'spec' if config is None else 'spec, config'}), and "
            f"takes {inspect.signature(kind)}. Put its options in a dataclass, name that as its "
            "config_type, and write __init__(self, spec, config)."
        )
    with seeded(torch.device("cpu"), seed):
        agent = kind(*arguments)
    if not hasattr(agent, "spec") or (config is not None and agent.config is None):
        raise _config_dropped(name)
    return agent


def default_config(kind: type[Agent]) -> Any:
    try:
        return kind.config_type and kind.config_type()
    except TypeError as error:
        raise AgentError(
            f"{kind.__name__} needs a config, since its config_type has no defaults ({error}). "
            "Pass config= to train, or give each field a default."
        ) from error


def check_storable(agent: Agent) -> None:
    kind, config = type(agent), agent.config
    if config is None:
        if kind.config_type and not _takes(kind, agent.spec):
            raise _config_dropped(kind.__name__)
        return
    if not (dataclasses.is_dataclass(config) and type(config) is kind.config_type):
        raise AgentError(
            f"To be saved, a config must be the dataclass that {kind.__name__}.config_type "
            f"names, not a {type(config).__name__}."
        )
    if not _takes(kind, agent.spec, config):
        raise AgentError(
            f"{kind.__name__} has a config, so its run is loaded as {kind.__name__}(spec, config). "
            "Write __init__(self, spec, config)."
        )
    try:
        json.dumps(dataclasses.asdict(agent.config))
    except TypeError as error:
        raise AgentError(
            f"A run stores its config as JSON, and that of {kind.__name__} cannot be: {error}. "
            "Use numbers, strings, None and tuples of them."
        ) from error


def _takes(kind: type[Agent], *arguments: Any) -> bool:
    try:
        inspect.signature(kind).bind(*arguments)
    except TypeError:
        return False
    return True


def _config_dropped(name: str) -> AgentError:
    return AgentError(
        f"{name} does not hand its spec and config to Agent, so its run could not be loaded. "
        "Begin its __init__ with super().__init__(spec, config)."
    )
