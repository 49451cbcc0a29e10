"""The layout of an action: which entries are the move, the class scores and the stop."""

from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

from eva_gym.basics.arrays import Array, namespace

MOVE = 2  # x and y
NO_SCORE = float(np.finfo(np.float32).min)  # giving this score to every class means no answer
NOT_FINITE = (
    "An action holds NaN or infinity. Fixations and scores must be finite; "
    "if a network made them, its training has probably diverged."
)


@dataclass(frozen=True)
class ActionLayout:
    """The layout of actions (..., `width`). If there are no classes, an action has no scores."""

    classes: int
    stop: bool = False

    @classmethod
    def of(cls, space: spaces.Box, stop: bool) -> "ActionLayout":
        return cls(space.shape[0] - MOVE - stop, stop)

    @property
    def width(self) -> int:
        return MOVE + self.classes + self.stop

    def space(self) -> spaces.Box:
        return spaces.Box(-1, 1, (self.width,))

    def move(self, actions: Array) -> Array:
        return actions[..., :MOVE]

    def scores(self, actions: Array) -> Array:
        return actions[..., MOVE : MOVE + self.classes]

    def stopping(self, actions: Array) -> Array:
        """Return the stop entries, where above 0 means stop. They are -1 if the layout has none."""
        return actions[..., -1] if self.stop else namespace(actions).full_like(actions[..., 0], -1)

    def join(self, move: Array, scores: Array, stopping: Array | None = None) -> Array:
        """Assemble actions from their parts. Without `stopping`, the actions do not stop."""
        xp, parts = namespace(move), [move, scores]
        if self.stop:
            parts.append(-xp.ones_like(move[..., :1]) if stopping is None else stopping[..., None])
        return xp.concatenate(parts, axis=-1)

    def __str__(self) -> str:
        text = "the move (x, y)"
        text += f", then a score for each of the {self.classes} classes" if self.classes else ""
        return f"{text}, then a number that stops the episode if above 0" if self.stop else text


def answers(scores: Array) -> Array:
    """Return the class with the highest score (the first in a tie), or -1 for no answer."""
    xp = namespace(scores)
    if not scores.shape[-1]:
        return xp.full(scores.shape[:-1], -1, device=scores.device)
    return xp.where(xp.amax(scores, axis=-1) > NO_SCORE, scores.argmax(axis=-1), -1)
