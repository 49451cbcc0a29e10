"""The Gaussian fixation policy, and the baseline that REINFORCE subtracts."""

import torch
from torch import Tensor, nn
from torch.distributions import Normal

from eva_agents.core.episodes import Step, Tensors
from eva_agents.core.spec import Spec
from eva_agents.parts.interfaces import Locator
from eva_agents.parts.layers import mlp
from eva_agents.parts.priority import PriorityMap


def make_locator(
    inputs: int, hidden: int, priority_side: int, spec: Spec, *inhibition: float
) -> Locator:
    if priority_side:
        return PriorityMap(inputs, hidden, priority_side, spec, *inhibition)
    return GaussianLocator(inputs, hidden)


class GaussianLocator(Locator):
    """Equation 5: the next fixation is drawn from N(μ(h), σ²)."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.mean = mlp(inputs, hidden, 2)

    def forward(
        self, hidden: Tensor, sigma: Tensor, location: Tensor, state: Tensors
    ) -> tuple[Normal, Tensors]:
        mean = self.mean(hidden).float().tanh()
        # Validation would read values back from the device at every glimpse.
        return Normal(mean, sigma[:, None], validate_args=False), {}


def staying(logits: Tensor, location: Tensor, state: Tensors) -> Step:
    """Return the step of an agent that only answers, and does not move its eye."""
    stay = Normal(location, torch.ones_like(location), validate_args=False)
    return Step(logits, stay, torch.zeros_like(location[:, 0]), state)


class Baseline(nn.Module):
    """A head that predicts the return (N,) from detached states. It is linear if `hidden` is 0."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.value = mlp(inputs, hidden, 1) if hidden else nn.Linear(inputs, 1)

    def forward(self, *states: Tensor) -> Tensor:
        return self.value(torch.cat(states, dim=1).detach())[:, 0].float()
