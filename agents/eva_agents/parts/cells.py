"""A square grid of cells over the image, numbered in reading order."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.distributions import Distribution
from torch.nn import functional

from eva_agents.parts.priority import draw, entropy_of


class Cells(Distribution):
    """A distribution over the centres of a square grid's cells, given by `logits` (N, cells)."""

    def __init__(self, logits: Tensor) -> None:
        super().__init__(logits.shape[:1], torch.Size([2]), validate_args=False)
        self.logits = logits
        """The logit of each cell (N, cells), in reading order."""

    @property
    def mode(self) -> Tensor:
        """The centre (N, 2) of the most likely cell."""
        return centre_of(self.logits.argmax(dim=1), self.logits.shape[1])

    def sample(self, sample_shape: Any = ()) -> Tensor:
        """Sample cells, and return their centres (*sample_shape, N, 2)."""
        return centre_of(draw(self.logits, sample_shape), self.logits.shape[1])

    def log_prob(self, value: Tensor) -> Tensor:
        """Return the log-probability (N,) of the cell that contains each fixation (N, 2)."""
        return self.logits.log_softmax(dim=1).gather(1, cell_of(value, self.logits.shape[1]))[:, 0]

    def masses(self, side: int) -> Tensor:
        """Return a probability map (N, side, side), with each cell's probability spread evenly."""
        own = math.isqrt(self.logits.shape[1])
        shares = self.logits.float().softmax(dim=1).view(-1, own, own)
        return functional.adaptive_avg_pool2d(shares, side) * (own / side) ** 2

    def entropy(self) -> Tensor:
        """Return the entropy (N,) of the choice of a cell, in nats."""
        return entropy_of(self.logits)


def centre_of(numbers: Tensor, cells: int) -> Tensor:
    """Return the fixation (..., 2) at the centre of each numbered cell."""
    side = math.isqrt(cells)
    return (2 * torch.stack([numbers % side, numbers // side], dim=-1) + 1) / side - 1


def cell_of(fixations: Tensor, cells: int) -> Tensor:
    """Return the number (N, 1) of the cell that contains each fixation (N, 2)."""
    side = math.isqrt(cells)
    columns, rows = ((fixations + 1) / 2 * side).long().clamp(0, side - 1).split(1, dim=1)
    return rows * side + columns
