"""Show a policy the pictures that people saw."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from eva_gym.envs.classification import Classification
from eva_gym.envs.core import EnvCore, core_of
from eva_gym.envs.scene import margins
from eva_gym.evaluation.evaluate import evaluate, held_out_for
from eva_gym.evaluation.rollouts import Rollouts
from eva_gym.gaze.recordings import Recordings
from eva_gym.registration import VARIANTS
from eva_gym.sources.content import digest
from eva_gym.sources.files import Files
from eva_gym.sources.pictures import upright_size, with_channels
from eva_gym.sources.views import View, Whole
from eva_gym.sources.windowed import WindowSource

OWN_IMAGES = "EvaImages-v0"
USUAL_SIZE, USUAL_CLASSES = (32, 32), 10  # CIFAR-10's, for a policy that declares neither
PIXELS_KEPT = 2**26


class Stimuli(WindowSource):
    """People's pictures as a source: stretched or padded to `size`, or else at their own size."""

    digests = None  # Overlap with the training images does not matter for gaze.

    def __init__(
        self, people: Recordings, size: Any, channels: int, classes: Any, policy: Any
    ) -> None:
        self._people, self._channels, self.images = people, channels, people.images
        self.labels, self.classes = np.zeros(len(self.images), int), classes
        self._preparation = getattr(policy, "preparation", None)
        self.sizes = np.array([size or self._own_size(image) for image in self.images])
        self._margins = np.zeros_like(self.sizes)
        if size and getattr(policy, "picture_fit", None) == "pad":
            frames = people.shown_sizes(self.images)[:, ::-1]
            self._margins[:] = [margins(frame, size) for frame in frames]
        # The extent (N, 2) of each frame without its margins.
        self.reach = (1 - 2 * self._margins / self.sizes)[:, ::-1]
        self._pixels = lru_cache(1 + PIXELS_KEPT // int(self.sizes.prod(axis=1).max()))(self._read)

    def view(self, index: int) -> View:
        return Whole(self._pixels(int(index)))

    def indices_in(self, core: EnvCore) -> np.ndarray:
        """Return each picture's index among an environment's images, or -1 if it is not there.

        Pictures are matched by file if the environment reads files, and otherwise by their pixels.
        """
        stimuli, source = [self._people.stimuli[image] for image in self.images], core.source
        if isinstance(source, Files):
            known: dict[Any, int] = {
                (source.root / name).resolve(): n for n, name in enumerate(source.files)
            }
            keys: list[Any] = [
                each.resolve() if isinstance(each, Path) else None for each in stimuli
            ]
        else:
            digests = [] if core.digests is None else core.digests.tolist()
            known = {each: number for number, each in enumerate(digests)}
            keys = [digest(np.ascontiguousarray(self._read(n))) for n in range(len(stimuli))]
        return np.array([known.get(key, -1) for key in keys])

    def _read(self, index: int) -> np.ndarray:
        top, left = self._margins[index]
        inner = tuple(self.sizes[index] - (2 * top, 2 * left))
        (pixels,) = self._people.pixels([self.images[index]], inner, self._preparation)
        return np.pad(with_channels(pixels, self._channels), [(top, top), (left, left), (0, 0)])

    def _own_size(self, image: str) -> tuple[int, int]:
        stimulus, frame = self._people.stimuli[image], self._people.frames[image]
        if self._people.letterboxed:
            return round(frame.height), round(frame.width)
        return upright_size(stimulus)[::-1] if isinstance(stimulus, Path) else stimulus.shape[:2]


class Viewer:
    """A policy with people's pictures. All fixations are relative to the frame that people saw."""

    def __init__(self, policy: Any, env: Any, stimuli: Stimuli) -> None:
        self.policy, self._env, self.stimuli = policy, env, stimuli
        self.images, self.glimpses = stimuli.images, core_of(env).config.glimpses

    def empty_plan(self, centred: bool, count: int | None = None) -> np.ndarray:
        plan = np.full((count or len(self.images), self.glimpses, 2), np.nan)
        plan[:, 0] = 0 if centred else np.nan
        return plan

    def look(
        self, plan: np.ndarray, indices: Any = None, policy: Any = None, **how: Any
    ) -> Rollouts:
        """Run the policy, or `policy` if given, on the images in `indices`, by default all."""
        reach = self.stimuli.reach[slice(None) if indices is None else indices, None]
        policy = policy or self.policy
        seen = evaluate(policy, self._env, fixations=plan * reach, indices=indices, **how)
        seen.fixations[:] /= reach
        return seen


@contextmanager
def viewing(policy: Any, people: Recordings, env: Any = None, **keywords: Any) -> Iterator[Viewer]:
    """Yield a `Viewer`. `env` and `keywords` are as in `evaluate`, but the images are replaced."""
    with ExitStack() as stack:
        if env is None:
            spec = getattr(policy, "spec", None)
            size, channels = getattr(policy, "image_size", USUAL_SIZE), getattr(spec, "channels", 3)
            classes = keywords.pop("classes", None) or getattr(spec, "classes", None)
            stimuli = Stimuli(people, size, channels, classes or range(USUAL_CLASSES), policy)
            env, keywords = OWN_IMAGES, keywords | {"images": stimuli}
        if isinstance(env, str):
            made = held_out_for(policy, env, keywords, indices=people.images)
            env = stack.enter_context(closing(made))
        elif keywords:
            raise ValueError(
                f"The environment already exists. Pass {', '.join(keywords)} where the "
                "environment is made."
            )
        if not isinstance((core := core_of(env)).source, Stimuli):
            stimuli = Stimuli(people, core.image_size, core.channels, core.source.classes, policy)
            env.unwrapped.core = _showing(stimuli, core)
            stack.callback(setattr, env.unwrapped, "core", core)
        yield Viewer(policy, env, stimuli)


def _showing(stimuli: Stimuli, core: EnvCore) -> EnvCore:
    """Return a copy of `core` that shows the stimuli, and reports their indices in `core`."""
    options = vars(core.config) | {"images": stimuli, "augment": False, "reveal_label": False}
    options["task"] = type(core.task)
    if not isinstance(core.task, Classification):
        raise ValueError(
            f"The task {type(core.task).__name__} depends on this environment's own images, so "
            "people's pictures cannot replace them. Use eva_gym.evaluate, and score its fixations."
        )
    showing = EnvCore(VARIANTS[OWN_IMAGES]["loader"], core.device, (0, 1), options)
    showing.reported_indices = stimuli.indices_in(core)
    return showing
