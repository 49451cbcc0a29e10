"""Sources that serve windows of their images, which may be large, drawn, or of mixed sizes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eva_gym.sources.boxes import NO_BOXES, mirrored
from eva_gym.sources.views import Mirrored, Size, View, Whole, whole


class Sample(NamedTuple):
    """An image as one episode shows it."""

    view: View
    label: int
    boxes: np.ndarray  # (K, 5)

    def mirrored(self) -> "Sample":
        return Sample(Mirrored(self.view), self.label, mirrored(self.boxes))


class WindowSource:
    """Subclass this, set `labels`, `classes` and `sizes`, and write `view`."""

    labels: np.ndarray  # (N,)
    classes: Sequence[str]
    sizes: np.ndarray  # (N, 2): each image's height and width
    objects: Sequence[np.ndarray] | None = None  # each image's boxes (K, 5), if there are any
    added_objects = 0  # the most boxes that `augmented` adds to an image

    def view(self, index: int) -> View:
        raise NotImplementedError(f"{type(self).__name__} needs a view method.")

    @property
    def image_size(self) -> Size | None:
        return common_size(self.sizes)

    def sample(self, index: int) -> Sample:
        boxes = NO_BOXES if self.objects is None else self.objects[index]
        return Sample(self.view(index), int(self.labels[index]), boxes)

    def augmented(self, index: int, rng: np.random.Generator) -> Sample:
        """Override this to change an image at random when `augment=True`."""
        return self.sample(index)

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, indices: np.ndarray) -> np.ndarray:
        if common_size(self.sizes[indices]) is None:
            raise ValueError("These images differ in size. Ask for one at a time.")
        return np.stack([whole(self.view(index)) for index in indices])


class PictureList(WindowSource):
    """Images (H, W, C) in memory, which are not copied."""

    def __init__(
        self, images: Sequence[np.ndarray], labels: np.ndarray, classes: Sequence[str]
    ) -> None:
        self._images, self.labels, self.classes = images, labels, classes
        self.sizes = np.array([image.shape[:2] for image in images])

    def view(self, index: int) -> View:
        return Whole(self._images[index])


def common_size(sizes: np.ndarray) -> Size | None:
    height, width = map(int, sizes[0])
    return (height, width) if (sizes == sizes[0]).all() else None
