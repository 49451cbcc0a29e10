"""A square grid of cells over the image, numbered in reading order."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.distributions import Distribution
from torch.nn import functional

from eva_agents.parts.priority import draw, entropy_of


class Cells(Distribution):
    """A choice among the centres of a square grid's cells, by `logits` (N, cells)."""

    def __init__(self, logits: Tensor) -> None:
        super().__init__(logits.shape[:1], torch.Size([2]), validate_args=False)
        self.logits = logits

    @property
    def mode(self) -> Tensor:
        return centre_of(self.logits.argmax(dim=1), self.logits.shape[1])

    def sample(self, sample_shape: Any = ()) -> Tensor:
        return centre_of(draw(self.logits, sample_shape), self.logits.shape[1])

    def log_prob(self, value: Tensor) -> Tensor:
        return self.logits.log_softmax(dim=1).gather(1, cell_of(value, self.logits.shape[1]))[:, 0]

    def masses(self, side: int) -> Tensor:
        """(N, side, side), with each cell's probability spread over it."""
        own = math.isqrt(self.logits.shape[1])
        shares = self.logits.float().softmax(dim=1).view(-1, own, own)
        return functional.adaptive_avg_pool2d(shares, side) * (own / side) ** 2

    def entropy(self) -> Tensor:
        return entropy_of(self.logits)


def centre_of(numbers: Tensor, cells: int) -> Tensor:
    """(..., 2): the fixation at the centre of each numbered cell."""
    side = math.isqrt(cells)
    return (2 * torch.stack([numbers % side, numbers // side], dim=-1) + 1) / side - 1


def cell_of(fixations: Tensor, cells: int) -> Tensor:
    """(N, 1): the cell, in reading order, in which each fixation (N, 2) lies."""
    side = math.isqrt(cells)
    columns, rows = ((fixations + 1) / 2 * side).long().clamp(0, side - 1).split(1, dim=1)
    return rows * side + columns
