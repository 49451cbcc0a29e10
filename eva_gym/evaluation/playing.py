"""Play one batch of evaluation episodes. They are planned and recorded inside any wrappers."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv

from eva_gym.basics.arrays import each, repeating_last, to_numpy
from eva_gym.envs.catalog import Catalog
from eva_gym.envs.core import core_of
from eva_gym.envs.episode import Record
from eva_gym.envs.vector import GlimpseVectorEnv

# A function that takes a policy's actions and state. It returns the next observation, or None once
# all episodes have ended, and a mask (slots,) of the episodes that continue.
Look = Callable[[Any, Any], tuple[Any, np.ndarray]]


def play_by_predict(
    policy: Any, observation: Any, look: Look, deterministic: bool, slots: int
) -> None:
    """Play a batch of episodes through Stable-Baselines3's `predict`."""
    state, starts = None, np.ones(slots, bool)
    while observation is not None:
        action, state = policy.predict(observation, state, starts, deterministic)
        observation, starts = look(action, state)[0], np.zeros_like(starts)


class Player:
    """Plays a policy in an eva-gym environment, single or vector."""

    def __init__(self, env: Any) -> None:
        self.env, self.slots = env, getattr(env, "num_envs", 1)
        self.catalog = self._catalog()
        self.is_bare = type(env) is GlimpseVectorEnv

    @contextmanager
    def shrunk(self, slots: int) -> Iterator[None]:
        """Inside this context, the environment plays a batch of only that many episodes."""
        if slots == (usual := self.slots):
            yield
            return
        self.slots = self.env.num_envs = slots
        try:
            yield
        finally:
            self.slots = self.env.num_envs = usual

    def play(
        self, policy: Any, options: dict[str, Any], seed: int | None, greedy: bool, traces: bool
    ) -> tuple[Record, np.ndarray, dict[str, np.ndarray]]:
        """Play a batch, and return its record, rewards (slots, T) and traces (slots, T, ...)."""
        observation, glimpses = self._reset(seed, options), self.catalog.config.glimpses
        rewards, traced = list[np.ndarray](), defaultdict(list)
        lengths, ended = np.zeros(self.slots, int), np.zeros(self.slots, bool)

        def look(action: Any, state: Any) -> tuple[Any, np.ndarray]:
            for name, value in policy.trace(state).items() if traces else ():
                traced[name].append(_for_all_slots(to_numpy(value), ~ended))
            observation, paid, ends = self._step(action)
            rewards.append(np.where(ended, 0, paid))
            lengths[~ended] += 1
            ended[ends] = True
            is_over = ended.all() or len(rewards) == glimpses
            return None if is_over else self._shown(policy, observation), ~ended

        # Check the type, since a policy that wraps another may forward attributes to it.
        if hasattr(type(policy), "play_episode"):
            policy.play_episode(self._shown(policy, observation), look, greedy)
        else:
            play_by_predict(policy, self._shown(policy, observation), look, greedy, self.slots)
        record = self._record()
        if not ended.all():
            raise ValueError("A wrapper kept the episode from ending. Evaluate without it.")
        lengths = np.minimum(lengths, record.lengths)
        scores, right = (
            repeating_last(x, lengths, glimpses) for x in (record.scores, record.right)
        )
        stacked = {name: np.stack(rows, axis=1) for name, rows in traced.items()}
        kept = {name: repeating_last(rows, lengths, glimpses) for name, rows in stacked.items()}
        paid = np.zeros((self.slots, glimpses), np.float32)
        paid[:, : len(rewards)] = np.stack(rewards, axis=1)
        return record._replace(scores=scores, right=right, lengths=lengths), paid, kept

    def _shown(self, policy: Any, observation: Any) -> Any:
        if isinstance(observation, dict):
            observation = each(to_numpy, observation)
            if not self.is_bare:  # A wrapper may write each observation into the same arrays.
                observation = each(np.array, observation)
            if getattr(policy, "image_size", ()) is None and "size" not in observation:
                # It was trained on mixed sizes, and these images happen to have one.
                size = self.catalog.sizes[0]
                observation["size"] = np.full(observation["location"].shape, size)
        normalizer = getattr(policy, "get_vec_normalize_env", lambda: None)()  # as SB3's have
        return normalizer.normalize_obs(observation) if normalizer else observation

    def _catalog(self) -> Catalog:
        return core_of(self.env).catalog

    def _reset(self, seed: int | None, options: dict[str, Any]) -> Any:
        return self.env.reset(seed=seed, options=options | {"hold": True})[0]

    def _step(self, action: Any) -> tuple[Any, np.ndarray, np.ndarray]:
        """Return the observation, the rewards, and the slots that end now, for any reason."""
        observation, rewards, ends = _outcome(self.env.step(action))
        return observation, rewards, ends | to_numpy(core_of(self.env).episode.ended)

    def _record(self) -> Record:
        return core_of(self.env).record()


class CopiesPlayer(Player):
    """Plays a policy in Gymnasium's `SyncVectorEnv` or `AsyncVectorEnv`."""

    def _catalog(self) -> Catalog:
        return self.env.unwrapped.call("catalog")[0]

    def _reset(self, seed: int | None, options: dict[str, Any]) -> Any:
        for slot, mask in enumerate(np.eye(self.slots, dtype=bool)):
            own = {k: v[slot] if isinstance(v, np.ndarray) else v for k, v in options.items()}
            if slot:  # The first reset has no mask, since every environment must start.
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


def _for_all_slots(values: np.ndarray, running: np.ndarray) -> np.ndarray:
    """Return a copy with a row for each slot. A policy may have left out those that have ended."""
    if len(values) == len(running):
        return values.copy()
    every = np.zeros((len(running), *values.shape[1:]), values.dtype)
    every[running] = values
    return every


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
