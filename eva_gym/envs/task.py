"""The interface of a task: which answers are correct, their rewards, and when an episode ends."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from eva_gym.basics.arrays import Array, namespace
from eva_gym.envs.config import EnvConfig


@dataclass(slots=True)
class Turn:
    """One step of N episodes, before the eye moves. Arrays are NumPy arrays or torch tensors."""

    scores: Array
    """The action's score for each of the task's classes (N, classes)."""
    move: Array
    """The action's move (N, 2)."""
    location: Array
    """The fixation (N, 2) of the glimpse that the action responds to."""
    labels: Array
    """The images' labels (N,)."""
    boxes: Array | None
    """The images' bounding boxes (N, K, 5), as in `info`, or None if they have none."""
    earned: Array
    """The total reward (N,) that the task has paid in each episode so far."""
    glimpses: int
    """The maximum number of glimpses in an episode."""


class Task:
    """The base class of tasks. Write `is_right`, and pass your class to an environment as `task=`.

    A task keeps no state for an episode. The environment moves the eye, ends an episode after its
    last glimpse or when the agent stops, and subtracts `glimpse_cost`.
    """

    classes: tuple[str, ...] = ()
    """The names of the classes that an action scores, in the order of the labels.
    It is empty if the answer is a place.
    """

    rewards: tuple[str, ...] = ("final", "dense", "gain")
    """The values of the environment's option `reward` that `pay` supports."""

    def __init__(self, source: Any, config: EnvConfig) -> None:
        self.source, self.config = source, config

    def is_right(self, turn: Turn) -> Array:
        """Return (N,) booleans: whether each answer would be right if its episode ended now."""
        raise NotImplementedError(f"{type(self).__name__} needs an is_right method.")

    def ends(self, turn: Turn) -> Array | None:
        """Return (N,) booleans that mark the episodes to end now, or None to end none."""
        return None

    def pay(self, turn: Turn, ending: Array | None) -> Array | None:
        """Return the rewards (N,), or None if all are 0.

        `ending` (N,) marks the episodes that end with this turn. It may be None if none does.
        """
        if self.config.reward == "final" and ending is None:
            return None
        xp = namespace(turn.labels)
        right = xp.asarray(self.is_right(turn), dtype=xp.float32)
        if self.config.reward == "dense":
            return right / turn.glimpses
        return right - turn.earned if self.config.reward == "gain" else right * ending

    def cues(self, indices: np.ndarray) -> dict[str, np.ndarray]:
        """Return extra observation entries for these images, such as a picture of a target.

        Each has a row for each image, and values from 0 to 1.
        """
        return {}
