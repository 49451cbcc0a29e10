"""Muon and Adam in one class, because Stable-Baselines3 takes one optimiser and one rate."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from eva_agents.training.muon import Muon

# Adam trains matrices with a side under THIN, and linear layers with at most MOST_ACTIONS outputs.
THIN, MOST_ACTIONS = 16, 127


class MuonAndAdam(torch.optim.Adam):
    """Muon trains the hidden layers' matrices, at `muon_gain` times Adam's rate."""

    def __init__(self, parameters: Iterable[Tensor], lr: float, muon_gain: float) -> None:
        weights = {weight: _is_hidden(weight) for weight in parameters}
        matrices = [weight for weight, hidden in weights.items() if hidden]
        rest = [weight for weight, hidden in weights.items() if not hidden]
        super().__init__(rest, lr, betas=(0.9, 0.99), eps=1e-6, fused=True)
        self.muon, self._gain = Muon(matrices, lr, 0) if matrices else None, muon_gain

    def step(self, closure: Any = None) -> Any:
        super().step()
        if self.muon:
            self.muon.param_groups[0]["lr"] = self._gain * self.param_groups[0]["lr"]
            self.muon.step()

    def zero_grad(self, set_to_none: bool = True) -> None:
        super().zero_grad(set_to_none)
        if self.muon:
            self.muon.zero_grad(set_to_none)


def _is_hidden(weight: Tensor) -> bool:
    if weight.ndim < 2 or min(weight.flatten(1).shape) < THIN:
        return False
    return weight.ndim > 2 or len(weight) > MOST_ACTIONS
