"""The vector environment: one batch, with no loop over environments."""

from typing import Any

from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from eva_gym.basics.arrays import Array, namespace, unbatched
from eva_gym.basics.checks import one_of, whole_number
from eva_gym.envs.rendering import METADATA, Display
from eva_gym.envs.sampler import Sampler
from eva_gym.envs.task import Task

Observations = dict[str, Array]
Info = dict[str, Any]


class GlimpseVectorEnv(VectorEnv):
    """`num_envs` of `GlimpseEnv` that share one pass over the images and move in lockstep.

    It takes the same keywords, and:

    - `autoreset_mode`: a Gymnasium `AutoresetMode`, next-step by default
    - `device`: a torch device, on which observations, actions and rewards then are tensors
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
        self.task = Task(loader, device, shard, keywords)
        self.single_observation_space = self.task.observation_space
        self.single_action_space = self.task.layout.space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, Info]:
        if isinstance(seed, list | tuple):
            raise ValueError("The environments share one pass, so reset takes a single seed.")
        super().reset(seed=seed)
        self.task.begin(self.num_envs, self.np_random, options, seed is not None)
        return self._observe()

    def step(self, actions: Array) -> tuple[Observations, Array, Array, Array, Info]:
        episode = self.task.episode
        mode = AutoresetMode.DISABLED if episode.hold else self.autoreset_mode
        if episode.over and mode is AutoresetMode.NEXT_STEP:
            observations, info = self.reset()
            xp = namespace(episode.labels)
            rewards = xp.zeros_like(episode.labels, dtype=xp.float32)
            return observations, rewards, self._flags(False), self._flags(False), info

        rewards, ended = episode.step(self.task.checked_actions(actions, (self.num_envs,)))
        observations, info = self._observe()
        if ended and mode is AutoresetMode.SAME_STEP:
            last = unbatched(observations, self.num_envs)
            final = self._masked(final_obs=last, final_info=info)
            observations, info = self.reset()
            info |= final
        return observations, rewards, self._flags(ended), self._flags(False), info

    def peek(self, fixations: Array) -> Observations:
        """The observations (N, K, ...) at fixations (N, K, 2), without a step. Only in training."""
        return self.task.episode.peek(fixations)

    def state_dict(self) -> dict[str, Any]:
        """The position in the pass, as plain data that JSON can hold."""
        sampler = self.task.sampler
        return {
            "version": 1,
            "generator": self.np_random.bit_generator.state,
            "passes": sampler and {"seed": sampler.seed, "drawn": sampler.drawn},
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Go back to a saved position: `reset()` then gives the batch that came next."""
        one_of("version of a saved position", state.get("version"), [1])
        self.np_random.bit_generator.state = state["generator"]
        self.task.sampler = state["passes"] and Sampler(len(self.task.source), **state["passes"])

    def render(self) -> Any:
        return self._display.render(self.task.episode, self.task.retina)

    def close_extras(self, **kwargs: Any) -> None:
        self._display.close()

    def _observe(self) -> tuple[Observations, Info]:
        episode = self.task.episode
        if self.render_mode == "human":
            self.render()
        return episode.observe(), self._masked(**episode.info())

    def _flags(self, value: bool) -> Array:
        labels = self.task.episode.labels
        return namespace(labels).full_like(labels, value, dtype=bool)

    def _masked(self, **entries: Any) -> Info:
        """Gymnasium's layout of a vector info: beside each entry, which environments have it."""
        return entries | {f"_{key}": self._flags(True) for key in entries}
