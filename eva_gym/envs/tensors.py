"""Rewards and flags on a torch device, in a form that Gymnasium's NumPy wrappers can count."""

from typing import Any

import numpy as np
import torch

from eva_gym.basics.arrays import to_numpy


class Outcome(torch.Tensor):
    """A tensor that NumPy's operators treat as an array. A plain tensor would override them."""

    __torch_function__ = torch._C._disabled_torch_function_impl  # type: ignore[assignment]

    def __array_ufunc__(self, function: np.ufunc, method: str, *inputs: Any, **named: Any) -> Any:
        arrays = [to_numpy(each) if isinstance(each, torch.Tensor) else each for each in inputs]
        return getattr(function, method)(*arrays, **named)

    def __getitem__(self, index: Any) -> torch.Tensor:
        part = super().__getitem__(index)
        return part.as_subclass(Outcome) if isinstance(index, np.ndarray) else part

    def __deepcopy__(self, memo: Any) -> torch.Tensor:
        return self.clone()

    def __repr__(self, *, tensor_contents: Any = None) -> str:  # type: ignore[override]
        return repr(self.as_subclass(torch.Tensor))
