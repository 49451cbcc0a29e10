"""The table from agents' names (kinds) to their code. A run stores a kind, never an import path."""

from dataclasses import MISSING, fields
from typing import TYPE_CHECKING, Any, NamedTuple

from gymnasium.envs.registration import load_env_creator

from eva_agents.core.recipe import Recipe
from eva_gym.basics.checks import one_of
from eva_gym.envs.properties import Properties
from eva_gym.registration import properties_of

if TYPE_CHECKING:
    from eva_agents.core.agent import Agent

Presets = dict[str, tuple[Any, Any]]  # name: (config, recipe)
DEFAULT_ENV, FOLDER_ENV = "EvaCIFAR10-v0", "EvaImageFolder-v0"


class Preset(NamedTuple):
    config: Any
    recipe: Any


# Each entry has a class, a function from (kind, properties) to its presets, and its kinds. They are
# strings, so that the command line can start without importing torch.
_FAMILIES = [
    (
        "eva.agent:Eva",
        "eva.presets:eva_presets",
        "eva eva-no-cnn eva-cnn-only eva-no-gate eva-gate-only eva-no-variance eva-variance-only "
        "eva-label-error eva-mobile",
    ),
    ("glance.agent:EvaGlance", "glance.config:glance_presets", "eva-glance"),
    ("glance.agent:Downscaled", "glance.config:glance_presets", "downscaled"),
    ("search.agent:EvaSearch", "search.config:scene_search_presets", "eva-search"),
    ("photo.agent:EvaPhoto", "photo.config:photo_presets", "eva-photo"),
    ("rivals.ram:Ram", "rivals.presets:ram_presets", "ram mram"),
    ("rivals.dram:Dram", "rivals.presets:dram_presets", "dram dram-mobile"),
    ("rivals.saccader:Saccader", "rivals.presets:saccader_presets", "saccader saccader-mobile"),
    (
        "rivals.whole_image:WholeImage",
        "rivals.presets:whole_image_presets",
        "resnet18 mobilenetv3 vit",
    ),
    ("rivals.detector:Detector", "rivals.presets:detector_presets", "detector"),
    ("rivals.reinforce:Reinforce", "rivals.presets:reinforce_presets", "reinforce"),
    ("sb3.agent:Sb3Agent", "sb3.configs:sb3_presets", "ppo a2c sac dqn recurrent-ppo"),
]
BUILT_IN = {
    kind: (f"eva_agents.{agent}", f"eva_agents.{presets}")
    for agent, presets, kinds in _FAMILIES
    for kind in kinds.split()
}
_registered: dict[str, "type[Agent]"] = {}


def register(kind: str, agent: "type[Agent]") -> None:
    """Register your agent class, so that `train` accepts its name and `load` opens its runs."""
    if kind in BUILT_IN:
        raise ValueError(f"{kind!r} is a built-in agent. Register yours under another name.")
    _registered[kind] = agent


def preset(kind: "str | type[Agent]", name: str = "default", env: Any = DEFAULT_ENV) -> Preset:
    """Return an agent's config and recipe. Change them with `dataclasses.replace` for `train`.

    `env` is an id or an environment. Its properties select the version of the preset.
    """
    return preset_for(kind, name, properties_of(env, {}))


def preset_for(kind: "str | type[Agent]", name: str, env: Properties) -> Preset:
    presets = presets_of(kind, env)
    chosen = presets[one_of("preset", name, presets)]
    if not (isinstance(chosen, tuple) and len(chosen) == 2):
        raise ValueError(
            f"The preset {name!r} of {getattr(kind, '__name__', kind)} must be a pair: "
            "(config or None, Recipe)."
        )
    return Preset(*chosen)


def presets_of(kind: "str | type[Agent]", env: Properties) -> Presets:
    """Return an agent's presets. A subclass of a built-in agent also has that agent's presets."""
    if isinstance(kind, str) and kind in BUILT_IN:
        built_in_presets: Any = load_env_creator(BUILT_IN[kind][1])
        return built_in_presets(kind, env)
    agent = _registered.get(kind) if isinstance(kind, str) else kind
    inherited: Presets = {"default": (None, Recipe())}
    if agent is None:
        return inherited
    if parent := built_in_parent(agent):
        theirs = presets_of(parent, env).items()
        inherited |= {
            name: (_extended(config, agent.config_type), recipe)
            for name, (config, recipe) in theirs
            if agent.config_type and issubclass(agent.config_type, type(config))
        }
    return inherited | agent.presets


def built_in_parent(agent: "type[Agent]") -> str | None:
    """Return the kind of the built-in class that this one is, or is derived from."""
    return next((kind for kind in map(_built_in_kind, agent.__mro__) if kind), None)


def _extended(config: Any, config_type: Any) -> Any:
    """Convert a preset's config to `config_type`. Defaults that the subclass changes win."""
    usual = {each.name: each.default for each in fields(config)}
    own = {each.name: each.default for each in fields(config_type)}
    kept = [name for name in usual if own[name] is MISSING or own[name] == usual[name]]
    return config_type(**{name: getattr(config, name) for name in kept})


def class_of(kind: str) -> "type[Agent]":
    if kind in BUILT_IN:
        found: Any = load_env_creator(BUILT_IN[kind][0])
        return found
    if kind not in _registered:
        raise ValueError(
            f"Unknown agent {kind!r}. If it is your own, pass --agent FILE.py:CLASS. In Python, "
            f"pass the class to train or load, or call eva_agents.register({kind!r}, YourClass) "
            f"first. The known agents are: {', '.join([*BUILT_IN, *_registered])}."
        )
    return _registered[kind]


def kind_of(agent: "type[Agent]") -> str:
    """Return the first kind that has this class, without importing any other agent."""
    registered = (kind for kind, known in _registered.items() if known is agent)
    return _built_in_kind(agent) or next(registered, agent.__name__)


def _built_in_kind(agent: type) -> str | None:
    place = f"{agent.__module__}:{agent.__qualname__}"
    return next((kind for kind, (entry, _) in BUILT_IN.items() if entry == place), None)
