"""The few places where NumPy and torch differ. Nothing here imports torch unless given a device."""

import importlib
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any  # a NumPy array or a torch tensor


def namespace(array: Array) -> Any:
    """The module, `numpy` or `torch`, whose functions take this array."""
    return np if isinstance(array, np.ndarray) else importlib.import_module("torch")


def to_device(array: np.ndarray, device: Any) -> Array:
    """A tensor on the torch device, or the array itself when the device is None."""
    if device is None:
        return array
    return importlib.import_module("torch").tensor(np.ascontiguousarray(array), device=device)


def to_numpy(array: Any) -> np.ndarray:
    return np.asarray(array.detach().cpu() if hasattr(array, "detach") else array)


def like(values: Any, other: Array, dtype: Any = None) -> Array:
    """The values in the library and on the device of `other`, copied only if they must be."""
    return namespace(other).asarray(values, dtype=dtype, device=other.device)


def windows(planes: Array, side: int) -> Array:
    """A view (N, C, rows, columns, side, side) of every square window of (N, C, H, W)."""
    if not isinstance(planes, np.ndarray):
        return planes.unfold(2, side, 1).unfold(3, side, 1)
    count, channels, height, width = planes.shape
    shape = (count, channels, height - side + 1, width - side + 1, side, side)
    # What sliding_window_view returns, without its checks, which cost more than one small glimpse.
    return np.ndarray(shape, planes.dtype, planes, 0, planes.strides + planes.strides[2:])
