"""Megapixel MNIST (Katharopoulos and Fleuret, 2019): which digit is there three times?"""

import zlib
from dataclasses import dataclass

import numpy as np

from eva_gym.basics.checks import one_of
from eva_gym.sources import mnist
from eva_gym.sources.boxes import from_pixels
from eva_gym.sources.content import digest
from eva_gym.sources.download import Place
from eva_gym.sources.source import SPLITS
from eva_gym.sources.views import Black, Collage, Size, View
from eva_gym.sources.windowed import Sample, WindowSource

SIDE, DIGITS, DISTRACTORS = 1500, 5, 50
SCENES = {"train": 5000, "val": 500, "test": 1000}
PATTERNS = 500  # of distractors, in each split
STEEPEST = np.radians(72)  # of a distractor's lines, as published


@dataclass(frozen=True)
class Scene(Collage):
    """A scene that caches its overviews, which are slow to draw and compress to two kilobytes."""

    packed: dict[Size, bytes]

    def overview(self, height: int, width: int) -> np.ndarray:
        if (height, width) not in self.packed:
            self.packed[height, width] = zlib.compress(super().overview(height, width).tobytes())
        pixels = np.frombuffer(zlib.decompress(self.packed[height, width]), np.uint8)
        return pixels.reshape(height, width, 1)


class Scenes(WindowSource):
    """The scenes. Each is stored as the indices and positions of its stamps, digits last."""

    classes = mnist.CLASSES

    def __init__(self, parts: list[tuple[np.ndarray, ...]]) -> None:
        self._stamps, kinds, numbers, self._corners = map(np.concatenate, zip(*parts, strict=True))
        firsts = np.cumsum([0, *(len(part[0]) for part in parts[:-1])])
        self._numbers = numbers + np.repeat(firsts, [len(part[2]) for part in parts])[:, None]
        self.labels, self.sizes = kinds[:, -1], np.full((len(kinds), 2), SIDE)
        self._overviews: dict[int, dict[Size, bytes]] = {}
        corners = self._corners[:, -DIGITS:]
        boxes = np.dstack([corners, corners + mnist.DIGIT, kinds]).reshape(-1, 5)
        self.objects = list(from_pixels(boxes, (0, 0, SIDE, SIDE)).reshape(-1, DIGITS, 5))

    @property
    def digests(self) -> np.ndarray:
        scenes = zip(self._numbers[:, -DIGITS:], self._corners, strict=True)
        return np.array([digest(self._stamps[n].tobytes() + at.tobytes()) for n, at in scenes])

    def view(self, index: int) -> View:
        stamps = list(self._stamps[self._numbers[index], ..., None])
        corners = self._corners[index].astype(int)
        return Scene(Black((SIDE, SIDE)), stamps, corners, self._overviews.setdefault(index, {}))

    def augmented(self, index: int, rng: np.random.Generator) -> Sample:
        """Return the scene unchanged, because the benchmark's scenes are fixed."""
        return self.sample(index)


def load(split: str = "train", data_dir: Place = None) -> Scenes:
    one_of("split", split, SPLITS)
    return Scenes([_part(name, data_dir) for name in split.split("+")])


def _part(name: str, data_dir: Place) -> tuple[np.ndarray, ...]:
    """Return a split's stamps, and each scene's digit classes, stamp indices and corners."""
    digits, count = mnist.load(name, data_dir), SCENES[name]
    rng = np.random.RandomState(list(SCENES).index(name))  # NumPy never changes its streams
    labels = rng.randint(10, size=(count, 1))
    kinds = np.hstack([(labels + rng.randint(1, 10, (count, 2))) % 10, labels.repeat(3, axis=1)])
    chosen = np.empty_like(kinds)
    for kind in range(10):
        chosen[kinds == kind] = rng.choice(
            np.flatnonzero(digits.labels == kind), (kinds == kind).sum()
        )
    used, numbers = np.unique(chosen, return_inverse=True)
    stamps = np.concatenate([digits.images[used, ..., 0], _distractors(rng)])
    clutter = len(used) + rng.randint(PATTERNS, size=(count, DISTRACTORS))
    return stamps, kinds, np.hstack([clutter, numbers]), _corners(rng, count)


def _distractors(rng: np.random.RandomState) -> np.ndarray:
    """Draw patterns of two thin lines from the top left corner. The second may be mirrored."""
    last, patterns = mnist.DIGIT - 1, np.arange(PATTERNS)[:, None]
    angles = rng.uniform(0, STEEPEST, (2, PATTERNS, 1))
    slopes = np.stack([np.cos(angles), np.sin(angles)])  # (axis, line, pattern, 1)
    points = np.rint(slopes / slopes.max(axis=0) * np.linspace(0, last, 2 * last)).astype(int)
    points[:, 1] = np.where(rng.rand(2, PATTERNS, 1) < 1 / 3, last - points[:, 1], points[:, 1])
    ink = np.zeros((PATTERNS, mnist.DIGIT, mnist.DIGIT))
    ink[patterns, points[0], points[1]] = 255
    return np.rint(ink * rng.uniform(0.8, 1, ink.shape)).astype(np.uint8)


def _corners(rng: np.random.RandomState, count: int) -> np.ndarray:
    """Draw the stamps' corners (count, stamps, 2), so that no two digits overlap."""
    room = SIDE - mnist.DIGIT + 1
    corners = rng.randint(room, size=(count, DISTRACTORS + DIGITS, 2)).astype(np.int16)
    digits = corners[:, -DIGITS:]
    while True:
        near = (np.abs(digits[:, :, None] - digits[:, None]) < mnist.DIGIT).all(axis=3)
        crowded = near.sum(axis=(1, 2)) > DIGITS
        if not crowded.any():
            return corners
        digits[crowded] = rng.randint(room, size=(crowded.sum(), DIGITS, 2))
