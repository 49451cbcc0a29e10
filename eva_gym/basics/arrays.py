"""The few places where NumPy and torch differ. Nothing here imports torch unless given a device."""

import importlib
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any  # a NumPy array or a torch tensor


def namespace(array: Array) -> Any:
    """Return the module, `numpy` or `torch`, whose functions take this array."""
    return np if isinstance(array, np.ndarray) else importlib.import_module("torch")


def to_device(array: np.ndarray, device: Any) -> Array:
    """Return a tensor on the torch device, or the array itself if the device is None."""
    if device is None:
        return array
    if array.dtype == np.float64 and str(device).startswith("mps"):  # MPS has no float64.
        array = array.astype(np.float32)
    return importlib.import_module("torch").tensor(np.ascontiguousarray(array), device=device)


def to_numpy(array: Any) -> np.ndarray:
    return np.asarray(array.detach().cpu() if hasattr(array, "detach") else array)


def like(values: Any, other: Array, dtype: Any = None) -> Array:
    """Convert the values to the library and device of `other`, copying only if necessary."""
    return namespace(other).asarray(values, dtype=dtype, device=other.device)


def constants(values: Sequence[float], other: Array) -> Array:
    """Return a few floats on the device of `other`, without a copy that would stall it."""
    xp = namespace(other)
    dtype = xp.promote_types(other.dtype, xp.float32)
    if xp is np:
        return np.array(values, dtype)
    return xp.stack([xp.full((), value, dtype=dtype, device=other.device) for value in values])


def from_host(values: Array, other: Array) -> Array:
    """Move NumPy values to the device of `other`, avoiding a slow copy if all are equal."""
    if isinstance(other, np.ndarray) or not isinstance(values, np.ndarray):
        return values
    torch, first = namespace(other), values.flat[0]
    on_host = torch.tensor(values)
    if other.device.type != "cpu" and (values == first).all():
        return torch.full_like(on_host, first.item(), device=other.device)
    return on_host.to(other.device)


def windows(planes: Array, slots: Array, corners: Array, side: int, stride: int) -> Array:
    """Cut a square window from each image, as an array (stride, N, C, side / stride, side).

    `planes` is contiguous uint8 (M, C, H, W), `slots` picks N of them, and `corners` (N, 2) are the
    windows' first columns and rows. Entry k of the result has rows k, k + stride, ...
    """
    place = (slots, slice(None), corners[:, 1], corners[:, 0])
    count, (_, channels, height, width) = len(slots), planes.shape
    if not isinstance(planes, np.ndarray):
        squares = planes.unfold(2, side, 1).unfold(3, side, 1)[place]
        return squares.reshape(count, channels, -1, stride, side).movedim(3, 0)
    if count == 1:  # A slice is quicker than an array of indices.
        x, y = corners[0].tolist()
        square = planes[slots[0], :, y : y + side, x : x + side]
        return square.reshape(1, channels, -1, stride, side).transpose(3, 0, 1, 2, 4)
    # NumPy copies item by item, so each row of a window is declared to be a single item.
    shape = (len(planes), channels, height - side + 1, width - side + 1, side)
    every = np.ndarray(shape, f"V{side}", planes, 0, (*planes.strides, width))
    rows = every[place].reshape(count, channels, -1, stride, 1).transpose(3, 0, 1, 2, 4)
    return np.ascontiguousarray(rows).view(np.uint8)


def each(change: Callable[[Array], Any], observation: Any) -> Any:
    """Apply a function to an array, or to every entry of a dict of them."""
    if isinstance(observation, dict):
        return {key: change(value) for key, value in observation.items()}
    return change(observation)


def unbatched(observations: Any, count: int) -> np.ndarray:
    """Split batched observations into an object array with one entry for each environment."""
    return np.fromiter((each(itemgetter(slot), observations) for slot in range(count)), object)


def rgb(image: np.ndarray) -> np.ndarray:
    """Return the first three channels of an image (H, W, C), or the first one as grey RGB."""
    return image[..., :3] if image.shape[2] >= 3 else image[..., :1].repeat(3, axis=2)


def evenly(count: int, most: int) -> np.ndarray:
    """Return at most `most` evenly spaced integers from 0 to `count` - 1."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def derangement(count: int, rng: np.random.Generator) -> np.ndarray:
    """Return a random permutation of `count` items that leaves none in its place."""
    ring, shuffled = rng.permutation(count), np.empty(count, int)
    shuffled[ring] = np.roll(ring, 1)
    return shuffled


def repeating_last(values: np.ndarray, lengths: np.ndarray, steps: int) -> np.ndarray:
    """Pad N episodes to `steps` entries, by repeating the last of each one's `lengths` entries."""
    return values[np.arange(len(values))[:, None], np.arange(steps).clip(0, lengths[:, None] - 1)]
