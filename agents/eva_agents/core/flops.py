"""An agent's cost. FLOPs count matrix products and convolutions, at two for each multiply-add."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import conv_flop_count, flop_registry, sdpa_backward_flop, sdpa_flop

from eva_agents.core.agent import Agent

aten = torch.ops.aten
COUNTED = 8  # images in the batch, so that work done once for a batch counts for little


def parameter_count(agent: Agent) -> int:
    return sum(weight.numel() for weight in agent.parameters())


def _linear(inputs: Tensor, weight: Tensor, *_: Any, **__: Any) -> int:
    return 2 * inputs.numel() * len(weight)


def _recurrent(inputs: Tensor, *weights: Any, **_: Any) -> int:
    """Count a recurrent layer's FLOPs: each weight matrix multiplies one vector at each step."""
    matrices = weights[0] if isinstance(weights[0], list) else weights[:2]  # cuDNN's, or oneDNN's
    return 2 * math.prod(inputs.shape[:-1]) * sum(w.numel() for w in matrices if w.ndim == 2)


def _recurrent_backward(*arguments: Any, **_: Any) -> int:
    return 2 * _recurrent(*arguments)


def _convolution_backward(gradient: Any, inputs: Any, weight: Any, *options: Any, **_: Any) -> int:
    """Count each gradient as one convolution. Torch's own formula ignores the groups."""
    transposed, wanted = options[4], options[7][:2]
    return sum(wanted) * conv_flop_count(inputs.shape, weight.shape, gradient.shape, transposed)


# Torch's own formulas, and those of the operations that it overlooks or miscounts.
FORMULAS: dict[Any, Any] = flop_registry | {
    aten.convolution_backward: _convolution_backward,
    aten.mkldnn_linear: _linear,
    aten.mkldnn_rnn_layer: _recurrent,
    aten.mkldnn_rnn_layer_backward: _recurrent_backward,
    aten._cudnn_rnn: _recurrent,
    aten._cudnn_rnn_backward: _recurrent_backward,
    aten._scaled_dot_product_flash_attention_for_cpu: sdpa_flop,
    aten._scaled_dot_product_flash_attention_for_cpu_backward: sdpa_backward_flop,
}


class FlopCounter(TorchDispatchMode):
    """Counts the total FLOPs. Torch's `FlopCounterMode` also tracks modules, which is slow."""

    total = 0

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, formula = kwargs or {}, FORMULAS.get(func.overloadpacket)
        if formula is None and torch.is_inference_mode_enabled():
            with self:  # in that mode an operation such as `linear` arrives whole
                if (parts := func.decompose(*args, **kwargs)) is not NotImplemented:
                    return parts
        result = func(*args, **kwargs)
        self.total += formula(*args, **kwargs, out_val=result) if formula else 0
        return result


@contextmanager
def flop_counter() -> Iterator[FlopCounter]:
    # Outside training, the fast path runs a whole transformer layer as one opaque operation.
    fast_path = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        with FlopCounter() as counter:
            yield counter
    finally:
        torch.backends.mha.set_fastpath_enabled(fast_path)


def flops_by_glimpse(agent: Agent, space: Any = None) -> list[float]:
    """Return the cumulative FLOPs for one image, up to the answer after each glimpse.

    Pass the observation `space` if wrappers have added entries to it.
    """
    blank = agent.blank_observation(COUNTED, space)
    arrays, totals = {key: value.cpu().numpy() for key, value in blank.items()}, list[float]()

    def look(*_: Any) -> tuple[Any, np.ndarray]:
        totals.append(counter.total / COUNTED)
        arrays["time"][:] = (len(totals) + 1) / agent.spec.glimpses
        return arrays if len(totals) < agent.spec.glimpses else None, np.ones(COUNTED, bool)

    with flop_counter() as counter:
        agent.play_episode(arrays, look, deterministic=True)
    return totals
