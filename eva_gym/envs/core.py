"""What the single and the vector environment share: images, task, spaces and the episode."""

import inspect
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium.envs.registration import load_env_creator
from gymnasium.error import ResetNeeded

from eva_gym.basics.arrays import Array, to_device, to_numpy
from eva_gym.basics.checks import one_of, whole_number
from eva_gym.envs.actions import ActionLayout
from eva_gym.envs.batches import batches_of
from eva_gym.envs.catalog import PICKING_OPTIONS, Catalog
from eva_gym.envs.classification import Classification
from eva_gym.envs.config import OPTIONS, EnvConfig
from eva_gym.envs.episode import Episode, Record, Rules
from eva_gym.envs.observations import observation_shapes, observation_space
from eva_gym.envs.properties import Properties
from eva_gym.envs.sampler import Sampler
from eva_gym.envs.search import Search
from eva_gym.envs.task import Task
from eva_gym.sources.content import digests_of, fingerprint_of
from eva_gym.sources.source import ImageSource
from eva_gym.sources.windowed import WindowSource

HELD_OUT = ("val", "test", "all", "unseen")
EPISODE_OPTIONS = ("glimpses", "reveal_label")  # those that `reset` can change for one episode
RULE_OPTIONS = ("hold", "ignore_stop")


class UnknownKeyword(TypeError, ValueError):
    """An unknown keyword. It has Python's wording, which libraries such as TorchRL look for."""


