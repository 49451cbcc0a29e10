"""Count the accuracy and reward of the episodes that Stable-Baselines3 plays."""

from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper

from eva_gym.basics.arrays import to_numpy
from eva_gym.envs.core import core_of


class Tally(VectorWrapper):
    """A wrapper that keeps the counts. `position` is the environment's state at the last reset."""

    def __init__(self, env: VectorEnv) -> None:
        super().__init__(env)
        self._core, self._sums = core_of(env), np.zeros(3)
        self.position: dict[str, Any] = {}

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        self.position = self.env.unwrapped.state_dict()  # type: ignore[attr-defined]
        return self.env.reset(seed=seed, options=options)

    def step(self, actions: Any) -> Any:
        result = self.env.step(actions)
        rewards, ends = map(to_numpy, result[1:3])
        right = to_numpy(self._core.episode.right)
        self._sums += ends.sum(), (right & ends).sum(), rewards.sum()
        return result

    def collect(self) -> tuple[int, dict[str, float]]:
        """Return the number of episodes that ended since the last call, and their means."""
        (count, right, paid), self._sums = self._sums.tolist(), np.zeros(3)
        means = {"accuracy/train": right / max(count, 1), "reward/train": paid / max(count, 1)}
        return int(count), means
