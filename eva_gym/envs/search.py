"""The task of finding a target, of which the agent is shown a picture."""

from typing import Any

import numpy as np

from eva_gym.basics.arrays import Array
from eva_gym.envs.actions import answers
from eva_gym.envs.config import EnvConfig
from eva_gym.envs.task import Task, Turn

PRESENT, ABSENT = range(2)  # labels


class Search(Task):
    """The visual search task. The answer is correct if the eye ends inside the target's box.

    The image source needs a method `targets(indices)`, which returns pictures of the targets (N, C,
    H, W) with values from 0 to 1. The target's box is the first of each image's `objects`. The
    source's classes are present and absent. If a target may be absent, an action has a score for
    each of the two, and the true one must be higher.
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
        """The classes present and absent, or an empty tuple if the target is always present."""

    def cues(self, indices: np.ndarray) -> dict[str, np.ndarray]:
        """Return the pictures of the targets, as the observation entry `target`."""
        return {"target": self.source.targets(indices)}

    def is_right(self, turn: Turn) -> Array:
        """Return whether each eye (N,) is on its target, or an absent target was reported.

        If targets may be absent, the scores must also name the true class.
        """
        found = on_target(turn.location, turn.boxes)
        if not self.classes:
            return found
        return (answers(turn.scores) == turn.labels) & (found | (turn.labels == ABSENT))


def on_target(location: Array, boxes: Array) -> Array:
    """Return whether each fixation (N, 2) lies in the first of its boxes (N, K, 5)."""
    return ((boxes[:, 0, :2] <= location) & (location <= boxes[:, 0, 2:4])).all(1)
