"""Which entries of an action are the move, and which the class scores. Nothing else knows."""

from dataclasses import dataclass

from gymnasium import spaces

from eva_gym.basics.arrays import Array, namespace

MOVE = 2  # x and y


@dataclass(frozen=True)
class ActionLayout:
    """For batches of actions (..., `width`). With no classes, an action is a move alone."""

    classes: int

    @classmethod
    def of(cls, space: spaces.Box) -> "ActionLayout":
        return cls(space.shape[0] - MOVE)

    @property
    def width(self) -> int:
        return MOVE + self.classes

    def space(self) -> spaces.Box:
        return spaces.Box(-1, 1, (self.width,))

    def move(self, actions: Array) -> Array:
        return actions[..., :MOVE]

    def scores(self, actions: Array) -> Array:
        return actions[..., MOVE:]

    def join(self, move: Array, scores: Array) -> Array:
        return namespace(move).concatenate([move, scores], axis=-1)

    def __str__(self) -> str:
        return f"the next fixation (x, y), then a score for each of the {self.classes} classes"
