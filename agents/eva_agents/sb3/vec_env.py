"""An adapter from our vector environments to Stable-Baselines3's `VecEnv`."""

from operator import itemgetter
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from stable_baselines3.common.vec_env import VecEnv

from eva_gym.basics.arrays import each, to_numpy

PER_SLOT = ("index", "fixation")


class Sb3VecEnv(VecEnv):
    """An adapter that lets Stable-Baselines3 train on `gym.make_vec(...)`, wrapped or not.

    All slots (sub-environments) share one batched environment, so attributes and methods apply to
    the whole batch.
    """

    def __init__(self, envs: VectorEnv) -> None:
        if envs.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP:
            raise ValueError("Sb3VecEnv resets by itself. Leave autoreset_mode at its default.")
        self.envs = envs
        """The vector environment that is adapted."""
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self) -> Any:
        """Reset every slot, and return the observations as NumPy arrays.

        The options `index` and `fixation` may differ between slots. All others must be the same.
        """
        given = self._options
        common = {key: value for key, value in given[0].items() if key not in PER_SLOT}
        for options in given:
            if {key: value for key, value in options.items() if key not in PER_SLOT} != common:
                raise ValueError(f"The slots' options may differ only in {' and '.join(PER_SLOT)}.")
        kinds = [tuple(key for key in PER_SLOT if key in options) for options in given]
        for number, kind in enumerate(dict.fromkeys(kinds)):
            mask, first = np.array([each == kind for each in kinds]), given[kinds.index(kind)]
            picks = {key: [options.get(key, first[key]) for options in given] for key in kind}
            if number:
                observations = self._reset(mask, picks)
            else:
                observations, info = self.envs.reset(seed=self._seeds[0], options=common | picks)
                self.reset_infos = self._split(info)
        self._reset_seeds()
        self._reset_options()
        return each(to_numpy, observations)

    def step_async(self, actions: np.ndarray) -> None:
        """Store the actions for `step_wait`."""
        self._actions = actions

    def step_wait(self) -> Any:
        """Step, reset the slots that finished, and return observations, rewards, dones, infos."""
        observations, rewards, terminated, truncated, info = self.envs.step(self._actions)
        terminated, truncated = to_numpy(terminated), to_numpy(truncated)
        observations, infos = each(to_numpy, observations), self._split(info)
        over = terminated | truncated
        for own, cut in zip(infos, (truncated & ~terminated).tolist(), strict=True):
            own["TimeLimit.truncated"] = cut
        if over.any():
            for slot in np.flatnonzero(over).tolist():
                infos[slot]["terminal_observation"] = each(itemgetter(slot), observations)
            observations = each(to_numpy, self._reset(over, {}))
        return observations, to_numpy(rewards), over, infos

    def close(self) -> None:
        """Close the vector environment."""
        self.envs.close()

    def get_images(self) -> Any:
        """Return a rendered frame for each slot."""
        return self.envs.render()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        """Return an attribute of the shared environment, once for each slot in `indices`."""
        return [getattr(self.envs.unwrapped, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        """Set an attribute of the shared environment. This affects all slots."""
        setattr(self.envs.unwrapped, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list:
        """Call a method of the shared environment once, and repeat its result for each slot."""
        result = getattr(self.envs.unwrapped, method_name)(*args, **kwargs)
        return [result for _ in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type[gym.Wrapper], indices: Any = None) -> list[bool]:
        """Return False for each slot, because slots have no wrappers of their own."""
        return [False for _ in self._get_indices(indices)]

    def _reset(self, mask: np.ndarray, options: dict[str, Any]) -> Any:
        # Several of Gymnasium's wrappers refuse any mask.
        observations, info = self.envs.reset(
            options=options if mask.all() else options | {"reset_mask": mask}
        )
        infos = self._split(info)
        for slot in np.flatnonzero(mask):
            self.reset_infos[slot] = infos[slot]
        return observations

    def _split(self, info: dict[str, Any]) -> list[dict[str, Any]]:
        """Convert Gymnasium's dict of arrays into one dict for each slot."""
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for key, value in info.items():
            if key.startswith("_") and key[1:] in info:
                continue
            values: Any = self._split(value) if isinstance(value, dict) else to_numpy(value)
            if np.shape(values)[:1] != (self.num_envs,):
                values = [value] * self.num_envs
            elif isinstance(values, np.ndarray) and values.ndim == 1:
                values = values.tolist()
            mask = np.broadcast_to(to_numpy(info.get(f"_{key}", True)), self.num_envs)
            for slot in np.flatnonzero(mask).tolist():
                infos[slot][key] = values[slot]
        return infos