class EnvCore:
    """One image source and one task under one `EnvConfig`. Other keywords go to the loader."""

    def __init__(
        self, loader: str, device: Any, shard: tuple[int, int], keywords: dict[str, Any]
    ) -> None:
        keywords = dict(keywords)
        task = _task_class(keywords.pop("task", None))
        self._declared = keywords.pop("properties", None) or {}
        load: Any = load_env_creator(loader)
        accepted = inspect.signature(load).parameters
        if "trained_on" not in accepted:  # a run may not know which loader its id is built on
            keywords = {name: value for name, value in keywords.items() if name != "trained_on"}
        for name in keywords:
            if name not in (known := [*accepted, *OPTIONS, "task"]):
                raise UnknownKeyword(
                    f"The environment got an unexpected keyword argument {name!r}. Unknown keyword "
                    f"{name!r}: use one of {', '.join(map(repr, known))}."
                )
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
        if self.split == "unseen":  # The source has resolved it to test or all.
            self.split = self.source.split
        self.retina, self.batches = config.retina, batches_of(self.source, config, device)
        self.labels, self.sizes = self.batches.labels, self.batches.sizes
        self.channels, self.image_size = self.batches.channels, self.batches.image_size
        if self.image_size:
            self.retina.check_fits(self.image_size)
        if config.overview == "full":
            config = replace(config, overview=self._full_overview())
        self.config, self.task = config, task(self.source, config)
        one_of(f"The reward of {task.__name__}", config.reward, self.task.rewards)
        classes = tuple(self.task.classes)
        self.layout = ActionLayout(len(classes), config.stop)
        is_search, starts = isinstance(self.task, Search), getattr(self.source, "starts", None)
        self.catalog = Catalog(config, classes, self.sizes, self.image_size, is_search, starts)
        self._rules = Rules(
            self.task, config, self.layout, config.moves_in(self.image_size), not self.image_size
        )
        cues = self.task.cues(np.zeros(1, int))
        self.cue_shapes = {key: np.shape(cue)[1:] for key, cue in cues.items()}
        self._shapes = self._observation_shapes()
        self.reported_indices = np.arange(len(self.source))  # each image's `index` in `info`
        self.sampler: Sampler | None = None
        self._episode: Episode | None = None
        self._planned: Episode | None = None

    @property
    def episode(self) -> Episode:
        if self._episode is None:
            raise ResetNeeded("There is no episode yet. Call reset() first.")
        return self._episode

    @property
    def properties(self) -> Properties:
        measured = {
            "side": int(self.sizes.max()),
            "colour": self.channels > 1,
            "images": len(self.source),
            "boxes": getattr(self.source, "objects", None) is not None,
            "search": self.catalog.is_search,
            "relative_moves": self.config.moves == "relative",
        }
        return Properties(**measured | self._declared)

    @cached_property
    def observation_space(self) -> Any:
        return observation_space(self._shapes)

    @cached_property
    def digests(self) -> np.ndarray | None:
        return digests_of(self.source)

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint_of(self.source, self.digests)

    def image(self, index: int) -> np.ndarray:
        """Return an image as uint8 (H, W, C), at the contrast at which it is shown."""
        return self.batches.fetch(np.array([index]), None).scene.images(slice(1))[0]

    def record(self) -> Record:
        """Return the record of the last evaluation batch, even if other episodes began since."""
        if self._planned is None:
            raise ValueError("A wrapper dropped the options of reset. Evaluate without it.")
        return self._planned.record()

    def begin(
        self,
        count: int,
        rng: np.random.Generator,
        options: dict[str, Any],
        new_pass: bool,
        slots: np.ndarray | None = None,
    ) -> None:
        """Start episodes on the next images of the pass, or on those that `options` picks.

        With `slots`, only those of the `count` episodes restart, and they keep the current rules.
        """
        for name in options:
            one_of("reset option", name, (*PICKING_OPTIONS, *RULE_OPTIONS, *EPISODE_OPTIONS))
        indices, start, plan = self.catalog.picked(options, count)
        rules = self._rules_for(options, self._rules if slots is None else self.episode.rules)
        if slots is not None:
            if plan is not None or rules != self.episode.rules:
                raise ValueError("With reset_mask, only index and fixation can be chosen.")
            count = len(slots)
            indices, start = (x if x is None else x[slots] for x in (indices, start))
        config = rules.config
        if new_pass or self.sampler is None:
            self.sampler = Sampler(len(self.source), seed=int(rng.integers(2**63)))
        # Every shard draws for all shards and keeps its part, so that the generators stay in sync.
        total, mine = count * self._shards, slice(self._shard, None, self._shards)
        every = self.sampler.draw(total) if indices is None else indices.repeat(self._shards)
        if start is None:
            start = self.catalog.first_fixations(rng, every)[mine]
        drawn = self.batches.draw_changes(rng, total)[mine] if self.batches.changes_images else None
        errors = None
        if config.saccade_noise:
            errors = rng.normal(0, config.saccade_noise, (total, config.glimpses, 2))[mine]
        errors, plan = (
            x if x is None else to_device(x.astype(np.float32), self.device) for x in (errors, plan)
        )
        start = to_device(rules.moves.kept_inside(start), self.device)
        shown = every[mine]
        batch, indices = self.batches.fetch(shown, drawn), self.reported_indices[shown]
        episode = Episode(batch, indices, self._cues(shown), start, rules, errors, plan)
        if slots is None:
            self._episode, self._planned = episode, self._planned if plan is None else episode
        else:
            self.episode.replace(slots, episode)

    def checked_actions(self, actions: Any, batch: tuple[int, ...]) -> Array:
        """Check that the actions have the shape (*batch, width), and return a copy (N, width)."""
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

    def _cues(self, indices: np.ndarray) -> dict[str, Array]:
        cues = self.task.cues(indices).items()
        return {key: to_device(np.array(x, np.float32), self.device) for key, x in cues}

    def _observation_shapes(self) -> dict[str, tuple[int, ...]]:
        entries = observation_shapes(self.channels, self.config, not self.image_size)
        for key in self.cue_shapes:
            if key in entries or key == "label":
                raise ValueError(f"Observations have an entry {key!r} already. Rename the cue.")
        return entries | self.cue_shapes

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

    def _rules_for(self, options: dict[str, Any], rules: Rules) -> Rules:
        if changes := {k: options[k] for k in EPISODE_OPTIONS if options.get(k) is not None}:
            rules = replace(rules, config=replace(rules.config, **changes))
            self._check_label_may_show(rules.config)
        switches: Any = {name: bool(options[name]) for name in RULE_OPTIONS if name in options}
        return replace(rules, **switches) if switches else rules


def _task_class(given: Any) -> type[Task]:
    """Resolve a task class. Registered ids give it as "module:Class", to stay plain data."""
    kind: Any = load_env_creator(given) if isinstance(given, str) and ":" in given else given
    if not (kind is None or (isinstance(kind, type) and issubclass(kind, Task))):
        raise ValueError(
            f'task must be a subclass of eva_gym.Task, or "module:Class", not {given!r}.'
        )
    return kind or Classification


def core_of(env: Any) -> EnvCore:
    core = getattr(getattr(env, "unwrapped", None), "core", None)
    if not isinstance(core, EnvCore):
        raise ValueError(
            f"{env} is not an eva-gym environment. Pass an id, or the result of gym.make or of "
            "gym.make_vec in its default vectorization mode."
        )
    return core
