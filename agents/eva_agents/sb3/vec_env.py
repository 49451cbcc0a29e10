"""Stable-Baselines3's `VecEnv` over our native batch."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from stable_baselines3.common.vec_env import VecEnv

from eva_gym.basics.arrays import each, to_numpy, unbatched


class Sb3VecEnv(VecEnv):
    """Lets Stable-Baselines3 train on `gym.make_vec(...)`, wrapped or not.

    The slots share one environment, so attributes and methods are those of the whole batch.
    """

    def __init__(self, envs: VectorEnv) -> None:
        if envs.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP:
            raise ValueError("Sb3VecEnv resets by itself. Leave autoreset_mode at its default.")
        self.envs = envs
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self) -> Any:
        options = {key: [given[key] for given in self._options] for key in self._options[0]}
        observations, info = self.envs.reset(seed=self._seeds[0], options=options)
        self._reset_seeds()
        self._reset_options()
        self.reset_infos = self._split(info)
        return each(to_numpy, observations)

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        observations, rewards, over, _, info = self.envs.step(self._actions)
        observations, over = each(to_numpy, observations), to_numpy(over)
        infos = self._split(info, **{"TimeLimit.truncated": False})
        if over.all():
            for own, last in zip(infos, unbatched(observations, self.num_envs), strict=True):
                own["terminal_observation"] = last
            observations, info = self.envs.reset()
            observations, self.reset_infos = each(to_numpy, observations), self._split(info)
        return observations, to_numpy(rewards), over, infos

    def close(self) -> None:
        self.envs.close()

    def get_images(self) -> Any:
        return self.envs.render()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.envs.unwrapped, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self.envs.unwrapped, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list:
        result = getattr(self.envs.unwrapped, method_name)(*args, **kwargs)
        return [result for _ in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type[gym.Wrapper], indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _split(self, info: dict[str, Any], **common: Any) -> list[dict[str, Any]]:
        if "label" not in info:
            return [dict(common) for _ in range(self.num_envs)]
        return [common | {"label": label} for label in info["label"].tolist()]
