"""Fixations that ignore the image: what a learned policy has to beat."""

import functools
import math

import torch
from torch import Tensor


def control_fixations(kind: str, time: Tensor, glimpses: int, reach: tuple[float, float]) -> Tensor:
    """The next fixations (N, 2), given the observations' `time` (N, 1).

    All keep the fovea inside the image, as the environment's first fixation does.
    """
    if kind == "center":
        return time.new_zeros(len(time), 2)
    scale, grid = _constants(reach, max(1, glimpses - 1), time.device)
    if kind == "random":
        return (torch.rand(len(time), 2, device=time.device) * 2 - 1) * scale
    seen = (time[:, 0] * glimpses).round().long()
    return grid[(seen - 1) % len(grid)] * scale


def spread_fixations(first: Tensor, glimpses: int, reach: tuple[float, float]) -> list[Tensor]:
    """The rest of a grid that is shifted onto the first fixations (N, 2), and wraps around."""
    scale, grid = _constants(reach, glimpses, first.device)
    offsets = (grid[1:] - grid[0])[:, None] * scale
    return list((first + offsets + scale) % (2 * scale).clamp(min=1e-6) - scale)


def grid_points(count: int) -> list[tuple[float, float]]:
    """The centres of `count` cells that tile [-1, 1]² in rows, in reading order."""
    rows = round(math.sqrt(count))
    points = []
    for row in range(rows):
        columns = round(count * (row + 1) / rows) - round(count * row / rows)
        y = (2 * row + 1) / rows - 1
        points += [((2 * column + 1) / columns - 1, y) for column in range(columns)]
    return points


@functools.lru_cache(maxsize=16)  # or each step would copy them to the device
def _constants(
    reach: tuple[float, float], count: int, device: torch.device
) -> tuple[Tensor, Tensor]:
    return torch.tensor(reach, device=device), torch.tensor(grid_points(count), device=device)
