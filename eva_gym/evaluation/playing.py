"""One batch of evaluation episodes. They are planned and recorded beneath any wrappers."""

from collections import defaultdict
from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv

from eva_gym.basics.arrays import each, to_numpy
from eva_gym.envs.catalog import Catalog
from eva_gym.envs.episode import Record
from eva_gym.envs.task import task_of


class Player:
    """For one of our environments, single or vector."""

    def __init__(self, env: Any) -> None:
        self.env, self.slots = env, getattr(env, "num_envs", 1)
        self.catalog = self._catalog()

    def play(
        self, policy: Any, options: dict[str, Any], seed: int | None, greedy: bool, traces: bool
    ) -> tuple[Record, dict[str, np.ndarray]]:
        """The record, and the policy's traces, each (slots, T, ...)."""
        observation, glimpses = self._reset(seed, options), self.catalog.config.glimpses
        state, traced = None, defaultdict(list)
        for glimpse in range(glimpses):
            starts = np.full(self.slots, glimpse == 0)
            action, state = policy.predict(self._shown(policy, observation), state, starts, greedy)
            for name, value in policy.trace(state).items() if traces else ():
                traced[name].append(np.array(to_numpy(value)))
            observation, over = self._step(action)
            if over:
                break
        record = self._record()
        steps = (
            np.arange(self.slots)[:, None],
            np.arange(glimpses).clip(0, record.lengths[:, None] - 1),
        )
        return record, {name: np.stack(rows, axis=1)[steps] for name, rows in traced.items()}

    def _shown(self, policy: Any, observation: Any) -> Any:
        if isinstance(observation, dict):
            observation = each(to_numpy, observation)
            if getattr(policy, "image_size", ()) is None and "size" not in observation:
                # It was trained on mixed sizes, and these images happen to have one.
                size = self.catalog.sizes[0]
                observation["size"] = np.broadcast_to(size, observation["location"].shape)
        normalizer = getattr(policy, "get_vec_normalize_env", lambda: None)()  # as SB3's have
        return normalizer.normalize_obs(observation) if normalizer else observation

    def _catalog(self) -> Catalog:
        return task_of(self.env).catalog

    def _reset(self, seed: int | None, options: dict[str, Any]) -> Any:
        return self.env.reset(seed=seed, options=options | {"hold": True})[0]

    def _step(self, action: Any) -> tuple[Any, bool]:
        return self.env.step(action)[0], task_of(self.env).episode.over

    def _record(self) -> Record:
        return task_of(self.env).record()


class CopiesPlayer(Player):
    """For Gymnasium's vector environments of single ones, which may be in other processes."""

    def _catalog(self) -> Catalog:
        return self.env.unwrapped.call("catalog")[0]

    def _reset(self, seed: int | None, options: dict[str, Any]) -> Any:
        for slot, mask in enumerate(np.eye(self.slots, dtype=bool)):
            own = {k: v[slot] if isinstance(v, np.ndarray) else v for k, v in options.items()}
            if slot:  # the first reset is of all, since a mask needs something to keep
                own["reset_mask"] = mask
            observation, _ = self.env.reset(seed=seed, options=own)
        self._ended = np.zeros(self.slots, bool)
        return observation

    def _step(self, action: Any) -> tuple[Any, bool]:
        observation, _, ends, *_ = self.env.step(action)
        self._ended |= ends
        if self.env.metadata["autoreset_mode"].value == "Disabled" and ends.any():
            observation, _ = self.env.reset(options={"reset_mask": ends})
        return observation, bool(self._ended.all())

    def _record(self) -> Record:
        return joined(self.env.unwrapped.call("record"))


def player_for(env: Any) -> Player:
    copies = getattr(env, "unwrapped", None)
    return (CopiesPlayer if isinstance(copies, SyncVectorEnv | AsyncVectorEnv) else Player)(env)


def joined(records: Any, most: int | None = None) -> Record:
    columns: Any = zip(*records, strict=True)
    return Record._make(None if x[0] is None else np.concatenate(x)[:most] for x in columns)
