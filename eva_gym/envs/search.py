"""The task of finding a target, of which the agent is shown a picture."""

from typing import Any

import numpy as np

from eva_gym.basics.arrays import Array
from eva_gym.envs.actions import answers
from eva_gym.envs.config import EnvConfig
from eva_gym.envs.task import Task, Turn

PRESENT, ABSENT = range(2)  # labels


class Search(Task):
    """The answer is the place where the eye is. It is right if that lies in the target's box.

    The source has `targets(indices)`, which gives their pictures (N, C, H, W) from 0 to 1, and the
    target's box is the first of each image's `objects`. Its classes are present and absent. If any
    image has the second, an action has a score for each, and the higher must be the true one.
    """

    def __init__(self, source: Any, config: EnvConfig) -> None:
        super().__init__(source, config)
        if not hasattr(source, "targets") or getattr(source, "objects", None) is None:
            raise ValueError(
                "Search needs images with targets. Give their source a method targets(indices), "
                "and the targets' boxes as objects."
            )
        may_be_absent = getattr(source, "may_be_absent", np.any(source.labels))
        self.classes = tuple(source.classes) if may_be_absent else ()

    def cues(self, indices: np.ndarray) -> dict[str, np.ndarray]:
        return {"target": self.source.targets(indices)}

    def is_right(self, turn: Turn) -> Array:
        found = on_target(turn.location, turn.boxes)
        if not self.classes:
            return found
        return (answers(turn.scores) == turn.labels) & (found | (turn.labels == ABSENT))


def on_target(location: Array, boxes: Array) -> Array:
    """Return (N,): whether each fixation (N, 2) lies in the first of its boxes (N, K, 5)."""
    return ((boxes[:, 0, :2] <= location) & (location <= boxes[:, 0, 2:4])).all(1)
