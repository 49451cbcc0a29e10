"""Control fixations that ignore the image. A learned policy has to beat them."""

import functools

import torch
from torch import Tensor
from torch.nn import functional

from eva_gym.basics.grids import grid_points


def control_fixations(kind: str, time: Tensor, glimpses: int, reach: tuple[float, float]) -> Tensor:
    """Return the next fixations (N, 2), given the observations' `time` (N, 1).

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
    """Return the later fixations of a grid that starts at `first` (N, 2) and wraps around."""
    scale, grid = _constants(reach, glimpses, first.device)
    offsets = (grid[1:] - grid[0])[:, None] * scale
    return list((first + offsets + scale) % (2 * scale).clamp(min=1e-6) - scale)


def box_centres(boxes: Tensor, count: int) -> Tensor:
    """Return `count` centres of boxes (N, K, 5): boxes with a class, then the others, then NaN."""
    ranks = (boxes[..., 4].clamp(max=0) + torch.rand_like(boxes[..., 4])).nan_to_num(-2)
    order = ranks.argsort(dim=1, descending=True)[:, :count, None]
    centres = ((boxes[..., :2] + boxes[..., 2:4]) / 2).take_along_dim(order, dim=1)
    return functional.pad(centres, (0, 0, 0, count - centres.shape[1]), value=torch.nan)


@functools.lru_cache(maxsize=16)  # Caching avoids a copy to the device at each step.
def _constants(
    reach: tuple[float, float], count: int, device: torch.device
) -> tuple[Tensor, Tensor]:
    return torch.tensor(reach, device=device), torch.tensor(grid_points(count), device=device)
