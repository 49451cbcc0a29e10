"""Transforms of observations and actions, written for a batch and usable as either wrapper."""

import copy
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from eva_gym.basics.arrays import each, from_host, namespace, to_numpy, unbatched
from eva_gym.envs.core import core_of

Memory = dict[str, Any]  # what a transform keeps during one episode; empty at the first glimpse


class Transform:
    """The identity transform. It keeps no episode state, so a policy can also use one."""

    def __init__(self, observation_space: Any, action_space: Any) -> None:
        """Take the spaces of one wrapped environment. A subclass replaces those it changes."""
        self.observation_space, self.action_space = observation_space, action_space

    def observe(self, observations: Any, memory: Memory) -> Any:
        """Transform a batch of observations. This is called once for each glimpse."""
        return observations

    def act(self, actions: np.ndarray, memory: Memory) -> np.ndarray:
        return actions


def spaces_of(env: Any) -> tuple[Any, Any]:
    if isinstance(env, VectorEnv):
        return env.single_observation_space, env.single_action_space
    return env.observation_space, env.action_space


def wrap(env: Any, transform: Transform) -> Any:
    return (
        _Vector(env, transform) if isinstance(env, VectorEnv) else SingleTransformed(env, transform)
    )


def observed(
    transform: Transform, observations: Any, memory: Memory, first: np.ndarray
) -> tuple[Any, Memory]:
    """Return the transformed observations and the new memory. `first` marks new episodes."""
    if first.any() and not first.all():
        uniform = np.ones_like(first), np.zeros_like(first)
        anew, going_on = (observed(transform, observations, memory, rows) for rows in uniform)
        return _merged(first, anew, going_on)
    memory = {} if first.all() else dict(memory)
    return transform.observe(observations, memory), memory


def _merged(rows: np.ndarray, chosen: Any, others: Any) -> Any:
    """Take `chosen` in the masked `rows` and `others` elsewhere, in nested dicts and tuples."""
    if isinstance(chosen, dict):
        return {key: _merged(rows, value, others[key]) for key, value in chosen.items()}
    if isinstance(chosen, tuple):
        return tuple(_merged(rows, *pair) for pair in zip(chosen, others, strict=True))
    mask = from_host(rows.reshape(-1, *[1] * (chosen.ndim - 1)), chosen)
    return namespace(chosen).where(mask, chosen, others)


class _Viewer:
    """A helper that applies a transform once per new glimpse, in any autoreset mode."""

    def __init__(self, env: Any, transform: Transform) -> None:
        self._env, self.transform = env, transform
        self.memory: Memory = {}
        self.shown: Any = None

    def observe(self, observations: Any, reset_mask: Any = None) -> Any:
        episode = core_of(self._env).episode
        episode.count_on_host()
        new = ~episode.ended if reset_mask is None else to_numpy(reset_mask)
        if new.any():
            first = new & (episode.taken == 1)
            now = observed(self.transform, each(to_numpy, observations), self.memory, first)
            now = now if new.all() else _merged(new, now, (self.shown, self.memory))
            self.shown, self.memory = now
        return copy.deepcopy(self.shown)

    def act(self, actions: Any, count: int) -> np.ndarray:
        if self.shown is None:
            raise gym.error.ResetNeeded("There is no episode yet. Call reset() first.")
        actions, shape = to_numpy(actions), (count, *self.transform.action_space.shape)
        if actions.shape != shape:
            raise ValueError(
                f"Each environment takes an action from {self.transform.action_space}."
            )
        return self.transform.act(actions, self.memory)


class SingleTransformed(gym.Wrapper, gym.utils.RecordConstructorArgs):
    def __init__(self, env: gym.Env, transform: Transform) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, transform=transform, _disable_deepcopy=True)
        super().__init__(env)
        self.observation_space = transform.observation_space
        self.action_space = transform.action_space
        self.transform, self._viewer = transform, _Viewer(env, transform)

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
    def __init__(self, env: VectorEnv, transform: Transform) -> None:
        super().__init__(env)
        self.single_observation_space = transform.observation_space
        self.single_action_space = transform.action_space
        self.observation_space = batch_space(transform.observation_space, env.num_envs)
        self.action_space = batch_space(transform.action_space, env.num_envs)
        self.transform, self._viewer = transform, _Viewer(env, transform)

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        mask = (options or {}).get("reset_mask")  # Read it before an inner wrapper removes it.
        observations, info = self.env.reset(seed=seed, options=options)
        return self._viewer.observe(observations, mask), info

    def step(self, actions: Any) -> Any:
        observations, *rest, info = self.env.step(self._viewer.act(actions, self.num_envs))
        if "final_obs" in info:
            last = unbatched(self._viewer.shown, self.num_envs)
            info["final_obs"] = np.where(to_numpy(info["_final_obs"]), last, None)  # type: ignore[call-overload]
        return self._viewer.observe(observations), *rest, info
