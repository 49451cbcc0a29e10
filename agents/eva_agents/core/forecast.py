"""A distribution over the next fixation, as a map."""

import torch
from torch import Tensor
from torch.distributions import Distribution


def masses(fixation: Distribution, side: int, device: torch.device) -> Tensor:
    """Return the probability (N, side, side) that the fixation falls in each cell of the image.

    Use the distribution's own `masses` method if it has one, or else its density at the cells'
    centres.
    """
    if hasattr(fixation, "masses"):
        return fixation.masses(side)
    steps = (2 * torch.arange(side, device=device) + 1) / side - 1
    densities = fixation.log_prob(torch.cartesian_prod(steps, steps).flip(1)[:, None])
    densities = densities.sum(dim=2) if densities.ndim == 3 else densities
    return densities.float().softmax(dim=0).T.unflatten(1, (side, side))
