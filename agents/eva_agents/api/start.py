"""The settings that a run starts from: its preset's, or on resuming, those that it stored."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from eva_agents.core import registry
from eva_gym.envs.properties import Properties
from eva_gym.registration import id_of, properties_of, without_module

if TYPE_CHECKING:
    from eva_agents.core.agent import Agent


@dataclass(frozen=True)
class Start:
    """Arguments and flags that are given replace these. A resumed run refuses any change."""

    env: Any
    preset: str | None
    config: Any
    recipe: Any
    seed: int = 0
    test: bool = True
    keywords: dict[str, Any] = field(default_factory=dict)  # of the environment
    properties: Properties | None = None  # of the environment, if they chose the preset


def preset_start(
    agent: "str | type[Agent]", preset: str | None, env: Any, keywords: dict[str, Any]
) -> Start:
    env, preset = registry.DEFAULT_ENV if env is None else env, preset or "default"
    properties = properties_of(env, keywords)
    return Start(
        env, preset, *registry.preset_for(agent, preset, properties), properties=properties
    )


def stored_start(path: Path, stored: dict[str, Any], agent: "type[Agent]") -> Start:
    from eva_agents.runs.configs import options_of
    from eva_agents.runs.data import provenance_of
    from eva_agents.runs.environment import stored_keywords

    recipe_type = type(registry.preset(stored["kind"]).recipe)
    try:
        options = stored["agent"]
        config = None if options is None else options_of(agent.config_type, options)
        recipe = options_of(recipe_type, stored["recipe"])
    except TypeError as error:
        raise ValueError(
            f"The run's options do not fit the class {agent.__name__} ({error}). Resume it with "
            "the class that it was trained with, or choose another --run-dir."
        ) from error
    env = without_module(stored["env"]["id"])  # never import what a run names
    start = Start(env, stored.get("preset"), config, recipe, stored["seed"])
    keywords = stored_keywords(stored)
    if "root" in keywords:
        keywords["trained_on"] = provenance_of(path, stored).folder
    return replace(start, test=stored.get("test", True), keywords=keywords)


def run_path(
    run_dir: str | os.PathLike[str] | None, kind: str, env: Any, seed: int | None, resume: bool
) -> Path:
    from eva_agents.runs.folder import default_path

    name = env if isinstance(env, str) else registry.DEFAULT_ENV if env is None else id_of(env)
    return Path(run_dir or default_path(f"{kind}-{name}-seed{seed or 0}", resume)).expanduser()


def stored_config(path: Path, agent: "type[Agent] | None") -> dict[str, Any] | None:
    from eva_agents.runs.folder import CONFIG
    from eva_agents.runs.loading import read_config

    return read_config(path, agent) if (path / CONFIG).is_file() else None
