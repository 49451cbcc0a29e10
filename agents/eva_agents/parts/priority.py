"""A fixation policy with many peaks: a map of priorities, inhibited where the eye has been.

Where several places are equally worth a look, one Gaussian aims between them, and its mean ends
up returning to the centre. Here μ is one point of a lattice, drawn by its priority.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.distributions import Categorical, Distribution
from torch.nn import functional

from eva_agents.core.episodes import Tensors
from eva_agents.core.spec import Spec
from eva_agents.parts.interfaces import Locator
from eva_agents.parts.layers import mlp, zeros

FIRST_CENTRE_BIAS = 3.0  # the initial value; it is then trained


class PriorityMap(Locator):
    """A locator over `side` × `side` points, which span the places where the fovea fits."""

    points: Tensor
    radius: Tensor

    def __init__(
        self,
        inputs: int,
        hidden: int,
        side: int,
        spec: Spec,
        inhibition: float = 4,
        width: float = 1,
    ) -> None:
        """Build the map. `inhibition` is the initial penalty on a visited place.

        `width` is the spread of that penalty, in radii of the fovea.
        """
        super().__init__()
        reach, steps = torch.tensor(spec.retina.reach(spec.image_size)), torch.linspace(-1, 1, side)
        self.register_buffer("points", torch.cartesian_prod(steps, steps) * reach, persistent=False)
        self.register_buffer("radius", width * (1 - reach), persistent=False)
        self.priority = mlp(inputs + side**2, hidden, side**2)
        self.log_inhibition = nn.Parameter(torch.tensor(math.log(inhibition)))
        self.bias = nn.Parameter(-FIRST_CENTRE_BIAS * self.points.square().sum(dim=1))

    def initial_state(self, observation: Tensors) -> Tensors:
        return zeros(observation, visited=len(self.points))

    def forward(
        self, hidden: Tensor, sigma: Tensor, location: Tensor, state: Tensors
    ) -> tuple["GaussianMixture", Tensors]:
        distances = _squared_distances(location / self.radius, self.points / self.radius)
        bump = torch.exp(-distances.clamp(max=40) / 2)  # Denormal numbers are slow.
        visited = state["visited"] + bump
        wanted = self.priority(torch.cat([hidden, visited], dim=1)).float() + self.bias
        logits = wanted - self.log_inhibition.exp() * visited
        return GaussianMixture(logits, self.points, sigma), {"visited": visited}


class GaussianMixture(Distribution):
    """Gaussians of spread `sigma` (N,) at `points` (K, 2) or (N, K, 2), mixed by `logits` (N, K).

    This is torch's `MixtureSameFamily`, with a mode and without sampling every component.
    """

    def __init__(self, logits: Tensor, points: Tensor, sigma: Tensor) -> None:
        super().__init__(sigma.shape, points.shape[-1:], validate_args=False)
        self.logits, self.points, self.sigma = logits, points, sigma[:, None]

    @property
    def mode(self) -> Tensor:
        """The mean of the likeliest Gaussian."""
        return self._chosen(self.logits.argmax(dim=1))

    @torch.no_grad()
    def sample(self, sample_shape: Any = ()) -> Tensor:
        means = self._chosen(draw(self.logits, sample_shape))
        return means + self.sigma * torch.randn_like(means)

    def log_prob(self, value: Tensor) -> Tensor:
        variance = self.sigma**2
        exponents = (_squared_distances(value, self.points) / variance / 2).clamp(max=40)
        each = self.logits.log_softmax(dim=1) - exponents - (2 * math.pi * variance).log()
        return each.logsumexp(dim=1)

    def masses(self, side: int) -> Tensor:
        """Return a probability map (N, side, side). Mass outside the image goes to its edge."""
        edges = torch.linspace(-1, 1, side + 1, device=self.logits.device)[1:-1]
        below = torch.special.ndtr((edges - self.points[..., None]) / self.sigma[..., None, None])
        within = functional.pad(below, (0, 1), value=1) - functional.pad(below, (1, 0))
        across, down = within.unbind(2)
        return (self.logits.float().softmax(dim=1)[..., None] * down).mT @ across

    def entropy(self) -> Tensor:
        """Return the entropy of the choice of a Gaussian, which is all that the policy controls."""
        return entropy_of(self.logits)

    def _chosen(self, numbers: Tensor) -> Tensor:
        if self.points.ndim == 2:
            return self.points[numbers]
        return self.points[torch.arange(self.points.shape[0], device=numbers.device), numbers]


def entropy_of(logits: Tensor) -> Tensor:
    return Categorical(logits=logits, validate_args=False).entropy()


def draw(logits: Tensor, sample_shape: Any = ()) -> Tensor:
    """Sample indices by the Gumbel-max trick, which unlike `multinomial` never stalls a GPU."""
    noise = torch.rand(*sample_shape, *logits.shape, device=logits.device)
    return (logits - (-noise.log()).log()).argmax(dim=-1)


def _squared_distances(locations: Tensor, points: Tensor) -> Tensor:
    """Return the squared distances (N, K) from locations (N, 2) to points (K, 2) or (N, K, 2)."""
    return (locations[:, :1] - points[..., 0]) ** 2 + (locations[:, 1:] - points[..., 1]) ** 2
