"""The single environment: a batch of one."""

from typing import Any

import gymnasium as gym
import numpy as np

from eva_gym.envs.catalog import Catalog
from eva_gym.envs.core import EnvCore
from eva_gym.envs.episode import Record
from eva_gym.envs.rendering import METADATA, Display
from eva_gym.envs.task import Task

Observation = dict[str, np.ndarray]


class GlimpseEnv(gym.Env[Observation, np.ndarray]):
    """Classify an image from a few glimpses of your own choosing.

    **Observation**: a `Dict` of float32. Pixels are area-averaged, in [0, 1], and zero outside
    the image.

    - `fovea` (C, f, f)
    - `periphery` (C·(scales - 1), f, f), absent when `scales=1`
    - `location` (2,): the fixation (x, y) in [-1, 1]², (-1, -1) being the top left corner
    - `time` (1,): t / glimpses for glimpse t = 1, 2, ...
    - `overview` (C, height, width), only when asked for
    - `canvas` (C + 1, side, side), only when asked for: what has been seen, and where
    - `size` (2,): the image's height and width in pixels, only where images differ in size

    **Action**: `Box(-1, 1, (2 + classes,))`: the next fixation, which is clipped to the image, and
    a score for each class, which is not. `moves` can make the move relative, and `stop` adds an
    entry that answers at once.

    **Episode**: `reset` gives glimpse 1 and each of the next `glimpses - 1` steps one more. Step
    number `glimpses` takes the highest score as the answer (the lowest class in a tie), pays 1 if
    it is right, repeats the observation, terminates and puts `label` in `info`. Other rewards
    are 0, unless `reward` or `glimpse_cost` says otherwise. `info` always has `index`, the image's
    number in its split.

    Images are drawn without replacement: `reset(seed=...)` starts a new pass, `reset()`
    continues it, and `reset(options={"index": i, "fixation": (x, y)})` picks image and start.
    The options `glimpses` and `reveal_label` replace those keywords for one episode, and with
    `hold` further steps after its end change nothing and pay nothing.

    **Keywords**: those of the images (`split` and `data_dir`, or `images` and `labels`), the
    fields of `EnvConfig`, a `task` to take the place of classifying, and `render_mode`,
    which is `"rgb_array"` or `"human"`.
    """

    metadata = METADATA

    def __init__(self, loader: str, render_mode: str | None = None, **keywords: Any) -> None:
        self._display = Display(render_mode)
        self.render_mode = render_mode
        self.core = EnvCore(loader, None, (0, 1), keywords)
        self.observation_space = self.core.observation_space
        self.action_space = self.core.layout.space()

    @property
    def task(self) -> Task:
        """The task, whose `source` holds the images."""
        return self.core.task

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self.core.begin(1, self.np_random, options or {}, new_pass=seed is not None)
        return self._observe()

    def step(self, action: np.ndarray) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        rewards, ends = self.core.episode.step(self.core.checked_actions(action, ()))
        observation, info = self._observe()
        return observation, float(rewards[0]), bool(ends[0]), False, info

    def catalog(self) -> Catalog:
        """Return the catalog. `evaluate` calls this through Gymnasium's vector environments."""
        return self.core.catalog

    def record(self) -> Record:
        return self.core.record()

    def render(self) -> Any:
        frames = self._display.render(self.core.episode, self.core.retina)
        return frames and frames[0]

    def close(self) -> None:
        self._display.close()

    def _observe(self) -> tuple[Observation, dict[str, Any]]:
        episode = self.core.episode
        if self.render_mode == "human":
            self.render()
        entries = episode.info().items()
        info = {key: x[0] if x.ndim > 1 else int(x[0]) for key, (x, shown) in entries if shown[0]}
        return {key: batch[0] for key, batch in episode.observe().items()}, info
