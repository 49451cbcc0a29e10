"""Which code a kind of agent stands for. A run names a kind, never something to import."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from gymnasium.envs.registration import load_env_creator

from eva_agents.eva.presets import ABLATIONS, eva_presets
from eva_agents.presets import Presets, on_mobilenet
from eva_agents.recipe import Recipe
from eva_agents.rivals import presets as rivals
from eva_agents.sb3.configs import ALGORITHMS, sb3_presets
from eva_gym.checks import one_of

if TYPE_CHECKING:
    from eva_agents.agent import Agent


class Preset(NamedTuple):
    config: Any
    recipe: Any


# Our own classes stand here by name, so that the command line can start without torch.
BUILT_IN: dict[str, tuple[str, Callable[[str], Presets]]] = {
    "eva": ("eva.agent:Eva", eva_presets),
    **{kind: ("eva.agent:Eva", partial(eva_presets, **off)) for kind, off in ABLATIONS.items()},
    "ram": ("rivals.ram:Ram", partial(rivals.ram_presets, levels=1)),
    "mram": ("rivals.ram:Ram", partial(rivals.ram_presets, levels=2)),
    "dram": ("rivals.dram:Dram", rivals.dram_presets),
    "saccader": ("rivals.saccader:Saccader", rivals.saccader_presets),
    **{
        kind: ("rivals.whole_image:WholeImage", partial(rivals.whole_image_presets, kind=kind))
        for kind in ("resnet18", "mobilenetv3", "vit")
    },
    "reinforce": ("rivals.reinforce:Reinforce", rivals.reinforce_presets),
    **{kind: ("sb3.agent:Sb3Agent", partial(sb3_presets, algorithm=kind)) for kind in ALGORITHMS},
}
BUILT_IN |= {
    f"{kind}-mobile": (BUILT_IN[kind][0], partial(on_mobilenet, BUILT_IN[kind][1]))
    for kind in ("eva", "dram", "saccader")
}
_registered: dict[str, "type[Agent]"] = {}


def register(kind: str, agent: "type[Agent]") -> None:
    """Name your own class, so that `train` takes the name and `load` opens its runs."""
    if kind in BUILT_IN:
        raise ValueError(f"{kind!r} is a built-in agent. Register yours under another name.")
    _registered[kind] = agent


def preset(kind: str, name: str = "default", env: str = "EvaCIFAR10-v0") -> Preset:
    """An agent's config and recipe, to change with `dataclasses.replace` and pass to `train`."""
    presets: Presets = {"default": (None, Recipe())}
    if kind in BUILT_IN:
        presets = BUILT_IN[kind][1](env.rpartition(":")[2])
    one_of("preset", name, presets)
    return Preset(*presets[name])


def class_of(kind: str) -> "type[Agent]":
    if kind in BUILT_IN:
        found: Any = load_env_creator(f"eva_agents.{BUILT_IN[kind][0]}")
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
    kinds = [kind for kind, (entry, _) in BUILT_IN.items() if f"eva_agents.{entry}" == place]
    kinds += [kind for kind, known in _registered.items() if known is agent]
    return kinds[0] if kinds else agent.__name__
