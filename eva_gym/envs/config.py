"""The environment's options. Each is declared here, once, with its default, check and help.

The keywords of `gym.make`, an agent's `Spec`, the command line's flags and a run's stored config
all derive from these fields. A new option's default must keep the behaviour from before it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any, Literal

from eva_gym.basics.checks import one_of, whole_number
from eva_gym.envs.retina import MAX_SCALES, Retina

MAX_GLIMPSES = 10_000
MAX_OVERVIEW = 4096


def option(default: Any, check: Callable[[str, Any], Any], text: str) -> Any:
    """`check(name, value)` raises a ValueError, or returns the value as plain data."""
    return field(default=default, metadata={"check": check, "help": text})


def _switch(name: str, value: Any) -> bool:
    return bool(value)


def _overview(name: str, value: Any) -> Any:
    if isinstance(value, tuple | list) and len(value) == 2:
        return tuple(whole_number(name, side, most=MAX_OVERVIEW) for side in value)
    if value is None or (isinstance(value, str) and value == "full"):
        return value
    return whole_number(f"{name}, unless full or (height, width),", value, most=MAX_OVERVIEW)


@dataclass(frozen=True)
class Sensing:
    """The options that decide what an agent gets to see, and that it is built for."""

    glimpses: int = option(12, partial(whole_number, most=MAX_GLIMPSES), "Glimpses in an episode.")
    fovea: int = option(8, whole_number, "The fovea's side in pixels.")
    scales: int = option(
        2,
        partial(whole_number, most=MAX_SCALES),
        "Nested windows, each twice as wide as the last; 1 is the fovea alone.",
    )
    start: Literal["random", "center"] = option(
        "random",
        partial(one_of, choices=("random", "center")),
        "The first fixation. A random one keeps the fovea inside the image.",
    )
    overview: int | tuple[int, int] | Literal["full"] | None = option(
        None,
        _overview,
        "A view of the whole image: its side, its height and width, or full for the image's own.",
    )

    def __post_init__(self) -> None:
        for each in fields(self):
            if check := each.metadata.get("check"):
                object.__setattr__(self, each.name, check(each.name, getattr(self, each.name)))

    @property
    def retina(self) -> Retina:
        return Retina(self.fovea, self.scales)

    @property
    def overview_shape(self) -> tuple[int, int] | None:
        if isinstance(self.overview, int):
            return self.overview, self.overview
        return self.overview if isinstance(self.overview, tuple) else None

    @property
    def sensing(self) -> dict[str, Any]:
        """These options as keywords of an environment."""
        return {name: getattr(self, name) for name in SENSING}


@dataclass(frozen=True)
class EnvConfig(Sensing):
    """Every option of an environment, besides those of its images."""

    augment: bool = option(False, _switch, "Flip and shift the images, as far as suits them.")
    reveal_label: bool = option(
        False,
        _switch,
        "Put the label, and any boxes, in info from reset on. Refused on val and test.",
    )


SENSING = tuple(each.name for each in fields(Sensing))
OPTIONS = tuple(each.name for each in fields(EnvConfig))
