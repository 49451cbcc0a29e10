"""The interface of a task: what an answer is, what it pays, and when an episode ends."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from eva_gym.basics.arrays import Array, namespace
from eva_gym.envs.config import EnvConfig


@dataclass(slots=True)
class Turn:
    """One step of N episodes, before the eye moves. Arrays are NumPy's, or tensors on a device."""

    scores: Array
    """(N, classes): the action's score for each of the task's classes."""
    move: Array
    """(N, 2): the action's move."""
    location: Array
    """(N, 2): the fixation of the glimpse that the action responds to."""
    labels: Array
    """(N,): the images' labels."""
    boxes: Array | None
    """(N, K, 5): the images' boxes, as in `info`, or None if they have none."""
    earned: Array
    """(N,): what the task has paid in the episode so far."""
    glimpses: int
    """The most glimpses that an episode may take."""


class Task:
    """Subclass this, write `is_right`, and pass the class to an environment as `task=`.

    A task holds no state of an episode. The environment moves the eye, ends an episode after its
    last glimpse or when the agent stops, and takes off `glimpse_cost`.
    """

    classes: tuple[str, ...] = ()
    """What an action gives scores to, in the order of the labels. Empty if it answers by place."""

    rewards: tuple[str, ...] = ("final", "dense", "gain")
    """The values of the environment's `reward` that `pay` knows."""

    def __init__(self, source: Any, config: EnvConfig) -> None:
        self.source, self.config = source, config

    def is_right(self, turn: Turn) -> Array:
        """Return (N,) booleans: whether each answer would be right if its episode ended now."""
        raise NotImplementedError(f"{type(self).__name__} needs an is_right method.")

    def ends(self, turn: Turn) -> Array | None:
        """Return (N,) booleans, True for the episodes that the task ends now, or None for none."""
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
        """Return further entries of these images' observations, such as a picture of a target.

        Each has a row for each image, and values from 0 to 1.
        """
        return {}
