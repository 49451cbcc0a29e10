"""An agent's cost. FLOPs are those of matrix products and convolutions, two a multiply-add."""

import math
from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode

from eva_agents.agent import Agent

COUNTED = 8  # images, so that work done once for a whole batch hardly shows


def parameter_count(agent: Agent) -> int:
    return sum(weight.numel() for weight in agent.parameters())


def flop_counter() -> FlopCounterMode:
    """Torch's own counter, told about the CPU's fused `nn.LSTM`, which it would overlook."""

    def lstm(inputs: Any, input_weights: Any, state_weights: Any, *_: Any, **__: Any) -> int:
        return 2 * math.prod(inputs[:-1]) * (math.prod(input_weights) + math.prod(state_weights))

    formulas = {
        torch.ops.aten.mkldnn_rnn_layer: lstm,
        torch.ops.aten.mkldnn_rnn_layer_backward: lambda *shapes, **_: 2 * lstm(*shapes),
    }
    return FlopCounterMode(display=False, custom_mapping=formulas)


def flops_by_glimpse(agent: Agent) -> list[float]:
    """For one image, from the start of the episode to the answer after each glimpse."""
    blank = {key: value.cpu().numpy() for key, value in agent.blank_observation(COUNTED).items()}
    totals, state = [], None
    with flop_counter() as counter:
        for _ in range(agent.spec.glimpses):
            _, state = agent.predict(blank, state, deterministic=True)
            totals.append(counter.get_total_flops() / COUNTED)
    return totals
