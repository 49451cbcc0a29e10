"""The rival of an agent that looks: one CNN that tries every place of the overview."""

import math
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from eva_agents.core.agent import Agent
from eva_agents.core.controls import box_centres
from eva_agents.core.episodes import Episodes, Step, Tensors
from eva_agents.core.recipe import Recipe
from eva_agents.core.spec import Spec
from eva_agents.parts.cnn import StridedCnn
from eva_agents.parts.locator import staying
from eva_agents.parts.places import FIRST_LOGIT, Axes, cell_axes, focal_loss, heat_map, image_extent
from eva_agents.rivals.configs import DetectorConfig

FLOOR = -2.0  # a class that no cell scores above the floor is not there
BIAS_SPEED = 10  # the biases set the threshold of a detection, and have only the last stage for it


class Detector(Agent):
    """Each cell scores each class, and a class's highest score is its logit.

    Where there are boxes, they teach the cells. In the phase "crops" only that is learned, and on
    parts of the overview, which is far cheaper.
    """

    config_type = DetectorConfig
    config: DetectorConfig
    default_sensing: ClassVar[dict[str, Any]] = {"overview": "full", "glimpses": 1}

    def __init__(self, spec: Spec, config: DetectorConfig | None = None) -> None:
        config = config or DetectorConfig()
        super().__init__(spec, config)
        self.cell, self.shape = math.prod(config.strides), spec.needed_overview_shape
        self.cnn = StridedCnn(spec.channels, config.channels, config.strides)
        self.scores = nn.Conv2d(config.channels[-1], len(spec.classes), 1, bias=False)
        nn.init.zeros_(self.scores.weight)
        self.bias = nn.Parameter(torch.zeros(len(spec.classes)))

    def initial_state(self, observation: Tensors) -> Tensors:
        if self.training and self.phase == "crops":
            return {"logits": self.bias.detach().expand(len(observation["time"]), -1)}
        maps = self._maps(observation["overview"])
        best = maps.amax(dim=(2, 3))
        if self.config.floor:  # boxes teach the cells better than a scene's label can
            best = best.detach().clamp(min=FLOOR)
        return {"logits": best + BIAS_SPEED * self.bias, "maps": maps}

    def step(self, observation: Tensors, state: Tensors) -> Step:
        return staying(state["logits"], observation["location"], state)

    def trace(self, state: Tensors) -> Tensors:
        return {"logits": state["logits"]}

    def loss_terms(self, episodes: Episodes, recipe: Recipe) -> Tensors:
        first, boxes, state = episodes.observations[0], episodes.boxes, episodes.steps[0].state
        terms = super().loss_terms(episodes, recipe) if "maps" in state else {}
        if boxes is None:
            return terms
        extent = image_extent(first, self.spec)
        cells = tuple(math.ceil(side / self.cell) for side in self.shape)
        maps, axes = state.get("maps"), cell_axes(extent, self.spec, self.cell, cells)
        if maps is None:
            crops, axes, boxes = self._crops(first["overview"], axes, boxes)
            maps = self._maps(crops)
        classes = torch.arange(len(self.spec.classes), device=boxes.device)
        heat = heat_map(axes, boxes, (boxes[:, None, :, 4] == classes[:, None]).float())
        terms["map"] = focal_loss(maps, heat).sum() / len(extent)
        terms["class"] = -(heat * maps.log_softmax(dim=1)).sum() / len(extent)
        return terms

    def _maps(self, pixels: Tensor) -> Tensor:
        return self.scores(self.cnn(pixels)).float() + FIRST_LOGIT

    def _crops(self, overview: Tensor, axes: Axes, boxes: Tensor) -> tuple[Tensor, Axes, Tensor]:
        """Around each box and at random, with the axes and the boxes that belong to each."""
        count, cell = self.config.crops, self.cell
        span = min(self.config.crop_side, *self.shape) // cell
        centres = box_centres(boxes, count)
        centres = torch.where(centres.isnan(), 2 * torch.rand_like(centres) - 1, centres)
        starts = []
        for axis, centre, side in zip(axes, centres.split(1, 2), self.shape[::-1], strict=True):
            nearest = (axis[:, None] - centre).abs().argmin(dim=2)
            offsets = torch.randint_like(nearest, span // 4, span - span // 4)
            starts.append((nearest - offsets).clamp(0, side // cell - span))
        crops = [
            image[:, cell * row :, cell * column :][:, : cell * span, : cell * span]
            for image, places in zip(overview, torch.stack(starts, 2).tolist(), strict=True)
            for column, row in places
        ]
        steps = torch.arange(span, device=boxes.device)
        xs, ys = (
            axis.gather(1, (start[..., None] + steps).flatten(1)).view(-1, span)
            for axis, start in zip(axes, starts, strict=True)
        )
        return torch.stack(crops), (xs, ys), boxes.repeat_interleave(count, dim=0)
