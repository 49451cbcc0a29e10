"""Covert attention: find the object inside a glimpse, and pass it on centred and at one size.

A classifier needs far fewer examples of such crops than of whole glimpses. This is a spatial
transformer (Jaderberg et al., 2015) that is trained on boxes. Coordinates run from -1 to 1 across
the fovea.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from eva_agents.core.episodes import Episodes, Tensors
from eva_agents.core.recipe import Recipe
from eva_agents.core.spec import Spec
from eva_agents.parts.cnn import StridedCnn
from eva_agents.parts.interfaces import Head
from eva_agents.parts.places import (
    FIRST_LOGIT,
    Axes,
    boxes_in_fovea,
    focal_loss,
    heat_map,
    worths_of,
)

CHANNELS, STRIDES, CELL = (20, 24, 32, 32, 32), (2, 2, 2, 1, 1), 8
SHARE = 0.8  # of the object that a crop shows
JITTER = 0.05  # of a crop's place and size in training, in the object's radii


class Zoom(Head):
    needs_boxes = True
    crop: Tensor  # (2, side²): the x and y of a crop's pixels, in radii of the object

    def __init__(self, spec: Spec, side: int) -> None:
        super().__init__()
        self.spec, self.side, self.cnn = spec, side, StridedCnn(spec.channels, CHANNELS, STRIDES)
        self.head = nn.Conv2d(CHANNELS[-1], 4, 1, bias=False)
        nn.init.zeros_(self.head.weight)
        ticks = SHARE * ((2 * torch.arange(side) + 1) / side - 1)
        self.register_buffer("crop", torch.cartesian_prod(ticks, ticks).flip(1).T, persistent=False)

    def prepare(self, observation: Tensors) -> Tensors:
        """Return the crop `zoomed`, its `focus` (N, 2), and each cell's `guesses` (N, 4, H, W).

        A guess is the logit that an object is there, its x and y, and the log of its radius.
        """
        fovea = observation["fovea"]
        logit, across, down, size = self.head(self.cnn(fovea)).float().unbind(1)
        xs, ys = _axes(logit, fovea.shape[-1])
        x, y = xs[:, None] + across / 4, ys[:, :, None] + down / 4
        guesses = torch.stack([logit + FIRST_LOGIT, x, y, size / 2 - 0.5], dim=1)
        best = logit.flatten(1).argmax(dim=1)[:, None, None]
        chosen = guesses.detach().flatten(2).take_along_dim(best, dim=2)[:, 1:]  # (N, 3, 1)
        noise = JITTER * self.training * torch.randn_like(chosen)
        radius = (chosen[:, 2:] + noise[:, 2:]).clamp(-3, 1).exp()
        focus = chosen[:, :2] + radius * noise[:, :2]
        grid = (focus + radius * self.crop).mT.unflatten(1, (self.side, self.side))
        zoomed = functional.grid_sample(fovea, grid.float(), "bilinear", "border", False)
        return {"zoomed": zoomed, "focus": focus[..., 0], "guesses": guesses}

    def forward(self, logits: Tensor, glimpse: Tensors, state: Tensors) -> tuple[Tensor, Tensors]:
        return logits, {name: glimpse[name] for name in ("focus", "guesses")}

    def loss_terms(self, episodes: Episodes, recipe: Recipe) -> Tensors:
        if "guesses" not in episodes.steps[0].state:  # The phase "encoder" skips the heads.
            return {}
        guesses, boxes = (
            episodes.stacked("guesses").flatten(0, 1),
            boxes_in_fovea(episodes, self.spec),
        )
        return {"zoom": zoom_loss(guesses, boxes, self.spec.fovea) / len(episodes.labels)}


def zoom_loss(guesses: Tensor, boxes: Tensor, fovea: int) -> Tensor:
    """Return the loss summed over N glimpses. `boxes` (N, K, 5) are in the fovea's coordinates."""
    axes = xs, ys = _axes(guesses[:, 0], fovea)
    found = focal_loss(guesses[:, 0], heat_map(axes, boxes, worths_of(boxes))[:, 0]).sum()
    # Each cell near a box's centre learns the nearest box.
    low, high = boxes[..., :4].nan_to_num(9).chunk(2, dim=2)
    centres, radii = (low + high) / 2, (high - low).mean(dim=2, keepdim=True).clamp(min=0.1) / 2
    cells = torch.stack(torch.broadcast_tensors(xs[:, None], ys[:, :, None]), dim=3).flatten(1, 2)
    distance, nearest = (cells[:, :, None] - centres[:, None]).norm(dim=3).min(dim=2, keepdim=True)
    centre, radius = (each.take_along_dim(nearest, dim=1) for each in (centres, radii))
    guessed = guesses.flatten(2).mT
    errors = torch.cat([(guessed[..., 1:3] - centre) / radius, guessed[..., 3:] - radius.log()], 2)
    near = distance < (0.6 * radius).clamp(min=2 * CELL / fovea)
    return found + ((errors.abs() * near).sum(dim=(1, 2)) / near.sum(dim=(1, 2)).clamp(min=1)).sum()


def _axes(maps: Tensor, fovea: int) -> Axes:
    axis = torch.arange(CELL, 2 * CELL * maps.shape[-1], 2 * CELL, device=maps.device) / fovea - 1
    return (axis.expand(maps.shape[0], -1),) * 2
