"""Discrete actions, for algorithms such as DQN."""

import math
from typing import Any, Literal, get_args

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker

from eva_gym.basics.checks import one_of, whole_number
from eva_gym.envs.actions import NO_SCORE, ActionLayout
from eva_gym.envs.config import Sensing
from eva_gym.envs.core import core_of
from eva_gym.wrappers.transform import Memory, SingleTransformed, Transform, spaces_of, wrap

Answers = Literal["instead", "beside", "joint"]
Covers = Literal["inside", "image"]
MAX_SIDE = 1024


def DiscreteActions(
    env: Any, side: int = 5, answers: Answers = "instead", covers: Covers = "inside"
) -> Any:
    """Wrap a single or vector environment so that its actions are whole numbers.

    There are `side²` moves, numbered in reading order. Each goes to the centre of one cell of a
    grid. The grid covers the positions where the fovea stays inside the image, or the whole image
    if `covers="image"`. With relative moves, it is a grid of steps from -1 to 1 in x and y.

    `answers` sets how an action names a class:

    - `"instead"`: one number. The first `side²` values are moves, which give no answer. Each
      later value names a class, leaves the eye in place, and with `stop` ends the episode.
    - `"beside"`: `MultiDiscrete([side², classes])`, and with `stop` a third entry, 1 to stop.
    - `"joint"`: one number for each combination of those entries. The last varies fastest.

    An environment that is wrapped in `eva_agents.FixationsOnly` has no classes, only moves.
    """
    if isinstance(env, VectorEnv):
        return wrap(env, _grid_of(env, side, answers, covers))
    return _SingleDiscrete(env, side, answers, covers)


def beneath_discrete_actions(env: Any) -> Any:
    """Return the environment inside an outermost `DiscreteActions`, or else `env` itself.

    The checking wrappers that `gym.make` adds are ignored.
    """
    inner = env
    while isinstance(inner, OrderEnforcing | PassiveEnvChecker):
        inner = inner.env
    return inner.env if isinstance(vars(inner).get("transform"), Grid) else env


class Grid(Transform):
    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        side: int,
        answers: Answers,
        sensing: Sensing,
        reach: tuple[float, float],
    ) -> None:
        side = whole_number("side", side, least=2, most=MAX_SIDE)
        one_of("answers", answers, get_args(Answers))
        if not isinstance(action_space, spaces.Box):
            raise ValueError(f"The actions are {action_space} already. Wrap the environment once.")
        self._layout, self._relative = ActionLayout.of(action_space, sensing.stop), sensing.max_step
        classes = self._layout.classes
        self._instead = answers == "instead" and classes > 0
        self._stays = self._instead and not self._relative
        if self._stays and "location" not in getattr(observation_space, "spaces", {}):
            raise ValueError(
                "DiscreteActions reads `location` from the observation, which has none here. "
                "Apply it before the other wrappers."
            )
        self._counts = [side**2, *[classes] * (classes > 0), *[2] * sensing.stop]
        space: Any = spaces.Discrete(
            side**2 + classes if self._instead else math.prod(self._counts)
        )
        if answers == "beside" and len(self._counts) > 1:
            space = spaces.MultiDiscrete(self._counts)
        super().__init__(observation_space, space)
        steps = (2 * np.arange(side) + 1) / side - 1
        if self._relative:
            steps, reach = np.linspace(-1, 1, side), (1, 1)
        self._points = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2) * reach

    def observe(self, observations: Any, memory: Memory) -> Any:
        if self._stays:
            memory["location"] = observations["location"]
        return observations

    def act(self, actions: np.ndarray, memory: Memory) -> np.ndarray:
        space, classes = self.action_space, np.arange(self._layout.classes)
        counts = space.nvec if actions.ndim > 1 else space.n
        if actions.dtype.kind not in "iu" or actions.min() < 0 or (actions >= counts).any():
            raise ValueError(
                f"An action must be a whole number from 0 to {counts - 1}, not {actions}."
            )
        if self._instead:
            named = actions[:, None].astype(int) - len(self._points)
            moves = self._points[np.minimum(actions, len(self._points) - 1)]
            moves = np.where(named >= 0, memory.get("location", 0), moves)
            scores, stops = np.where(named >= 0, named == classes, NO_SCORE), named[:, 0] >= 0
        else:
            entries = actions.T if actions.ndim > 1 else np.unravel_index(actions, self._counts)
            moves, stops = self._points[entries[0]], entries[-1] > 0
            scores = entries[min(1, len(entries) - 1)][:, None] == classes
        return self._layout.join(moves, scores, 2.0 * stops - 1).astype(np.float32)


def _grid_of(env: Any, side: int, answers: Answers, covers: Covers) -> Grid:
    core, is_whole = core_of(env), one_of("covers", covers, get_args(Covers)) == "image"
    reach = (1, 1) if is_whole else core.retina.reach(core.image_size)
    return Grid(*spaces_of(env), side, answers, core.config, reach)


class _SingleDiscrete(SingleTransformed):
    def __init__(self, env: gym.Env, side: int, answers: Answers, covers: Covers) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, side=side, answers=answers, covers=covers)
        super().__init__(env, _grid_of(env, side, answers, covers))
