"""The settings that a run starts from: its preset's, or the stored ones if it is resumed."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from eva_agents.api.folder_start import CHOSEN, GLANCE, for_pictures
from eva_agents.core import registry
from eva_gym.envs.properties import Properties
from eva_gym.registration import SCENE_SEARCH, id_of, properties_of, without_module
from eva_gym.sources.files import size_of

if TYPE_CHECKING:
    from eva_agents.core.agent import Agent


@dataclass(frozen=True)
class Start:
    """A run's default settings. Arguments override them, unless the run is resumed."""

    agent: Any  # its kind, or a user's class
    env: Any
    preset: str | None
    config: Any
    recipe: Any
    seed: int = 0
    test: bool = True
    keywords: dict[str, Any] = field(default_factory=dict)  # the environment's keywords
    properties: Properties | None = None  # the environment's properties, if they chose the preset

    def keywords_with(self, given: dict[str, Any]) -> dict[str, Any]:
        """Merge the `given` keywords with the defaults, keeping image_size as (H, W)."""
        keywords, own = self.keywords | given, self.keywords.get("image_size")
        if self.agent in CHOSEN and own and size_of(keywords["image_size"]) in (None, size_of(own)):
            keywords["image_size"] = own
        return keywords

    def recipe_with(self, recipe: Any, given: dict[str, Any]) -> Any:
        """Return a new run's recipe, with the options that are left for training to choose."""
        if not (self.agent in CHOSEN and self.properties and isinstance(self.env, str)):
            return recipe
        return replace(
            recipe, choose=tuple(name for name in CHOSEN[self.agent] if name not in given)
        )


def preset_start(
    agent: "str | type[Agent]",
    preset: str | None,
    env: Any,
    keywords: dict[str, Any],
    may_glance: bool = True,
) -> Start:
    """Return a preset's settings. With `may_glance`, `eva` means `eva-glance` on large pictures."""
    env = default_env(keywords, agent) if env is None else env
    agent, suggested = for_pictures(agent, preset, env, keywords, may_glance)
    preset, properties = preset or "default", properties_of(env, keywords)
    config, recipe = registry.preset_for(agent, preset, properties)
    return Start(agent, env, preset, config, recipe, keywords=suggested, properties=properties)


def default_env(keywords: dict[str, Any], agent: Any = None) -> str:
    if agent == "eva-search":
        return SCENE_SEARCH
    return registry.FOLDER_ENV if keywords.get("root") else registry.DEFAULT_ENV


def is_kind(stored: str, asked: str) -> bool:
    """Return whether a stored run has the kind of agent that was asked for."""
    return stored == asked or (asked, stored) == ("eva", GLANCE)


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
    start = Start(stored["kind"], env, stored.get("preset"), config, recipe, stored["seed"])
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
