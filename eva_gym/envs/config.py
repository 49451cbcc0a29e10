"""The environment's options. Each is declared here, once, with its default, check and help.

The keywords of `gym.make`, an agent's `Spec`, the command line's flags and a run's stored config
all derive from these fields. A new option's default must keep the behaviour from before it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any, Literal

from eva_gym.basics.checks import amount, one_of, whole_number
from eva_gym.envs.moves import Moves
from eva_gym.envs.retina import MAX_SCALES, Retina

MAX_GLIMPSES = 10_000
MAX_OVERVIEW = 4096
MAX_CANVAS = 1024
BASIC_SENSING = ("glimpses", "fovea", "scales", "start", "overview")
# The `flip` of a run of format 1 or 2: with `augment`, unless the images have their own rule.
FLIPS_OF_FORMAT_2 = "as in format 2"


def option(default: Any, check: Callable[[str, Any], Any], text: str) -> Any:
    """`check(name, value)` raises a ValueError, or returns the value as plain data."""
    return field(default=default, metadata={"check": check, "help": text})


def _switch(name: str, value: Any) -> bool:
    return bool(value)


def _flip(name: str, value: Any) -> Any:
    return value if value in (None, FLIPS_OF_FORMAT_2) else bool(one_of(name, value, (True, False)))


def _choice(*choices: str) -> Callable[[str, Any], Any]:
    return partial(one_of, choices=choices)


def _or_none(check: Callable[..., Any], **limits: Any) -> Callable[[str, Any], Any]:
    return lambda name, value: None if value is None else check(name, value, **limits)


def _overview(name: str, value: Any) -> Any:
    if isinstance(value, tuple | list) and len(value) == 2:
        return tuple(whole_number(name, side, most=MAX_OVERVIEW) for side in value)
    if value is None or (isinstance(value, str) and value == "full"):
        return value
    return whole_number(f"{name}, unless full or (height, width),", value, most=MAX_OVERVIEW)


@dataclass(frozen=True)
class Sensing:
    """The options that an agent is built for: what it sees, and what its actions mean."""

    glimpses: int = option(12, partial(whole_number, most=MAX_GLIMPSES), "Glimpses in an episode.")
    fovea: int = option(8, whole_number, "The fovea's side in pixels.")
    scales: int = option(
        2,
        partial(whole_number, most=MAX_SCALES),
        "Nested windows, each twice as wide as the last; 1 is the fovea alone.",
    )
    start: Literal["random", "center", "trial"] = option(
        "random",
        _choice("random", "center", "trial"),
        "The first fixation. A random one keeps the fovea in the image, and trial is a search's.",
    )
    overview: int | tuple[int, int] | Literal["full"] | None = option(
        None,
        _overview,
        "A view of the whole image: its side, its height and width, or full for the image's own.",
    )
    canvas: int | None = option(
        None,
        _or_none(whole_number, most=MAX_CANVAS),
        "The side of a picture of all that has been seen so far, each part in its place.",
    )
    stop: bool = option(False, _switch, "The action gains a last entry: above 0, it answers now.")
    moves: Literal["absolute", "relative"] = option(
        "absolute",
        _choice("absolute", "relative"),
        "A move is the next fixation, or a step from the present one, in units of max_step.",
    )
    max_step: float | None = option(
        None, _or_none(amount, most=2), "The longest relative step each way. The image is 2 wide."
    )
    rules: Literal["eva", "ap-gym"] = option(
        "eva", _choice("eva", "ap-gym"), "ap-gym's differ in the glimpse, the step and the reward."
    )
    scotoma: float = option(0.0, amount, "The radius in pixels of a grey disc at the fixation.")
    blur: float = option(0.0, amount, "The σ in pixels of a Gaussian blur of the periphery.")
    saccade_noise: float = option(
        0.0,
        partial(amount, most=10),
        "The σ of the landing error, as a share of the saccade's length.",
    )
    contrast: float = option(
        1.0, partial(amount, most=100), "A factor that scales each image about its own mean."
    )

    def __post_init__(self) -> None:
        for each in fields(self):
            if check := each.metadata.get("check"):
                object.__setattr__(self, each.name, check(each.name, getattr(self, each.name)))
        for contradicts, message in self._contradictions():
            if contradicts:
                raise ValueError(message)
        _ = self.retina  # which has checks of its own

    def _contradictions(self) -> Iterator[tuple[Any, str]]:
        relative = self.moves == "relative"
        yield relative and not self.max_step, "Relative moves need a max_step above 0, such as 0.5."
        yield (
            self.max_step is not None and not relative,
            "max_step limits relative moves, and these are absolute. Add moves='relative'.",
        )
        yield self.rules == "ap-gym" and not relative, "ap-gym's rules need moves='relative'."

    @property
    def retina(self) -> Retina:
        return Retina(self.fovea, self.scales, self.scotoma, self.blur, self.rules == "ap-gym")

    def moves_in(self, image_size: tuple[int, int] | None) -> Moves:
        if self.max_step is None:
            return Moves()
        if self.rules != "ap-gym":
            return Moves((self.max_step, self.max_step))
        if image_size is None:
            raise ValueError("ap-gym's rules need images of one size. Give image_size a number.")
        x, y = self.retina.reach(image_size)  # its positions run from -1 to 1 over that range
        return Moves((self.max_step * x, self.max_step * y), disc=True, limit=(x, y))

    @property
    def overview_shape(self) -> tuple[int, int] | None:
        if isinstance(self.overview, int):
            return self.overview, self.overview
        return self.overview if isinstance(self.overview, tuple) else None

    @property
    def sensing(self) -> dict[str, Any]:
        """These options as keywords of an environment. The rare ones only if they are set."""
        values = {each: getattr(self, each.name) for each in fields(Sensing)}
        return {
            k.name: value
            for k, value in values.items()
            if k.name in BASIC_SENSING or value != k.default
        }

    @property
    def acting(self) -> dict[str, Any]:
        """Those that say what an action means, so that no policy can do with others."""
        return {name: getattr(self, name) for name in ("stop", "moves", "max_step", "rules")}


@dataclass(frozen=True)
class EnvConfig(Sensing):
    """Every option of an environment, besides those of its images."""

    augment: bool = option(
        False, _switch, "Shift the images, and flip those of a data set like CIFAR-10."
    )
    reveal_label: bool = option(
        False,
        _switch,
        "Put the label, and any boxes, in info from reset on. Refused on val and test.",
    )
    reward: Literal["final", "dense", "gain", "log_loss"] = option(
        "final",
        _choice("final", "dense", "gain", "log_loss"),
        "Pay for the answer, for each right step, for becoming right, or by cross-entropy.",
    )
    glimpse_cost: float = option(
        0.0, amount, "Taken from the reward for each glimpse after the first. It needs stop."
    )
    flip: bool | None = option(
        None, _flip, "Mirror half of the training images. Your own are mirrored only if you ask."
    )

    def _contradictions(self) -> Iterator[tuple[Any, str]]:
        yield from super()._contradictions()
        yield (
            self.glimpse_cost and not self.stop,
            "glimpse_cost changes nothing unless the agent may stop. Add stop=True.",
        )
        yield (
            self.stop and self.reward == "dense",
            "reward='dense' pays for every step, so it would punish stop. Use reward='gain'.",
        )


SENSING = tuple(each.name for each in fields(Sensing))
EYE = ("scotoma", "blur", "saccade_noise", "contrast")  # which change no observation's shape
OPTIONS = tuple(each.name for each in fields(EnvConfig))
