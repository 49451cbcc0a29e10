"""Photographs to search, each with a picture of its target and a place to start from."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from eva_gym.sources import targets
from eva_gym.sources.content import digest
from eva_gym.sources.displays import PRESENCE
from eva_gym.sources.pictures import RESIZE_FILTER, pillow_kept_quiet
from eva_gym.sources.preparation import Preparation
from eva_gym.sources.search_trials import Trial
from eva_gym.sources.targets import TARGET_SIDE
from eva_gym.sources.views import Size, Tinted, View, Whole
from eva_gym.sources.windowed import Sample, WindowSource

KEPT_PICTURES = 128  # in memory. At the usual size they take up to 300 MB.


class SearchScenes(WindowSource):
    """A source with one image for each trial.

    Each picture is scaled until it fills the image or its target fills the target's picture,
    whichever comes first. It is then padded with black. So the target is always shown at the same
    scale as the image.
    """

    objects: Any  # (N, 1, 5)
    may_be_absent = False
    # The loader sets these four.
    digests: np.ndarray | None = None
    split: str | None = None
    is_the_runs_own = False
    note = ""

    def __init__(
        self,
        root: Path,
        trials: Sequence[Trial],
        size: Size,
        preparation: Preparation,
        target_seed: int | None,
    ) -> None:
        """`target_seed` seeds the changes to the targets. None leaves them as exact copies."""
        self.root, self.trials, self.target_seed = root, list(trials), target_seed
        self.preparation = preparation.changed("stretch")
        self.labels, self.classes = np.zeros(len(trials), np.int64), PRESENCE
        self.sizes = np.broadcast_to(size, (len(trials), 2))
        own, boxes = (np.array([getattr(x, name) for x in trials]) for name in ("size", "box"))
        sides = boxes[:, 2:] - boxes[:, :2]
        zooms = np.minimum((size[::-1] / own).min(axis=1), TARGET_SIDE / sides.max(axis=1))
        # All of these are (N, 2), as (x, y). Extents, corners and sides are in the image's pixels.
        self._extents = np.rint(own * zooms[:, None]).clip(1).astype(int)
        self._zooms, self._corners = self._extents / own, (size[::-1] - self._extents) // 2
        self._target_sides = np.rint(sides * self._zooms).clip(1, TARGET_SIDE).astype(int)
        every = np.arange(len(trials))
        reaches = self.from_original(every, np.reshape([x.reach for x in trials], (-1, 2, 2)))
        self.objects = np.pad(reaches.reshape(-1, 1, 4).clip(-1, 1), [(0, 0), (0, 0), (0, 1)])
        self.starts = self.from_original(every, [[trial.start] for trial in trials])[:, 0]

    def from_original(self, indices: Any, points: Any) -> np.ndarray:
        """Convert points (N, T, 2) from the pixels of each trial's picture to fixations."""
        pixels = self._corners[indices, None] + np.asarray(points) * self._zooms[indices, None]
        return (2 * pixels / self.sizes[0, ::-1] - 1).astype(np.float32)

    def to_original(self, indices: Any, fixations: Any) -> np.ndarray:
        """Return fixations (N, T, 2) as (x, y) in the pixels of each trial's picture."""
        pixels = (np.asarray(fixations, float) + 1) / 2 * self.sizes[0, ::-1]
        return (pixels - self._corners[indices, None]) / self._zooms[indices, None]

    def picture(self, index: int) -> np.ndarray:
        """Return the trial's image (H, W, 3) without its black margins."""
        width, height = self._extents[index].tolist()
        return self._read(self.trials[index].image, (height, width))

    def view(self, index: int) -> View:
        before = self._corners[index, ::-1]
        after = self.sizes[index] - self._extents[index, ::-1] - before
        margins = [*zip(before, after, strict=True), (0, 0)]
        return Whole(np.pad(self.picture(index), margins) if after.any() else self.picture(index))

    def augmented(self, index: int, rng: np.random.Generator) -> Sample:
        """Change the scene's brightness. It is not mirrored, since the target would not match."""
        sample, gains = self.sample(index), np.full(3, np.exp(rng.uniform(-0.2, 0.2)))
        return sample._replace(view=Tinted(sample.view, gains))

    def targets(self, indices: np.ndarray) -> np.ndarray:
        """Return the pictures (N, 3, TARGET_SIDE, TARGET_SIDE) of what to find, from 0 to 1."""
        squares = np.stack([targets.squared(self.target(index)) for index in indices])
        return squares.transpose(0, 3, 1, 2) / np.float32(255)

    def target(self, index: int) -> np.ndarray:
        """Return a target (h, w, 3) at the size that it has in the image."""
        trial, (width, height) = self.trials[index], self._target_sides[index].tolist()
        if trial.target:
            pixels = self._read(trial.target, (height, width))
        else:
            box = np.minimum(
                np.reshape(trial.box, (2, 2)) * self._zooms[index], self._extents[index]
            )
            whole = Image.fromarray(self.picture(index))
            pixels = np.asarray(whole.resize((width, height), RESIZE_FILTER, tuple(box.flat)))
        if self.target_seed is None:
            return pixels
        # Seed by the trial itself, so that its split and its position in the list do not matter.
        own = digest(ascii([Path(trial.image).stem, np.rint(trial.box).tolist()]).encode()) % 2**63
        return targets.changed(pixels, np.random.default_rng([self.target_seed, own]))

    def _read(self, name: str, size: Size) -> np.ndarray:
        path = self.root / name
        return _pixels(path, path.stat().st_mtime_ns, size, self.preparation)


@lru_cache(KEPT_PICTURES)
def _pixels(path: Path, modified: int, size: Size, preparation: Preparation) -> np.ndarray:
    with pillow_kept_quiet():
        return preparation.read(path, size).pixels
