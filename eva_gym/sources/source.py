"""What an image source is, and the one made of arrays."""

from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np

from eva_gym.basics.arrays import to_numpy
from eva_gym.sources.augmentation import Augmentation

SPLITS = ("train", "val", "train+val", "test")
MAX_CLASSES = 100_000


@runtime_checkable
class ImageSource(Protocol):
    """The interface of a source of labelled images of one size.

    Pass your own as `gym.make("EvaImages-v0", images=source)`.
    """

    @property
    def labels(self) -> np.ndarray:
        """Each image's label (N,), as an index into `classes`."""

    @property
    def classes(self) -> Sequence[str]:
        """The class names, in the order of the labels."""

    def __len__(self) -> int: ...

    def __getitem__(self, indices: np.ndarray, /) -> np.ndarray:
        """Return the images at the indices, as uint8 (len(indices), H, W, C)."""


class ArraySource:
    """Images in memory or in a memory map, neither of which is copied."""

    def __init__(
        self,
        images: Any,
        labels: Any,
        classes: Sequence[str] | None = None,
        augmentation: Augmentation | None = None,
    ) -> None:
        self.in_memory = not isinstance(images, np.memmap)
        self.images = _checked_images(images)
        self.labels = checked_labels(labels, len(self.images), classes)
        names = range(self.labels.max() + 1) if classes is None else classes
        self.classes = [str(name) for name in names]
        self.augmentation = augmentation

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, indices: np.ndarray) -> np.ndarray:
        return self.images[indices]


def load(
    images: Any = None, labels: Any = None, classes: Sequence[str] | None = None
) -> ImageSource:
    """Return the image source of `EvaImages-v0`."""
    if isinstance(images, ImageSource):
        if labels is not None or classes is not None:
            raise ValueError("An image source has its own labels and classes. Pass it alone.")
        return images
    if images is None or labels is None:
        raise ValueError(
            "EvaImages-v0 shows your own arrays. In Python, pass images= (uint8, (N, H, W, C) or "
            "(N, H, W)) and labels= (N whole numbers)."
        )
    return ArraySource(images, labels, classes)


def checked_labels(labels: Any, count: int, classes: Sequence[str] | None) -> np.ndarray:
    labels = to_numpy(labels)
    if labels.shape != (count,) or not count:
        raise ValueError(
            f"There are {count} images, and the labels have shape {labels.shape}. Give one class "
            "number for each image (argmax one-hot labels, ravel a column)."
        )
    if labels.dtype.kind not in "iub":
        raise ValueError(
            f"Labels must be whole numbers, not {labels.dtype}. Use labels.astype(int), or for "
            "names: classes, labels = np.unique(names, return_inverse=True)."
        )
    if isinstance(classes, str | dict | set):
        raise ValueError("classes must be a list of names, in the order of the labels' numbers.")
    limit = MAX_CLASSES if classes is None else len(classes)
    if labels.min() < 0 or labels.max() >= limit:
        raise ValueError(
            f"Labels run from {labels.min()} to {labels.max()}, and must lie in 0 to {limit - 1}. "
            "Number the classes from 0, and name every one if you pass classes=."
        )
    return labels.astype(np.int64)


def _checked_images(images: Any) -> np.ndarray:
    try:
        images = to_numpy(images)
    except ValueError as error:
        raise ValueError("The images differ in size. Resize them to one shape first.") from error
    if images.dtype != np.uint8:
        raise ValueError(
            f"Images must be uint8 from 0 to 255, not {images.dtype}. For floats in [0, 1], use "
            "(images * 255).round().astype('uint8')."
        )
    if images.ndim not in (3, 4) or not images.size:
        raise ValueError(f"Images must be (N, H, W, C) or (N, H, W), not {images.shape}.")
    if images.ndim == 4 and images.shape[1] <= 4 < images.shape[3]:
        raise ValueError(
            f"Images of shape {images.shape} seem to have their channels first. "
            "Use images.transpose(0, 2, 3, 1) to make them (N, H, W, C)."
        )
    return images if images.ndim == 4 else images[..., None]
