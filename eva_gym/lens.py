"""Wrappers written once, for a batch: a lens translates what an agent sees and what it does."""

import copy
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from eva_gym.arrays import each, to_numpy, unbatched
from eva_gym.task import task_of

Memory = dict[str, Any]  # what a lens keeps during one episode; empty at the first glimpse


class Lens:
    """Changes nothing by itself. It holds no episode, so a policy can carry one as well."""

    def __init__(self, observation_space: Any, action_space: Any) -> None:
        """Given the spaces of one environment beneath. A subclass replaces those it changes."""
        self.observation_space, self.action_space = observation_space, action_space

    def observe(self, observations: Any, memory: Memory) -> Any:
        """Called once for each glimpse."""
        return observations

    def act(self, actions: np.ndarray, memory: Memory) -> np.ndarray:
        return actions


def spaces_of(env: Any) -> tuple[Any, Any]:
    if isinstance(env, VectorEnv):
        return env.single_observation_space, env.single_action_space
    return env.observation_space, env.action_space


def wrap(env: Any, lens: Lens) -> Any:
    return _Vector(env, lens) if isinstance(env, VectorEnv) else _Single(env, lens)


class _Viewer:
    """Tells first, later and repeated glimpses apart, whatever the autoreset mode."""

    def __init__(self, env: Any, lens: Lens) -> None:
        self.task, self.lens = task_of(env), lens
        self.memory: Memory = {}
        self.shown: Any = None

    def observe(self, observations: Any) -> Any:
        episode = self.task.episode
        if not episode.over:
            self.memory = self.memory if episode.scores else {}
            self.shown = self.lens.observe(each(to_numpy, observations), self.memory)
        return copy.deepcopy(self.shown)

    def act(self, actions: Any, count: int) -> np.ndarray:
        if self.shown is None:
            raise gym.error.ResetNeeded("There is no episode yet. Call reset() first.")
        actions, shape = to_numpy(actions), (count, *self.lens.action_space.shape)
        if actions.shape != shape:
            raise ValueError(f"Each environment takes an action from {self.lens.action_space}.")
        return self.lens.act(actions, self.memory)


class _Single(gym.Wrapper, gym.utils.RecordConstructorArgs):
    def __init__(self, env: gym.Env, lens: Lens) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, lens=lens, _disable_deepcopy=True)
        super().__init__(env)
        self.observation_space, self.action_space = lens.observation_space, lens.action_space
        self._viewer = _Viewer(env, lens)

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        observation, info = self.env.reset(seed=seed, options=options)
        return self._observe(observation), info

    def step(self, action: Any) -> Any:
        observation, *rest = self.env.step(self._viewer.act(to_numpy(action)[None], 1)[0])
        return self._observe(observation), *rest

    def _observe(self, observation: Any) -> Any:
        batch = self._viewer.observe(each(lambda value: value[None], observation))
        return each(lambda value: value[0], batch)


class _Vector(VectorWrapper):
    def __init__(self, env: VectorEnv, lens: Lens) -> None:
        super().__init__(env)
        self.single_observation_space = lens.observation_space
        self.single_action_space = lens.action_space
        self.observation_space = batch_space(lens.observation_space, env.num_envs)
        self.action_space = batch_space(lens.action_space, env.num_envs)
        self._viewer = _Viewer(env, lens)

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        observations, info = self.env.reset(seed=seed, options=options)
        return self._viewer.observe(observations), info

    def step(self, actions: Any) -> Any:
        observations, *rest, info = self.env.step(self._viewer.act(actions, self.num_envs))
        if "final_obs" in info:
            info["final_obs"] = unbatched(self._viewer.shown, self.num_envs)
        return self._viewer.observe(observations), *rest, info
