"""The description of the environment that an agent is built for."""

from dataclasses import dataclass, field
from typing import Any

from eva_gym.envs.actions import ActionLayout
from eva_gym.envs.config import Sensing
from eva_gym.envs.core import core_of
from eva_gym.envs.observations import observation_shapes


@dataclass(frozen=True)
class _Images:
    classes: tuple[str, ...]
    """The class names, in the order of the labels."""
    channels: int
    """The number of colour channels."""
    image_size: tuple[int, int] | None
    """The images' height and width in pixels, or None if they differ in size."""


@dataclass(frozen=True)
class Spec(Sensing, _Images):
    """What an agent is built for: the images' classes, channels and size, and sensing options."""

    overview: int | tuple[int, int] | None = None
    """The overview's side, or its height and width, in pixels. None means no overview.
    The environment's "full" appears here as the actual size.
    """
    cues: dict[str, tuple[int, ...]] = field(default_factory=dict, hash=False)
    """The shapes of the entries that the task adds to an observation, such as `target`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "cues", {key: tuple(shape) for key, shape in self.cues.items()})

    @classmethod
    def of(cls, env: Any) -> "Spec":
        """Return the spec of a single or vector environment."""
        core = core_of(env)
        images = core.catalog.classes, core.channels, core.image_size
        return cls(*images, **core.config.sensing, cues=core.cue_shapes)

    @property
    def has_target(self) -> bool:
        """Whether the task is a search."""
        return "target" in self.cues

    @property
    def action_layout(self) -> ActionLayout:
        """The positions of the move, the class scores and the stop within an action."""
        return ActionLayout(len(self.classes), self.stop)

    @property
    def observation_shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of each entry of an observation, without the batch axis."""
        return observation_shapes(self.channels, self, mixed=self.image_size is None) | self.cues

    @property
    def needed_overview_shape(self) -> tuple[int, int]:
        """The overview's height and width. It raises an error if there is no overview."""
        if self.overview_shape is None:
            raise ValueError("This agent sees the whole image. Give the environment an overview=.")
        return self.overview_shape

    @property
    def needed_overview(self) -> int:
        """The overview's side. It raises an error unless there is a square overview."""
        height, width = self.needed_overview_shape
        if height != width:
            raise ValueError(
                f"This agent needs a square overview. Give one side: overview={height}."
            )
        return height
