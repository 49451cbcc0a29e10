"""Choose fixations in a photograph from attention, saccade length and inhibition of return."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from eva_agents.core.episodes import Tensors
from eva_agents.parts.cells import centre_of
from eva_agents.parts.interfaces import Locator
from eva_agents.parts.priority import GaussianMixture
from eva_agents.photo.backbones import HEADS
from eva_agents.photo.config import PhotoConfig

PLACES = 32  # cells along each side of the map
SHORTEST = 0.06  # added to a saccade's length to keep its logarithm finite
NEVER = 1e3  # subtracted from the logits of the black margins


class AttentionMap(Locator):
    """A locator that learns a weight for each attention head, and one for the top class's map."""

    points: Tensor

    def __init__(self, config: PhotoConfig) -> None:
        super().__init__()
        self.config = config
        self.heads, self.pull = nn.Parameter(torch.zeros(HEADS)), nn.Parameter(torch.zeros(()))
        places = centre_of(torch.arange(PLACES**2), PLACES**2)
        self.register_buffer("points", places, persistent=False)

    def initial_state(self, observation: Tensors) -> Tensors:
        """Compute each location's priority logit.

        The observation must also hold `attention` (N, HEADS, h, w) and the most likely class's
        `class_map` (N, h, w).
        """
        overview, attention = observation["overview"], observation["attention"]
        shares = (attention - NEVER * _margins(overview, attention.shape[-1])).flatten(2).softmax(2)
        mixed = (self.heads.softmax(dim=0)[:, None] * shares).sum(dim=1).view_as(attention[:, 0])
        attended = (_on_places(mixed).clamp(min=0) + 1e-5).log()
        evidence = _on_places(observation["class_map"])
        evidence = functional.layer_norm(evidence, evidence.shape[1:])
        worth = self.config.sharpness * attended + self.pull * evidence - self._outer()
        worth = worth - NEVER * _margins(overview, PLACES).flatten(1)
        return {"worth": worth, "visited": torch.zeros_like(worth)}

    def forward(
        self, hidden: Tensor, sigma: Tensor, location: Tensor, state: Tensors
    ) -> tuple[GaussianMixture, Tensors]:
        config, lengths = self.config, (location[:, None] - self.points).square().sum(dim=2).sqrt()
        bump = (-(lengths / config.inhibition_width).square().clamp(max=60) / 2).exp()
        visited, effort = state["visited"] + bump, (lengths + SHORTEST).log()
        cost = config.inhibition * visited + config.nearness * effort
        fixation = GaussianMixture(state["worth"] - cost, self.points, sigma)
        if not self.training and (config.exploration or config.focus != 1):
            outer = self._outer()
            flatter = config.exploring_focus * (state["worth"] + outer) - outer
            flatter = flatter - config.exploring_nearness * effort
            fixation = Exploring(fixation, flatter, config)
        return fixation, {"visited": visited}

    def _outer(self) -> Tensor:
        """Return the centre bias's penalty on each location's logit."""
        return self.config.centre_bias * self.points.square().sum(dim=1)


class Exploring(GaussianMixture):
    """Draw most fixations from the `aimed` distribution, and some by the `flatter` logits (N, K).

    As with an ε-greedy policy, a deterministic agent does not explore.
    """

    def __init__(self, aimed: GaussianMixture, flatter: Tensor, config: PhotoConfig) -> None:
        focused, share = (config.focus * aimed.logits).softmax(dim=1), config.exploration
        mixed = (1 - share) * focused + share * flatter.softmax(dim=1)
        super().__init__(mixed.clamp(min=1e-30).log(), aimed.points, aimed.sigma[:, 0])
        self._aimed = aimed

    @property
    def mode(self) -> Tensor:
        return self._aimed.mode


def _on_places(maps: Tensor) -> Tensor:
    return functional.interpolate(maps[:, None], PLACES, mode="bicubic").flatten(1)


def _margins(overview: Tensor, side: int) -> Tensor:
    """Return (N, 1, side, side): 1 where the row or column through a cell's centre is black."""
    middles = (
        (2 * torch.arange(side, device=overview.device) + 1) * overview.shape[-1] // (2 * side)
    )
    rows, columns = (overview.amax(dim=(1, axis))[:, middles] == 0 for axis in (3, 2))
    return (rows[:, None, :, None] | columns[:, None, None]).float()
