"""The Gaussian fixation policy, and the baseline that REINFORCE subtracts."""

import torch
from torch import Tensor, nn
from torch.distributions import Normal


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


class Locator(nn.Module):
    """Equation 5: the next fixation is drawn from N(μ(h), σ²)."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.mean = mlp(inputs, hidden, 2)

    def forward(self, state: Tensor, sigma: Tensor) -> Normal:
        """`state` is (N, inputs) and `sigma` (N,)."""
        # Validation would read values back from the device at every glimpse.
        return Normal(self.mean(state).float().tanh(), sigma[:, None], validate_args=False)


class Baseline(nn.Module):
    """The expected return (N,). It reads the states without training them."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.value = mlp(inputs, hidden, 1)

    def forward(self, *states: Tensor) -> Tensor:
        return self.value(torch.cat(states, dim=1).detach())[:, 0].float()
