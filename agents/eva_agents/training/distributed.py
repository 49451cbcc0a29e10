"""The processes that share each batch: this one alone, or those that torchrun started."""

import importlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed

T = TypeVar("T")


@dataclass
class ProcessGroup:
    """The processes of a run. Only rank 0 uses the run folder, validates and calls callbacks."""

    rank: int = 0
    world_size: int = 1

    def average(self, tensors: Iterable[Tensor]) -> None:
        """Replace each tensor with its mean over the processes, in one message."""
        if self.world_size == 1:
            return
        tensors = list(tensors)
        flat = torch.cat([tensor.flatten() for tensor in tensors]).div_(self.world_size)
        self._all_reduce(flat)
        for tensor, mean in zip(tensors, flat.split([t.numel() for t in tensors]), strict=True):
            tensor.copy_(mean.view(tensor.shape))

    @contextmanager
    def others_waiting(self) -> Iterator[None]:
        """Inside this context rank 0 works alone, so it may use the others' cores."""
        yield

    def broadcast(self, value: T) -> T:
        """Return rank 0's value in every process."""
        box: list[Any] = [value]
        if self.world_size > 1:
            distributed.broadcast_object_list(box)
        return box[0]

    def _all_reduce(self, flat: Tensor) -> None:
        distributed.all_reduce(flat)


@contextmanager
def process_group(device: torch.device) -> Iterator[ProcessGroup]:
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield ProcessGroup()
        return
    ours = not distributed.is_initialized()
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if ours:
        # Torch's optimisers import this module, whose default arguments keep any group that exists
        # by then. Its threads would outlive `destroy_process_group`, and can abort Python's exit.
        importlib.import_module("torch.distributed.nn")
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield ProcessGroup(distributed.get_rank(), distributed.get_world_size())
    finally:
        if ours:
            distributed.destroy_process_group()
