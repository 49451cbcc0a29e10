"""Discrete actions, for algorithms such as DQN."""

from typing import Any

import numpy as np
from gymnasium import spaces

from eva_gym.basics.checks import whole_number
from eva_gym.envs.actions import ActionLayout
from eva_gym.envs.task import task_of
from eva_gym.wrappers.transform import Memory, Transform, spaces_of, wrap

MAX_SIDE = 1024


def DiscreteActions(env: Any, side: int = 5) -> Any:
    """Wrap a single or vector environment so that its action is one whole number.

    The first `side²` actions move the eye to the centre of a cell, in reading order, of a grid over
    the places where the fovea is inside the image. Each further action names a class and leaves the
    eye where it is. Only the last action answers, and a move then counts as class 0: if an earlier
    answer stood, agents would learn to give it at once and never to look. Around
    `eva_agents.FixationsOnly` there are only the moves.
    """
    task = task_of(env)
    return wrap(env, Grid(*spaces_of(env), side, task.retina.reach(task.image_size)))


class Grid(Transform):
    def __init__(
        self, observation_space: Any, action_space: Any, side: int, reach: tuple[float, float]
    ) -> None:
        side = whole_number("side", side, least=2, most=MAX_SIDE)
        if not isinstance(action_space, spaces.Box):
            raise ValueError(f"The actions are {action_space} already. Wrap the environment once.")
        self._layout = ActionLayout.of(action_space)
        self._classes = self._layout.classes
        if self._classes and "location" not in getattr(observation_space, "spaces", {}):
            raise ValueError("DiscreteActions reads `location`. Put it inside the other wrappers.")
        super().__init__(observation_space, spaces.Discrete(side**2 + self._classes))
        steps = (2 * np.arange(side) + 1) / side - 1
        self._points = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2) * reach

    def observe(self, observations: Any, memory: Memory) -> Any:
        if self._classes:
            memory["location"] = observations["location"]
        return observations

    def act(self, actions: np.ndarray, memory: Memory) -> np.ndarray:
        moves, count = len(self._points), self.action_space.n
        if actions.dtype.kind not in "iu" or actions.min() < 0 or actions.max() >= count:
            raise ValueError(f"An action is a whole number from 0 to {count - 1}, not {actions}.")
        fixations = self._points[np.minimum(actions, moves - 1)]
        if self._classes:
            scores = actions[:, None] == moves + np.arange(self._classes)
            fixations = np.where(actions[:, None] >= moves, memory["location"], fixations)
            fixations = self._layout.join(fixations, scores)
        return fixations.astype(np.float32)
