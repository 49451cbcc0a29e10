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


class VisitedMap(nn.Module):
    """A coarse map of where the agent has looked, in [0, 1], for inhibition of return."""

    centres: Tensor

    def __init__(self, side: int) -> None:
        super().__init__()
        steps = (2 * torch.arange(side) + 1) / max(1, side) - 1
        self.register_buffer("centres", torch.cartesian_prod(steps, steps), persistent=False)
        self.side = side

    def forward(self, visited: Tensor, location: Tensor) -> Tensor:
        """The map (N, side²) with a bump, about a cell wide, added at each location (N, 2)."""
        distance = (location[:, None] - self.centres).square().sum(dim=2)
        return visited.lerp(torch.ones_like(visited), torch.exp(-distance * self.side**2 / 3))
