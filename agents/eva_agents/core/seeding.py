"""Seed torch temporarily, and restore the caller's random state afterwards."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np
import torch


@contextmanager
def seeded(device: torch.device, *key: int) -> Iterator[None]:
    """Make torch's random numbers depend only on `key` inside this context.

    Layers and distributions take no generator, so the global one is borrowed and put back. Keying
    each training step by its number also means that a checkpoint needs no generator state.
    """
    seed = int(np.random.SeedSequence(key).generate_state(1)[0])
    on_cpu = device.type == "cpu"
    with torch.random.fork_rng([] if on_cpu else [device], device_type=device.type):
        torch.default_generator.manual_seed(seed)
        if not on_cpu:
            module = torch.get_device_module(device)
            # `manual_seed` seeds the current device, which need not be this one. MPS has only one.
            with module.device(device) if hasattr(module, "device") else nullcontext():
                module.manual_seed(seed)
        yield
