"""A rival that takes no glimpses: one CNN scores every location of the overview."""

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

FLOOR = -2.0  # A class counts as absent if no cell scores it above this.
# The biases set the detection threshold. Only the last stage trains them, so they must learn fast.
BIAS_SPEED = 10


class Detector(Agent):
    """Each cell scores each class, and a class's highest score is its logit.

    If the data has boxes, they supervise the cells' scores. The phase "crops" trains on that loss
    alone and on crops of the overview, which is far cheaper.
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
        if self.config.floor:  # Boxes train the cells better than the image's label does.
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
        """Return crops around each box and at random, with each crop's axes and boxes."""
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
