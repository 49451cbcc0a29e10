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
    """The base class of sources of large images, which are read one window at a time.

    Subclass it, set `labels`, `classes` and `sizes`, and write `view`.
    """

    labels: np.ndarray
    """Each image's label (N,), as an index into `classes`."""
    classes: Sequence[str]
    """The class names, in the order of the labels."""
    sizes: np.ndarray
    """Each image's height and width in pixels (N, 2)."""
    objects: Sequence[np.ndarray] | None = None
    """Each image's bounding boxes (K, 5), or None if there are none."""
    added_objects = 0
    """The maximum number of boxes that `augmented` adds to an image."""

    def view(self, index: int) -> View:
        """Return a view of an image: an object with `size`, `window` and `overview`.

        `size` is (H, W). `window(left, top, height, width)` returns a part of the image, and
        `overview(height, width)` all of it, averaged down. Both are uint8 (height, width, C).
        """
        raise NotImplementedError(f"{type(self).__name__} needs a view method.")

    @property
    def image_size(self) -> Size | None:
        """The height and width that all images share, or None if they differ."""
        return common_size(self.sizes)

    def sample(self, index: int) -> Sample:
        """Return an image's view, label and boxes, without augmentation."""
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
