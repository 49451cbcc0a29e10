"""Fetch the images, labels and boxes of a batch of episodes from a source."""

from typing import Any, NamedTuple

import numpy as np

from eva_gym.basics.arrays import Array, to_device
from eva_gym.envs.config import FLIPS_OF_FORMAT_2, EnvConfig
from eva_gym.envs.scene import Scene
from eva_gym.envs.tiles import TiledScene, TileSet
from eva_gym.envs.windows import WindowScene
from eva_gym.sources import augmentation
from eva_gym.sources.boxes import padded
from eva_gym.sources.contrast import Contrasted, with_contrast
from eva_gym.sources.source import ArraySource, checked_labels
from eva_gym.sources.tiled import TiledSource, rolled
from eva_gym.sources.views import Size
from eva_gym.sources.windowed import Sample, WindowSource


class Batch(NamedTuple):
    scene: Scene
    labels: Array  # (N,)
    boxes: Array | None  # (N, K, 5)


class Batches:
    """Fetches batches from a source that serves whole images of one size."""

    image_size: Size | None

    def __init__(self, source: Any, config: EnvConfig, device: Any) -> None:
        self.source, self.retina, self.device = source, config.retina, device
        self._contrast, self._augment = config.contrast, config.augment
        self._flip = _flips(source, config)
        self.changes_images = self._augment or self._flip
        self.labels = checked_labels(source.labels, len(source), source.classes)
        self._objects = getattr(source, "objects", None)
        most = 0 if self._objects is None else max(map(len, self._objects))
        self._box_count = max(1, most + getattr(source, "added_objects", 0))
        self._inspect()

    def boxes(self, indices: np.ndarray) -> np.ndarray | None:
        """Return the boxes (N, K, 5) of the images, before augmentation."""
        if self._objects is None:
            return None
        return padded([self._objects[index] for index in indices], self._box_count)

    def draw_changes(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Draw a row of random augmentation parameters for each image."""
        return self._augmentation.draw(rng, count)

    def fetch(self, indices: np.ndarray, changes: np.ndarray | None) -> Batch:
        images, boxes = self._images(indices), self.boxes(indices)
        if changes is not None:
            images = augmentation.apply(images, changes)
            boxes = boxes if boxes is None else augmentation.move(boxes, changes, self._shape[:2])
        if self._contrast != 1:
            images = with_contrast(images, self._contrast)
        return self._batch(Scene(self.retina, images), self.labels[indices], boxes)

    def _inspect(self) -> None:
        source = self.source
        _, height, width, self.channels = source[np.array([0])].shape
        self.image_size, self._shape = (height, width), (height, width, self.channels)
        self.sizes = np.broadcast_to(self.image_size, (len(source), 2))
        own = getattr(source, "augmentation", None)
        shift = own.shift if own else min(height, width) // 16
        self._augmentation = augmentation.Augmentation(self._flip, shift * self._augment)
        self._resident = None  # all the images on the device, if they are in memory anyway
        if self.device is not None and isinstance(source, ArraySource) and source.in_memory:
            self._resident = to_device(source.images, self.device)

    def _images(self, indices: np.ndarray) -> Array:
        if self._resident is not None:
            return self._resident[to_device(indices, self.device)]
        images, expected = np.asarray(self.source[indices]), (len(indices), *self._shape)
        if images.shape != expected or images.dtype != np.uint8:
            raise ValueError(
                f"The image source returned {images.dtype} {images.shape}. "
                f"It must return uint8 {expected} for {len(indices)} indices."
            )
        return to_device(images, self.device)

    def _batch(self, scene: Scene, labels: np.ndarray, boxes: np.ndarray | None) -> Batch:
        on_device = None if boxes is None else to_device(boxes, self.device)
        return Batch(scene, to_device(labels, self.device), on_device)


class WindowBatches(Batches):
    """Fetches batches from a source that serves windows of large images."""

    source: WindowSource

    def draw_changes(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return rng.integers(2**63, size=count)  # seeds

    def fetch(self, indices: np.ndarray, changes: np.ndarray | None) -> Batch:
        if changes is None:
            samples = [self.source.sample(index) for index in indices.tolist()]
        else:
            generators = map(np.random.default_rng, changes)
            samples = list(map(self._changed, indices.tolist(), generators))
        views, labels, boxes = zip(*samples, strict=True)
        if self._contrast != 1:
            views = tuple(Contrasted(view, self._contrast) for view in views)
        scene = WindowScene(self.retina, views, self.channels, self.device)
        together = None if self._objects is None else padded(boxes, self._box_count)
        return self._batch(scene, np.array(labels, np.int64), together)

    def _changed(self, index: int, rng: np.random.Generator) -> Sample:
        sample = self.source.augmented(index, rng) if self._augment else self.source.sample(index)
        return sample.mirrored() if self._flip and rng.integers(2) else sample

    def _inspect(self) -> None:
        self.image_size, self.sizes = self.source.image_size, np.asarray(self.source.sizes)
        corner = self.source.view(0).window(0, 0, 1, 1)
        if corner.shape[:-1] != (1, 1) or corner.dtype != np.uint8:
            raise ValueError(
                f"A window of one pixel is {corner.dtype} {corner.shape}, and must be uint8 "
                "(1, 1, C). Return (height, width, channels) from the view's methods."
            )
        self.channels = corner.shape[2]


class TiledBatches(Batches):
    """Fetches batches of tiled images. Augmentation shifts them by whole cells."""

    source: TiledSource

    def boxes(self, indices: np.ndarray) -> np.ndarray:
        return self.source.objects[indices]

    def draw_changes(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return rng.integers(self.source.layouts.shape[:0:-1], size=(count, 2))

    def fetch(self, indices: np.ndarray, changes: np.ndarray | None) -> Batch:
        layouts, boxes = self.source.layouts[indices], self.boxes(indices)
        if changes is not None:
            layouts, boxes = rolled(layouts, boxes, changes)
        scene: Scene = TiledScene(self._tiles, layouts)
        if self._contrast != 1:
            images = to_device(np.stack(scene.images(slice(None))), self.device)
            scene = Scene(self.retina, with_contrast(images, self._contrast))
        return self._batch(scene, self.labels[indices], boxes)

    def _inspect(self) -> None:
        if self._flip:
            raise ValueError("These images are drawn, and cannot be mirrored. Leave flip out.")
        super()._inspect()
        self._tiles = TileSet(self.source.tiles, self.retina, self.device)


def batches_of(source: Any, config: EnvConfig, device: Any) -> Batches:
    kinds = {WindowSource: WindowBatches, TiledSource: TiledBatches}
    kind = next((own for base, own in kinds.items() if isinstance(source, base)), Batches)
    return kind(source, config, device)


def _flips(source: Any, config: EnvConfig) -> bool:
    """Decide whether to mirror images. It may change their class, so it is off by default."""
    if getattr(type(source), "augmented", WindowSource.augmented) is not WindowSource.augmented:
        if isinstance(config.flip, bool):
            raise ValueError("These images have an augmentation of their own. Leave flip out.")
        return False
    if isinstance(config.flip, bool):
        return config.flip
    usual = getattr(source, "mirrorable", False) or config.flip == FLIPS_OF_FORMAT_2
    own = getattr(source, "augmentation", None)
    return config.augment and (own.flip if own else usual)
