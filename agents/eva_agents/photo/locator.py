"""Where to look next in a photograph: by attention, near the last fixation, and not at it again."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from eva_agents.core.episodes import Tensors
from eva_agents.parts.cells import centre_of
from eva_agents.parts.interfaces import Locator
from eva_agents.parts.priority import GaussianMixture
from eva_agents.photo.backbones import HEADS
from eva_agents.photo.config import PhotoConfig

PLACES = 32  # on each side of the map
SHORTEST = 0.06  # added to a saccade's length, before its logarithm is taken
NEVER = 1e3  # taken off the logits of the margins


class AttentionMap(Locator):
    """Labels can teach it the share of each attention head, and a pull to the likeliest class."""

    points: Tensor

    def __init__(self, config: PhotoConfig) -> None:
        super().__init__()
        self.config = config
        self.heads, self.pull = nn.Parameter(torch.zeros(HEADS)), nn.Parameter(torch.zeros(()))
        places = centre_of(torch.arange(PLACES**2), PLACES**2)
        self.register_buffer("points", places, persistent=False)

    def initial_state(self, observation: Tensors) -> Tensors:
        """It also reads `attention` (N, HEADS, h, w) and the best `class_map` (N, h, w)."""
        overview, attention = observation["overview"], observation["attention"]
        shares = (attention - NEVER * _margins(overview, attention.shape[-1])).flatten(2).softmax(2)
        mixed = (self.heads.softmax(dim=0)[:, None] * shares).sum(dim=1).view_as(attention[:, 0])
        attended = (_on_places(mixed).clamp(min=0) + 1e-5).log()
        evidence = _on_places(observation["class_map"])
        evidence = functional.layer_norm(evidence, evidence.shape[1:])
        outer = self.config.centre_bias * self.points.square().sum(dim=1)
        worth = self.config.sharpness * attended + self.pull * evidence - outer
        worth = worth - NEVER * _margins(overview, PLACES).flatten(1)
        return {"worth": worth, "visited": torch.zeros_like(worth)}

    def forward(
        self, hidden: Tensor, sigma: Tensor, location: Tensor, state: Tensors
    ) -> tuple[GaussianMixture, Tensors]:
        config, lengths = self.config, (location[:, None] - self.points).square().sum(dim=2).sqrt()
        bump = (-(lengths / config.inhibition_width).square().clamp(max=60) / 2).exp()
        visited = state["visited"] + bump
        cost = config.inhibition * visited + config.nearness * (lengths + SHORTEST).log()
        return GaussianMixture(state["worth"] - cost, self.points, sigma), {"visited": visited}


def _on_places(maps: Tensor) -> Tensor:
    return functional.interpolate(maps[:, None], PLACES, mode="bicubic").flatten(1)


def _margins(overview: Tensor, side: int) -> Tensor:
    """(N, 1, side, side): 1 where the row or the column through a cell's centre is all black."""
    middles = (
        (2 * torch.arange(side, device=overview.device) + 1) * overview.shape[-1] // (2 * side)
    )
    rows, columns = (overview.amax(dim=(1, axis))[:, middles] == 0 for axis in (3, 2))
    return (rows[:, None, :, None] | columns[:, None, None]).float()
