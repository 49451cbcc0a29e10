"""What the single and the vector environment share: images, settings, spaces and the episode."""

import inspect
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import load_env_creator
from gymnasium.error import ResetNeeded

from eva_gym import augmentation
from eva_gym.arrays import Array, to_device, to_numpy
from eva_gym.checks import one_of, whole_number
from eva_gym.episode import Episode
from eva_gym.passes import Passes
from eva_gym.retina import Retina
from eva_gym.sources.source import ArraySource, ImageSource, checked_labels
from eva_gym.spaces import action_space, observation_space

MAX_GLIMPSES = 10_000
MAX_OVERVIEW = 4096


class Task:
    """One image source under one set of keywords, which `GlimpseEnv` describes."""

    def __init__(
        self,
        loader: str,
        device: Any,
        shard: tuple[int, int],
        /,
        *,
        glimpses: int = 12,
        fovea: int = 8,
        scales: int = 2,
        start: str = "random",
        augment: bool = False,
        overview: int | str | None = None,
        reveal_label: bool = False,
        **source_keywords: Any,
    ) -> None:
        self.glimpses = whole_number("glimpses", glimpses, most=MAX_GLIMPSES)
        self.retina = Retina(fovea, scales)
        one_of("start", start, ("random", "center"))
        if reveal_label and source_keywords.get("split") in ("val", "test"):
            raise ValueError(
                "reveal_label=True is for training, and is refused on the val and test splits. "
                "The label is in the info of each episode's last step."
            )
        self.start, self.reveal_label = start, reveal_label
        self.device = device
        self._shards = whole_number("the number of shards", shard[1])
        self._shard = whole_number("the shard's rank", shard[0], 0, self._shards - 1)

        self.source = _load(loader, source_keywords)
        self.labels = checked_labels(self.source.labels, len(self.source), self.source.classes)
        _, height, width, self.channels = self.source[np.array([0])].shape
        self.image_size = (height, width)
        self.retina.check_fits(self.image_size)
        side = max(self.image_size) if overview == "full" else overview
        self.overview = None if side is None else whole_number("overview", side, most=MAX_OVERVIEW)
        usual = augmentation.Augmentation(flip=True, shift=min(self.image_size) // 16)
        suited = getattr(self.source, "augmentation", None) or usual
        self._augmentation = suited if augment else None
        self._resident = None  # all the images on the device, if they are in memory anyway
        if device is not None and isinstance(self.source, ArraySource) and self.source.in_memory:
            self._resident = to_device(self.source.images, device)
        self.passes: Passes | None = None
        self._episode: Episode | None = None

    @property
    def episode(self) -> Episode:
        if self._episode is None:
            raise ResetNeeded("There is no episode yet. Call reset() first.")
        return self._episode

    @property
    def sensing(self) -> dict[str, Any]:
        """The keywords that decide what an agent gets to see."""
        return {
            "glimpses": self.glimpses,
            "fovea": int(self.retina.fovea),
            "scales": int(self.retina.scales),
            "start": self.start,
            "overview": self.overview,
        }

    def observation_space(self) -> spaces.Space:
        return observation_space(self.channels, self.retina, self.overview)

    def action_space(self) -> spaces.Box:
        return action_space(len(self.source.classes))

    def first_fixations(self, rng: np.random.Generator, count: int) -> np.ndarray:
        if self.start == "center":
            return np.zeros((count, 2), np.float32)
        uniform = rng.uniform(-1, 1, (count, 2))
        return (uniform * self.retina.reach(self.image_size)).astype(np.float32)

    def begin(
        self, count: int, rng: np.random.Generator, options: dict[str, Any] | None, new_pass: bool
    ) -> None:
        """Start an episode on the next `count` images of the pass, or those `options` picks."""
        indices, start = self._read_options(options or {}, count)
        if new_pass or self.passes is None:
            self.passes = Passes(len(self.source), seed=int(rng.integers(2**63)))
        # Every shard draws for all and keeps its part, so that their generators stay alike.
        total, mine = count * self._shards, slice(self._shard, None, self._shards)
        if indices is None:
            indices = self.passes.draw(total)[mine]
        if start is None:
            start = self.first_fixations(rng, total)[mine]
        images = self._fetch(indices)
        if self._augmentation:
            images = augmentation.apply(images, self._augmentation.draw(rng, total)[mine])
        self._episode = Episode(
            images,
            to_device(self.labels[indices], self.device),
            to_device(start, self.device),
            retina=self.retina,
            glimpses=self.glimpses,
            overview=self.overview,
        )

    def checked_actions(self, actions: Any, batch: tuple[int, ...]) -> Array:
        """A copy of the actions as (N, 2 + classes), given that they should have `batch` rows."""
        width = 2 + len(self.source.classes)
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
                f"the next fixation (x, y), then a score for each of the {width - 2} classes."
            )
        return actions.reshape(-1, width)

    def _fetch(self, indices: np.ndarray) -> Array:
        if self._resident is not None:
            return self._resident[to_device(indices, self.device)]
        images = np.asarray(self.source[indices])
        expected = (len(indices), *self.image_size, self.channels)
        if images.shape != expected or images.dtype != np.uint8:
            raise ValueError(
                f"The image source returned {images.dtype} {images.shape}. "
                f"It must return uint8 {expected} for {len(indices)} indices."
            )
        return to_device(images, self.device)

    def _read_options(
        self, options: dict[str, Any], count: int
    ) -> tuple[np.ndarray | None, np.ndarray | None]:
        for name in options:
            one_of("reset option", name, ("index", "fixation"))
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


def _load(loader: str, keywords: dict[str, Any]) -> ImageSource:
    load: Any = load_env_creator(loader)
    parameters = inspect.signature(Task).parameters.values()
    shared = [each.name for each in parameters if each.kind is each.KEYWORD_ONLY]
    for name in keywords:
        one_of("keyword", name, [*inspect.signature(load).parameters, *shared])
    return load(**keywords)
