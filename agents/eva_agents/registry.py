"""Which code a kind of agent stands for. A run names a kind, never something to import."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from gymnasium.envs.registration import load_env_creator

from eva_agents.eva.presets import eva_presets
from eva_agents.recipe import Recipe
from eva_gym.checks import one_of

if TYPE_CHECKING:
    from eva_agents.agent import Agent


class Preset(NamedTuple):
    config: Any
    recipe: Recipe


# Our own classes stand here by name, so that the command line can start without torch.
BUILT_IN: dict[str, tuple[str, Callable[[str], dict[str, tuple[Any, Recipe]]]]] = {
    "eva": ("eva_agents.eva.agent:Eva", eva_presets),
}
_registered: dict[str, "type[Agent]"] = {}


def register(kind: str, agent: "type[Agent]") -> None:
    """Name your own class, so that `train` takes the name and `load` opens its runs."""
    if kind in BUILT_IN:
        raise ValueError(f"{kind!r} is a built-in agent. Register yours under another name.")
    _registered[kind] = agent


def preset(kind: str, name: str = "default", env: str = "EvaCIFAR10-v0") -> Preset:
    """An agent's config and recipe, to change with `dataclasses.replace` and pass to `train`."""
    presets: dict[str, tuple[Any, Recipe]] = {"default": (None, Recipe())}
    if kind in BUILT_IN:
        presets = BUILT_IN[kind][1](env.rpartition(":")[2])
    one_of("preset", name, presets)
    return Preset(*presets[name])


def class_of(kind: str) -> "type[Agent]":
    if kind in BUILT_IN:
        found: Any = load_env_creator(BUILT_IN[kind][0])
        return found
    if kind not in _registered:
        raise ValueError(
            f"Unknown agent {kind!r}. Known are: {', '.join([*BUILT_IN, *_registered])}. For a "
            f"class of your own, call eva_agents.register({kind!r}, YourClass) first, or pass the "
            "class itself to train, or to load as agent=."
        )
    return _registered[kind]


def kind_of(agent: "type[Agent]") -> str:
    kinds = (kind for kind in [*BUILT_IN, *_registered] if class_of(kind) is agent)
    return next(kinds, agent.__name__)
