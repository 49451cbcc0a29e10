"""The vector environment: one batch, with no loop over environments."""

from functools import cached_property
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from eva_gym.basics.arrays import Array, from_host, namespace, to_numpy, unbatched
from eva_gym.basics.checks import one_of, whole_number
from eva_gym.envs.core import EnvCore
from eva_gym.envs.rendering import METADATA, Display
from eva_gym.envs.sampler import Sampler
from eva_gym.envs.task import Task

Observations = dict[str, Array]
Info = dict[str, Any]


class GlimpseVectorEnv(VectorEnv):
    """A batch of `num_envs` glimpse environments that share one pass over the images.

    It takes the keywords of `GlimpseEnv`, and these:

    - `autoreset_mode`: a Gymnasium `AutoresetMode`, next-step by default
    - `device`: a torch device, which makes observations, actions and rewards tensors on it
    - `shard`: `(rank, count)`. Environments with one seed and different ranks split each pass
    """

    def __init__(
        self,
        loader: str,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        device: Any = None,
        shard: tuple[int, int] = (0, 1),
        render_mode: str | None = None,
        **keywords: Any,
    ) -> None:
        self._display = Display(render_mode)
        self.render_mode = render_mode
        self.num_envs = whole_number("num_envs", num_envs)
        if not isinstance(autoreset_mode, AutoresetMode):
            one_of("autoreset_mode", autoreset_mode, [mode.value for mode in AutoresetMode])
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = {**METADATA, "autoreset_mode": self.autoreset_mode}
        self.core = EnvCore(loader, device, shard, keywords)

    # The spaces are lazy, since they are slow to build and `evaluate` needs none of them.
    @cached_property
    def single_observation_space(self) -> Any:  # type: ignore[override]
        return self.core.observation_space

    @cached_property
    def single_action_space(self) -> Any:  # type: ignore[override]
        return self.core.layout.space()

    @cached_property
    def observation_space(self) -> Any:  # type: ignore[override]
        return batch_space(self.single_observation_space, self.num_envs)

    @cached_property
    def action_space(self) -> Any:  # type: ignore[override]
        return batch_space(self.single_action_space, self.num_envs)

    @property
    def task(self) -> Task:
        """The task, whose `source` holds the images."""
        return self.core.task

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, Info]:
        if isinstance(seed, list | tuple):
            raise ValueError("The environments share one pass, so reset takes a single seed.")
        options = dict(options or {})
        mask = self._checked_mask(options.pop("reset_mask")) if "reset_mask" in options else None
        super().reset(seed=seed)
        self._begin(mask, options, new_pass=seed is not None)
        return self._observe(mask)

    def step(self, actions: Array) -> tuple[Observations, Array, Array, Array, Info]:
        episode = self.core.episode
        mode = AutoresetMode.DISABLED if episode.rules.hold else self.autoreset_mode
        waiting = episode.ended if mode is AutoresetMode.NEXT_STEP and episode.finished else None
        if waiting is None or not episode.over:
            actions = self.core.checked_actions(actions, (self.num_envs,))
        rewards, ends = episode.step(actions, may_idle=waiting is not None)
        if waiting is not None:
            self._begin(waiting, {})
        observations, info = self._observe()
        if mode is AutoresetMode.SAME_STEP and episode.finished:
            last = np.where(ends, unbatched(observations, self.num_envs), None)  # type: ignore[call-overload]
            final = {"final_obs": last, "final_info": self._info(ends)}
            final |= {f"_{key}": self._flags(ends) for key in final}
            self._begin(ends, {})
            observations, info = self._observe()
            info |= final
        outcome = rewards, self._flags(ends), self._flags(np.zeros(self.num_envs, bool))
        if self.core.device is not None:
            from eva_gym.envs.tensors import Outcome

            outcome = tuple(each.as_subclass(Outcome) for each in outcome)
        return observations, *outcome, info

    def peek(self, fixations: Array) -> Observations:
        """Return the observations (N, K, ...) at fixations (N, K, 2), without taking a step.

        This is allowed only in training.
        """
        return self.core.episode.peek(fixations)

    def state_dict(self) -> dict[str, Any]:
        """Return the position in the pass over the images, as data that JSON can hold."""
        sampler = self.core.sampler
        return {
            "version": 1,
            "generator": self.np_random.bit_generator.state,
            "passes": sampler and {"seed": sampler.seed, "drawn": sampler.drawn},
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Go back to a saved position: `reset()` then gives the batch that came next."""
        one_of("version of a saved position", state.get("version"), [1])
        self.np_random.bit_generator.state = state["generator"]
        self.core.sampler = state["passes"] and Sampler(len(self.core.source), **state["passes"])

    def render(self) -> Any:
        return self._display.render(self.core.episode, self.core.retina)

    def close_extras(self, **kwargs: Any) -> None:
        self._display.close()

    def _checked_mask(self, given: Any) -> np.ndarray:
        mask = to_numpy(given)
        if mask.shape != (self.num_envs,) or mask.dtype != bool or not mask.any():
            raise ValueError(
                f"options['reset_mask'] must be {self.num_envs} booleans, of which at least one "
                f"is True, not {given!r}."
            )
        return mask

    def _begin(self, mask: np.ndarray | None, options: Info, new_pass: bool = False) -> None:
        slots = None if mask is None or mask.all() else np.flatnonzero(mask)
        self.core.begin(self.num_envs, self.np_random, options, new_pass, slots)

    def _observe(self, mask: np.ndarray | None = None) -> tuple[Observations, Info]:
        if self.render_mode == "human":
            self.render()
        return self.core.episode.observe(), self._info(mask)

    def _info(self, mask: np.ndarray | None) -> Info:
        """Return `info` in Gymnasium's layout, with a mask `_key` beside each entry."""
        info: Info = {}
        for key, (values, slots) in self.core.episode.info().items():
            slots = slots if mask is None else slots & mask
            if mask is not None:
                values[from_host(~slots, values)] = 0
            if slots.any():
                info |= {key: values, f"_{key}": from_host(slots.copy(), values)}
        return info

    def _flags(self, values: Array) -> Array:
        return from_host(namespace(values).asarray(values, copy=True), self.core.episode.labels)
