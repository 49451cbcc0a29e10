"""What the single and the vector environment share: images, settings, spaces and the episode."""

import inspect
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium.envs.registration import load_env_creator
from gymnasium.error import ResetNeeded

from eva_gym.basics.arrays import Array, to_device, to_numpy
from eva_gym.basics.checks import one_of, whole_number
from eva_gym.envs.actions import ActionLayout
from eva_gym.envs.batches import batches_of
from eva_gym.envs.config import OPTIONS, EnvConfig
from eva_gym.envs.episode import Episode
from eva_gym.envs.observations import observation_space
from eva_gym.envs.sampler import Sampler
from eva_gym.sources.source import ImageSource
from eva_gym.sources.windowed import WindowSource

HELD_OUT = ("val", "test")
EPISODE_OPTIONS = ("glimpses", "reveal_label")  # those that `reset` can change for one episode


class Task:
    """One image source under one `EnvConfig`. Its other keywords go to the source's loader."""

    def __init__(
        self, loader: str, device: Any, shard: tuple[int, int], keywords: dict[str, Any]
    ) -> None:
        load: Any = load_env_creator(loader)
        accepted = inspect.signature(load).parameters
        for name in keywords:
            one_of("keyword", name, [*accepted, *OPTIONS])
        self.loader, self.device = loader, device
        self.source_keywords = {k: v for k, v in keywords.items() if k not in OPTIONS}
        self.split = (
            keywords.get("split", accepted["split"].default) if "split" in accepted else None
        )
        config = EnvConfig(**{k: v for k, v in keywords.items() if k in OPTIONS})
        self._check_label_may_show(config)
        self._shards = whole_number("the number of shards", shard[1])
        self._shard = whole_number("the shard's rank", shard[0], 0, self._shards - 1)

        self.source: ImageSource = load(**self.source_keywords)
        self.retina, self.batches = config.retina, batches_of(self.source, config.retina, device)
        self.labels, self.sizes = self.batches.labels, self.batches.sizes
        self.channels, self.image_size = self.batches.channels, self.batches.image_size
        if self.image_size:
            self.retina.check_fits(self.image_size)
        if config.overview == "full":
            config = replace(config, overview=self._full_overview())
        self.config, self.layout = config, ActionLayout(len(self.source.classes))
        self.observation_space: Any = observation_space(self.channels, config, not self.image_size)
        self.sampler: Sampler | None = None
        self._episode: Episode | None = None

    @property
    def episode(self) -> Episode:
        if self._episode is None:
            raise ResetNeeded("There is no episode yet. Call reset() first.")
        return self._episode

    def image(self, index: int) -> np.ndarray:
        """uint8 (H, W, C)."""
        return self.source[np.array([index])][0]

    def first_fixations(self, rng: np.random.Generator, indices: np.ndarray) -> np.ndarray:
        if self.config.start == "center":
            return np.zeros((len(indices), 2), np.float32)
        uniform = rng.uniform(-1, 1, (len(indices), 2))
        reach = 1 - self.config.fovea / self.sizes[indices, ::-1]
        return (uniform * reach.clip(0)).astype(np.float32)

    def begin(
        self, count: int, rng: np.random.Generator, options: dict[str, Any] | None, new_pass: bool
    ) -> None:
        """Start an episode on the next `count` images of the pass, or those `options` picks."""
        options = options or {}
        for name in options:
            one_of("reset option", name, ("index", "fixation", "hold", *EPISODE_OPTIONS))
        indices, start = self._picked(options, count)
        config = self.config
        if changes := {k: options[k] for k in EPISODE_OPTIONS if options.get(k) is not None}:
            config = replace(config, **changes)
            self._check_label_may_show(config)
        if new_pass or self.sampler is None:
            self.sampler = Sampler(len(self.source), seed=int(rng.integers(2**63)))
        # Every shard draws for all and keeps its part, so that their generators stay alike.
        total, mine = count * self._shards, slice(self._shard, None, self._shards)
        every = self.sampler.draw(total) if indices is None else indices.repeat(self._shards)
        if start is None:
            start = self.first_fixations(rng, every)[mine]
        drawn = self.batches.draw_changes(rng, total)[mine] if config.augment else None
        self._episode = Episode(
            self.batches.fetch(every[mine], drawn),
            to_device(start, self.device),
            config,
            self.layout,
            hold=bool(options.get("hold")),
            shows_size=not self.image_size,
        )

    def checked_actions(self, actions: Any, batch: tuple[int, ...]) -> Array:
        """A copy of the actions as (N, width), given that they should have `batch` rows."""
        width = self.layout.width
        if self.device is not None and hasattr(actions, "detach"):
            actions = actions.detach().to(self.device, copy=True)
        else:
            actions = to_numpy(actions)
            if actions.dtype.kind not in "fiub":
                raise ValueError(f"An action is an array of {width} numbers, not {actions!r}.")
            actions = to_device(actions.astype(np.result_type(actions, np.float32)), self.device)
        if actions.shape != (*batch, width):
            raise ValueError(
                f"The action has shape {tuple(actions.shape)} and must have {(*batch, width)}: "
                f"{self.layout}."
            )
        return actions.reshape(-1, width)

    def _full_overview(self) -> int | tuple[int, int]:
        if self.image_size is None:
            raise ValueError(
                "These images differ in size, so the overview cannot be full. Give its height and "
                "width: overview=(200, 300), or --overview 200 300."
            )
        keeps_shape = isinstance(self.source, WindowSource) and len(set(self.image_size)) > 1
        return self.image_size if keeps_shape else max(self.image_size)

    def _check_label_may_show(self, config: EnvConfig) -> None:
        if config.reveal_label and self.split in HELD_OUT:
            raise ValueError(
                "reveal_label=True is for training, and is refused on the val and test splits. "
                "The label is in the info of each episode's last step."
            )

    def _picked(
        self, options: dict[str, Any], count: int
    ) -> tuple[np.ndarray | None, np.ndarray | None]:
        indices = start = None
        if options.get("index") is not None:
            indices = to_numpy(options["index"])
            if indices.shape not in ((), (count,)) or not self.has_images(indices):
                raise ValueError(
                    f"options['index'] must be a whole number from 0 to {len(self.source) - 1}, "
                    f"or one for each environment, not {options['index']!r}."
                )
            indices = np.broadcast_to(indices, (count,)).astype(np.int64)
        if options.get("fixation") is not None:
            start = to_numpy(options["fixation"]).astype(np.float32)
            if start.shape not in ((2,), (count, 2)) or not np.isfinite(start).all():
                raise ValueError(
                    "options['fixation'] must be a finite (x, y), or one for each environment, "
                    f"not {options['fixation']!r}."
                )
            start = np.broadcast_to(start, (count, 2)).clip(-1, 1)
        return indices, start

    def has_images(self, indices: np.ndarray) -> bool:
        whole = indices.dtype.kind in "iu"
        return whole and bool(((indices >= 0) & (indices < len(self.source))).all())


def task_of(env: Any) -> Task:
    task = getattr(getattr(env, "unwrapped", None), "task", None)
    if not isinstance(task, Task):
        raise ValueError(
            f"{env} is not an eva-gym environment. Pass an id, or the result of gym.make or of "
            "gym.make_vec in its default vectorization mode."
        )
    return task
