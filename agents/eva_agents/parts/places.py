"""Maps over the overview: where their cells lie in the image, and what boxes teach them.

Coordinates are those of fixations. A map's are separable: `xs` (N, W) and `ys` (N, H).
"""

import torch
from torch import Tensor
from torch.nn import functional

from eva_agents.core.episodes import Episodes, Tensors
from eva_agents.core.spec import Spec
from eva_gym.basics.arrays import constants

Axes = tuple[Tensor, Tensor]  # xs and ys
FIRST_LOGIT = -4.0  # a cell's logit before training, since few places hold anything
OTHER_WORTH = 0.25  # the weight of an object that belongs to no class


def image_extent(observation: Tensors, spec: Spec) -> Tensor:
    """Return each image's width and height (N, 2) in pixels."""
    if spec.image_size is None:
        return observation["size"].flip(1)
    location = observation["location"]
    return constants(spec.image_size[::-1], location).expand_as(location)


def boxes_in_fovea(episodes: Episodes, spec: Spec) -> Tensor:
    """Return the boxes (T·N, K, 5) at each glimpse, scaled so that its fovea spans -1 to 1."""
    assert episodes.boxes is not None
    corners, kinds = episodes.boxes[..., :4], episodes.boxes[..., 4:]
    locations = torch.stack([seen["location"] for seen in episodes.observations])
    radii = spec.fovea / image_extent(episodes.observations[0], spec)
    corners = (corners - locations.tile(2)[:, :, None]) / radii.tile(2)[:, None]
    return torch.cat([corners, kinds.expand(len(locations), -1, -1, -1)], dim=3).flatten(0, 1)


def cell_axes(extent: Tensor, spec: Spec, cell: int, shape: tuple[int, ...]) -> Axes:
    """Return the centres of a map's cells, each `cell` overview pixels wide.

    The map has the `shape` (H, W). Centres beyond ±1 lie in the overview's black margins.
    """
    sides = constants(spec.needed_overview_shape[::-1], extent)
    covered = extent * (sides / extent).amin(dim=1, keepdim=True)
    if isinstance(spec.overview, int) and spec.image_size:
        covered = sides.expand_as(extent)  # the image is stretched
    xs, ys = (
        (cell * (2 * torch.arange(count, device=extent.device) + 1) - side) / own[:, None]
        for count, side, own in zip(shape[::-1], sides, covered.unbind(1), strict=True)
    )
    return xs, ys


def bumps(axes: Axes, centres: Tensor, spreads: Tensor, weights: Tensor) -> Tensor:
    """Return maps (N, C, H, W) of Gaussians at `centres` (N, K, 2), with `weights` (N, C, K)."""
    across, down = (
        # The clamp keeps out denormal numbers, which are slow.
        (((axis[:, None] - centre) / spread) ** 2 / -2).clamp(min=-30).exp()
        for axis, centre, spread in zip(axes, centres.split(1, 2), spreads.split(1, 2), strict=True)
    )
    return (weights[..., None] * down[:, None]).mT @ across[:, None]


def heat_map(axes: Axes, boxes: Tensor, weights: Tensor) -> Tensor:
    """Return maps (N, C, H, W) with a peak of `weights` (N, C, K) at each box (N, K, 5)."""
    low, high = boxes[..., :4].nan_to_num().chunk(2, dim=2)
    cells = torch.stack(
        [(axis[:, -1] - axis[:, 0]) / max(axis.shape[1] - 1, 1) for axis in axes], 1
    )
    spreads = torch.maximum((high - low) / 6, 0.6 * cells[:, None]).clamp(min=1e-6)
    real = ~boxes[:, None, :, 0].isnan()
    return bumps(axes, (low + high) / 2, spreads, weights * real).clamp(max=1)


def worths_of(boxes: Tensor) -> Tensor:
    """Return how much each box is worth a look (N, 1, K)."""
    return torch.where(boxes[:, None, :, 4] >= 0, 1, OTHER_WORTH)


def focal_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Return Li et al.'s (2020) quality focal loss of each entry, which discounts easy ones."""
    each = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    return each * (logits.sigmoid() - targets) ** 2
