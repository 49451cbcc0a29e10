"""Random changes to crops, so that a few hundred pictures can fine-tune a network."""

import torch
from torch import Tensor
from torch.nn import functional

from eva_agents.glance.pictures import Pictures

TURN = 0.15  # radians
# The largest change of each kind, as the logarithm of a factor.
STRETCH, GAIN, TINT, GAMMA, SATURATION = 0.12, 0.7, 0.1, 0.3, 0.5
BLUR = (0.4, 0.9)  # the share of its side to which a blurred crop is first shrunk
GHOST = 0.3  # the largest weight with which another crop is blended in


def uniform(low: float, high: float, *shape: int) -> Tensor:
    return low + (high - low) * torch.rand(shape)


def around(reach: float, *shape: int) -> Tensor:
    return uniform(-reach, reach, *shape)


def warped_crops(
    pictures: Pictures,
    rows: Tensor,
    places: Tensor,
    side: int,
    zoom: tuple[float, float],
    flip: bool,
) -> tuple[Tensor, Tensor]:
    """Return scaled, turned and recoloured crops, and the place (N, side, side, 2) of each pixel.

    `zoom` is the range of the logarithm of the source area's side divided by the crop's.
    """
    count, wide, centres = len(rows), 2 * side, places.round()
    scale = uniform(*zoom, count).exp() * side / wide
    turn, stretch = around(TURN, count), around(STRETCH, count).exp()
    cos, sin, shift = scale * turn.cos(), scale * turn.sin(), (places - centres) / side
    mirror = around(1, count).sign() if flip else 1
    across = [mirror * cos * stretch, -sin, shift[:, 0]]
    affine = torch.stack([*across, mirror * sin, cos / stretch, shift[:, 1]], dim=1).view(-1, 2, 3)
    grid = functional.affine_grid(affine, [count, 1, side, side], align_corners=False)
    area = pictures.crops(rows, centres, wide)
    crops = functional.grid_sample(area, grid.to(area), "bilinear", "reflection", False)
    return _recoloured(crops), centres[:, None, None] + side * grid


def blurred(crops: Tensor) -> Tensor:
    """Blur half of the crops, as distance would."""
    side, quarters = crops.shape[-1], list(crops.tensor_split(4))
    for number, quarter in enumerate(quarters[:2]):
        smaller = max(1, int(side * uniform(*BLUR, 1)))
        small = functional.interpolate(quarter, smaller, mode="bilinear", antialias=True)
        quarters[number] = functional.interpolate(small, side, mode="bilinear")
    return torch.cat(quarters)


def with_ghosts(crops: Tensor, others: Tensor) -> Tensor:
    """Blend other crops in faintly, so that the background does not reveal the class."""
    brightness, theirs = (
        each.mean(dim=(1, 2, 3), keepdim=True) + 0.004 for each in (crops, others)
    )
    return crops.lerp(
        others * brightness / theirs, uniform(0, GHOST, len(crops), 1, 1, 1).to(crops)
    )


def _recoloured(crops: Tensor) -> Tensor:
    def factors(reach: float, channels: int = 1) -> Tensor:
        return around(reach, len(crops), channels, 1, 1).exp().to(crops)

    grey = crops.mean(dim=1, keepdim=True)
    crops = (grey + (crops - grey) * factors(SATURATION)).clamp(min=1e-5)
    return (factors(GAIN) * factors(TINT, crops.shape[1]) * crops ** factors(GAMMA)).clamp(max=1)
