"""A fixation policy for large scenes: a score for each place of the overview.

A place's score is its worth minus an inhibition where the eye has been. A CNN reads the worth from
the overview, and each glimpse then revises it nearby. One reward for an episode says almost nothing
about thousands of places, so the map learns from boxes or labels instead of REINFORCE.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from eva_agents.core.episodes import Episodes, Tensors
from eva_agents.core.recipe import Recipe
from eva_agents.core.spec import Spec
from eva_agents.parts.cnn import StridedCnn
from eva_agents.parts.interfaces import Locator
from eva_agents.parts.places import (
    FIRST_LOGIT,
    Axes,
    bumps,
    cell_axes,
    focal_loss,
    heat_map,
    image_extent,
    worths_of,
)
from eva_agents.parts.priority import GaussianMixture

MEMORY_WIDTHS = (1.0, 3.0)  # of what a glimpse writes into the map, in radii of the fovea


class Scout(nn.Module):
    """A CNN that gives each place's worth (N, H, W) as a logit. A place is `cell` pixels wide.

    With `contrast` it starts from the log of the local variance, as bottom-up saliency does.
    """

    def __init__(
        self,
        inputs: int,
        channels: tuple[int, ...],
        strides: tuple[int, ...],
        cell: int,
        contrast: bool,
    ) -> None:
        super().__init__()
        self.cell, self.contrast, self.parts = cell, contrast, math.prod(strides) // cell
        self.cnn = StridedCnn(inputs, channels, strides)
        self.worth = nn.Conv2d(channels[-1], self.parts**2, 1, bias=False)
        nn.init.zeros_(self.worth.weight)

    def forward(self, overview: Tensor) -> Tensor:
        worth = functional.pixel_shuffle(self.worth(self.cnn(overview)).float(), self.parts)
        rows, columns = (math.ceil(side / self.cell) for side in overview.shape[2:])
        start = self._log_variance(overview) if self.contrast else FIRST_LOGIT
        return (worth[:, :, :rows, :columns] + start)[:, 0]

    def _log_variance(self, overview: Tensor) -> Tensor:
        grey, cell = overview.mean(dim=1, keepdim=True), self.cell
        moments = functional.avg_pool2d(torch.cat([grey, grey**2], dim=1), cell, ceil_mode=True)
        mean, square = functional.avg_pool2d(moments, 3, 1, 1, count_include_pad=False).chunk(2, 1)
        return ((square - mean**2).clamp(min=0) + 1e-6).log()


class ScoreMap(Locator):
    """A locator whose state has the maps `worth` and `visited` (N, H, W), and axes `xs`, `ys`."""

    def __init__(self, inputs: int, spec: Spec, config: Any) -> None:
        """`config` has the fields of `EvaConfig` that describe the scout and the inhibition."""
        super().__init__()
        self.spec, self.cell, self.inhibition = spec, config.cell, config.inhibition
        _ = spec.needed_overview_shape  # This raises an error if there is no overview.
        layers = config.scout_channels, config.scout_strides
        self.scout = Scout(spec.channels, *layers, config.cell, contrast=not self.needs_boxes)
        self.widths = (config.inhibition_width, *MEMORY_WIDTHS)
        self.memory = nn.Linear(inputs, len(MEMORY_WIDTHS))
        for weight in self.memory.parameters():
            nn.init.zeros_(weight)

    def initial_state(self, observation: Tensors) -> Tensors:
        worth = self.scout(observation["overview"])
        extent = image_extent(observation, self.spec)
        xs, ys = cell_axes(extent, self.spec, self.cell, worth.shape[1:])
        margins = (ys.abs() > 1)[:, :, None] | (xs.abs() > 1)[:, None]
        radius = self.spec.fovea / extent
        return {"worth": worth, "visited": 1e3 * margins, "xs": xs, "ys": ys, "radius": radius}

    def forward(
        self, hidden: Tensor, sigma: Tensor, location: Tensor, state: Tensors
    ) -> tuple[GaussianMixture, Tensors]:
        """Return the next fixation's distribution after a glimpse, and the map's new state."""
        axes, count = axes_of(state), len(self.widths)
        spreads = torch.stack([width * state["radius"] for width in self.widths], dim=1)
        strengths = self.memory(hidden).float()
        weights = [functional.pad(strengths, (1, 0)), torch.eye(count, device=hidden.device)[0]]
        weights_by_map = torch.stack(torch.broadcast_tensors(*weights), dim=1)
        written, visit = bumps(axes, location[:, None], spreads, weights_by_map).unbind(1)
        worth, visited = state["worth"] + written, state["visited"] + visit.detach()
        points = torch.stack(torch.broadcast_tensors(axes[0][:, None], axes[1][:, :, None]), dim=3)
        scores = (worth - self.inhibition * visited).flatten(1)
        new = {"worth": worth, "visited": visited}
        return GaussianMixture(scores, points.flatten(1, 2), sigma), new


class MapFromBoxes(ScoreMap):
    """A score map that learns whether a box lies at each place."""

    needs_boxes = True

    def loss_terms(self, episodes: Episodes, recipe: Recipe) -> Tensors:
        if len(episodes.steps) < 2 or (boxes := episodes.boxes) is None:
            return {}
        heat = heat_map(axes_of(episodes.steps[0].state), boxes, worths_of(boxes))[:, 0]
        worth = episodes.stacked("worth")[:-1]
        unseen = (1 - episodes.stacked("visited")[:-1]).clamp(min=0)
        return {"map": (unseen * focal_loss(worth, heat.expand_as(worth))).sum(dim=(2, 3)).mean()}


class MapFromLabels(ScoreMap):
    """A score map that learns how informative a glimpse at each place is about the class."""

    def loss_terms(self, episodes: Episodes, recipe: Recipe) -> Tensors:
        if len(episodes.steps) < 2:
            return {}
        # The divergence from the mean belief is the gain in log p(label), without its noise.
        beliefs = episodes.stacked("evidence").detach().softmax(dim=2)
        ratios = beliefs / beliefs.mean(dim=(0, 1)).clamp(min=1e-12)
        gains = torch.xlogy(beliefs, ratios).sum(dim=2) / math.log(max(beliefs.shape[2], 2))
        moves = zip(episodes.steps[:-1], episodes.observations[1:], strict=True)
        expected = torch.stack([worth_at(step.state, seen["location"]) for step, seen in moves])
        return {"map": functional.binary_cross_entropy_with_logits(expected, gains[1:].clamp(0, 1))}


def worth_at(state: Tensors, locations: Tensor) -> Tensor:
    """Return the worth (N,) of the place nearest to each of the locations (N, 2)."""
    xs, ys = axes_of(state)
    column = (xs - locations[:, :1]).abs().argmin(dim=1)
    row = (ys - locations[:, 1:]).abs().argmin(dim=1)
    return state["worth"][torch.arange(len(row), device=row.device), row, column]


def axes_of(state: Tensors) -> Axes:
    return state["xs"], state["ys"]
