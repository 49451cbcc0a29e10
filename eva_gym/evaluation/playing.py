"""One batch of evaluation episodes. They are planned and recorded beneath any wrappers."""

from collections import defaultdict
from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv

from eva_gym.basics.arrays import each, repeating_last, to_numpy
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
    ) -> tuple[Record, np.ndarray, dict[str, np.ndarray]]:
        """The record, the rewards (slots, T), and the policy's traces, each (slots, T, ...)."""
        observation, glimpses = self._reset(seed, options), self.catalog.config.glimpses
        state, traced = None, defaultdict(list)
        rewards, ended = np.zeros((self.slots, glimpses), np.float32), np.zeros(self.slots, bool)
        lengths = np.zeros(self.slots, int)
        for glimpse in range(glimpses):
            starts = np.full(self.slots, glimpse == 0)
            action, state = policy.predict(self._shown(policy, observation), state, starts, greedy)
            for name, value in policy.trace(state).items() if traces else ():
                traced[name].append(np.array(to_numpy(value)))
            observation, paid, ends = self._step(action)
            rewards[:, glimpse] = np.where(ended, 0, paid)
            lengths, ended = lengths + ~ended, ended | ends
            if ended.all():
                break
        record = self._record()
        if not ended.all():
            raise ValueError("A wrapper kept the episode from ending. Evaluate without it.")
        lengths = np.minimum(lengths, record.lengths)
        scores = repeating_last(record.scores, lengths, glimpses)
        stacked = {name: np.stack(rows, axis=1) for name, rows in traced.items()}
        kept = {name: repeating_last(rows, lengths, glimpses) for name, rows in stacked.items()}
        return record._replace(scores=scores, lengths=lengths), rewards, kept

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

    def _step(self, action: Any) -> tuple[Any, np.ndarray, np.ndarray]:
        """Return the observation, the rewards, and the slots that end now, for any reason."""
        observation, rewards, ends = _outcome(self.env.step(action))
        return observation, rewards, ends | task_of(self.env).episode.ended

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
        return observation

    def _step(self, action: Any) -> tuple[Any, np.ndarray, np.ndarray]:
        observation, rewards, ends = _outcome(self.env.step(action))
        if self.env.metadata["autoreset_mode"].value == "Disabled" and ends.any():
            observation, _ = self.env.reset(options={"reset_mask": ends})
        return observation, rewards, ends

    def _record(self) -> Record:
        return joined(self.env.unwrapped.call("record"))


def _outcome(step: tuple[Any, ...]) -> tuple[Any, np.ndarray, np.ndarray]:
    observation, rewards, terminated, truncated, _ = step
    rewards, terminated, truncated = (
        np.ravel(to_numpy(x)) for x in (rewards, terminated, truncated)
    )
    return observation, rewards, np.logical_or(terminated, truncated)


def player_for(env: Any) -> Player:
    copies = getattr(env, "unwrapped", None)
    return (CopiesPlayer if isinstance(copies, SyncVectorEnv | AsyncVectorEnv) else Player)(env)


def joined(records: Any, most: int | None = None) -> Record:
    columns: Any = zip(*records, strict=True)
    return Record._make(None if x[0] is None else np.concatenate(x)[:most] for x in columns)
