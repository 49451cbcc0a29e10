"""Which code a kind of agent stands for. A run names a kind, never something to import."""

from typing import TYPE_CHECKING, Any, NamedTuple

from gymnasium.envs.registration import load_env_creator

from eva_agents.core.recipe import Recipe
from eva_gym.basics.checks import one_of
from eva_gym.registration import without_module

if TYPE_CHECKING:
    from eva_agents.core.agent import Agent

Presets = dict[str, tuple[Any, Any]]  # name: (config, recipe)
DEFAULT_ENV = "EvaCIFAR10-v0"


class Preset(NamedTuple):
    config: Any
    recipe: Any


# Each family's class, the function from (kind, env) to its presets, and its kinds. Only strings
# stand here, so that the command line can start without torch.
_FAMILIES = [
    (
        "eva.agent:Eva",
        "eva.presets:eva_presets",
        "eva eva-no-cnn eva-cnn-only eva-no-gate eva-gate-only eva-no-variance eva-variance-only "
        "eva-label-error eva-mobile",
    ),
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
    """Name your own class, so that `train` takes the name and `load` opens its runs."""
    if kind in BUILT_IN:
        raise ValueError(f"{kind!r} is a built-in agent. Register yours under another name.")
    _registered[kind] = agent


def preset(kind: "str | type[Agent]", name: str = "default", env: str = DEFAULT_ENV) -> Preset:
    """An agent's config and recipe, to change with `dataclasses.replace` and pass to `train`."""
    agent = _registered.get(kind) if isinstance(kind, str) else kind
    kind = kind if isinstance(kind, str) else kind_of(kind)
    if kind in BUILT_IN:
        presets_for: Any = load_env_creator(BUILT_IN[kind][1])
        presets = presets_for(kind, without_module(env))
    else:
        presets = {"default": (None, Recipe()), **(agent.presets if agent else {})}
    chosen = presets[one_of("preset", name, presets)]
    if not (isinstance(chosen, tuple) and len(chosen) == 2):
        raise ValueError(f"The preset {name!r} of {kind} must be a pair: (config or None, Recipe).")
    return Preset(*chosen)


def class_of(kind: str) -> "type[Agent]":
    if kind in BUILT_IN:
        found: Any = load_env_creator(BUILT_IN[kind][0])
        return found
    if kind not in _registered:
        raise ValueError(
            f"Unknown agent {kind!r}. If it is your own, give a command --agent FILE.py:CLASS; in "
            f"Python, pass the class to train or load, or call eva_agents.register({kind!r}, "
            f"YourClass) first. Known are: {', '.join([*BUILT_IN, *_registered])}."
        )
    return _registered[kind]


def kind_of(agent: "type[Agent]") -> str:
    """The first kind that has this class, without importing any other."""
    place = f"{agent.__module__}:{agent.__qualname__}"
    kinds = [kind for kind, (entry, _) in BUILT_IN.items() if entry == place]
    kinds += [kind for kind, known in _registered.items() if known is agent]
    return kinds[0] if kinds else agent.__name__
