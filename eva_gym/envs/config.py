"""The environment's options. Each is declared here, once, with its default, check and help.

The keywords of `gym.make`, an agent's `Spec`, the command line's flags and a run's stored config
all derive from these fields. A new option's default must preserve the previous behaviour.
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
# The `flip` value of runs stored in format 1 or 2. They flip whenever `augment` is on, unless the
# images have their own rule.
FLIPS_OF_FORMAT_2 = "as in format 2"


def option(default: Any, check: Callable[[str, Any], Any], text: str) -> Any:
    """Declare an option. `check(name, value)` returns it as plain data, or raises ValueError."""
    return field(default=default, metadata={"check": check, "help": text})


def _switch(name: str, value: Any) -> bool:
    return bool(one_of(name, value, (True, False, None)))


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

    glimpses: int = option(
        12, partial(whole_number, most=MAX_GLIMPSES), "The number of glimpses in an episode."
    )
    fovea: int = option(8, whole_number, "The fovea's side in pixels.")
    scales: int = option(
        2,
        partial(whole_number, most=MAX_SCALES),
        "The number of nested windows in a glimpse, each twice as wide as the last. 1 is the "
        "fovea alone.",
    )
    start: Literal["random", "center", "trial"] = option(
        "random",
        _choice("random", "center", "trial"),
        "Where the first fixation lies. random keeps the fovea inside the image, and trial uses a "
        "search trial's own start.",
    )
    overview: int | tuple[int, int] | Literal["full"] | None = option(
        None,
        _overview,
        "Add a view of the whole image. Give its side, its height and width, or full for the "
        "image's own size.",
    )
    canvas: int | None = option(
        None,
        _or_none(whole_number, most=MAX_CANVAS),
        "Add a canvas with this side in pixels, which shows all glimpses so far in their places.",
    )
    stop: bool = option(
        False,
        _switch,
        "Let the agent stop early. The action gains a last entry, and a value above 0 answers now.",
    )
    moves: Literal["absolute", "relative"] = option(
        "absolute",
        _choice("absolute", "relative"),
        "Whether a move is the next fixation itself (absolute), or a step from the current one in "
        "units of max_step (relative).",
    )
    max_step: float | None = option(
        None,
        _or_none(amount, most=2),
        "The longest relative step along each axis, where the image is 2 wide.",
    )
    rules: Literal["eva", "ap-gym"] = option(
        "eva",
        _choice("eva", "ap-gym"),
        "Whose rules to follow. ap-gym's differ in how glimpses, steps and rewards are computed.",
    )
    scotoma: float = option(0.0, amount, "The radius in pixels of a grey disc at the fixation.")
    blur: float = option(0.0, amount, "The σ in pixels of a Gaussian blur of the periphery.")
    saccade_noise: float = option(
        0.0,
        partial(amount, most=10),
        "The standard deviation of a saccade's landing error, as a fraction of its length.",
    )
    contrast: float = option(
        1.0, partial(amount, most=100), "The factor by which each image's contrast is scaled."
    )

    def __post_init__(self) -> None:
        for each in fields(self):
            if check := each.metadata.get("check"):
                object.__setattr__(self, each.name, check(each.name, getattr(self, each.name)))
        for contradicts, message in self._contradictions():
            if contradicts:
                raise ValueError(message)
        _ = self.retina  # The retina runs its own checks.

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
        """The retina that these options describe."""
        return Retina(self.fovea, self.scales, self.scotoma, self.blur, self.rules == "ap-gym")

    def moves_in(self, image_size: tuple[int, int] | None) -> Moves:
        """Return the rule that turns moves into fixations, for images of this size (H, W)."""
        if self.max_step is None:
            return Moves()
        if self.rules != "ap-gym":
            return Moves((self.max_step, self.max_step))
        if image_size is None:
            raise ValueError("ap-gym's rules need images of one size. Give image_size a number.")
        x, y = self.retina.reach(image_size)  # ap-gym's positions run from -1 to 1 over this range.
        return Moves((self.max_step * x, self.max_step * y), disc=True, limit=(x, y))

    @property
    def overview_shape(self) -> tuple[int, int] | None:
        """The overview's height and width in pixels, or None if it is absent or "full"."""
        if isinstance(self.overview, int):
            return self.overview, self.overview
        return self.overview if isinstance(self.overview, tuple) else None

    @property
    def sensing(self) -> dict[str, Any]:
        """These options as environment keywords. Rarely used ones appear only if they are set."""
        values = {each: getattr(self, each.name) for each in fields(Sensing)}
        return {
            k.name: value
            for k, value in values.items()
            if k.name in BASIC_SENSING or value != k.default
        }

    @property
    def acting(self) -> dict[str, Any]:
        """The options that define what an action means, and that a policy therefore depends on."""
        return {name: getattr(self, name) for name in ("stop", "moves", "max_step", "rules")}


@dataclass(frozen=True)
class EnvConfig(Sensing):
    """All options of an environment, except those that choose its images.

    Each is a keyword of `gym.make`. The options that define what the agent sees and does, such as
    `glimpses`, `fovea` and `stop`, are inherited. The manual's overview of the environments lists
    them.
    """

    augment: bool = option(
        False, _switch, "Randomly shift the images. Data sets like CIFAR-10 are also flipped."
    )
    """Whether images are randomly shifted. Data sets like CIFAR-10 are also flipped."""
    reveal_label: bool = option(
        False,
        _switch,
        "Put the label and any boxes in info from the start of an episode. The val and test "
        "splits refuse this.",
    )
    """Whether `info` holds the label and any boxes from the start. Refused on val and test."""
    reward: Literal["final", "dense", "gain", "log_loss"] = option(
        "final",
        _choice("final", "dense", "gain", "log_loss"),
        "What is rewarded: a correct final answer (final), every correct step (dense), becoming "
        "correct (gain), or the label's log probability (log_loss).",
    )
    """What is rewarded: the final answer, every correct step, becoming correct, or log p(label)."""
    glimpse_cost: float = option(
        0.0,
        amount,
        "The amount subtracted from the reward for each glimpse after the first. It needs stop.",
    )
    """The amount subtracted from the reward for each glimpse after the first. It needs `stop`."""
    flip: bool | None = option(
        None,
        _flip,
        "Mirror half of the training images from left to right. This is off by default for "
        "your own images.",
    )
    """Whether half of the training images are mirrored. None leaves that to the data set."""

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
EYE = ("scotoma", "blur", "saccade_noise", "contrast")  # These change no observation's shape.
OPTIONS = tuple(each.name for each in fields(EnvConfig))
