"""Saccader (Elsayed et al., 2019): score every cell of the image, then choose which ones count."""

import math
from itertools import pairwise
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from eva_agents.core.agent import Agent
from eva_agents.core.episodes import Episodes, Step, Tensors
from eva_agents.core.recipe import Recipe
from eva_agents.core.spec import Spec
from eva_agents.parts.backbone import Backbone
from eva_agents.parts.cells import Cells, cell_of, centre_of
from eva_agents.parts.cnn import standardized
from eva_agents.rivals.configs import SaccaderConfig

MASK = 1e4  # how much a visit lowers a cell's logit


class Saccader(Agent):
    """Saccader reads only the overview. Its answer is the mean of the visited cells' scores.

    The recipe's stages set `phase`. "cnn" trains the CNN on all cells. "order" freezes the CNN and
    trains the attention to visit the most informative cells first. Any other phase trains both.
    """

    config_type = SaccaderConfig
    default_sensing: ClassVar[dict[str, Any]] = {"overview": "full"}

    def __init__(self, spec: Spec, config: SaccaderConfig | None = None) -> None:
        config = config or SaccaderConfig()
        super().__init__(spec, config)
        self.cnn = Representation(spec, config)
        self.attention = Attention(self.cnn.width, config.attention)

    def initial_state(self, observation: Tensors) -> Tensors:
        learns = self.training and self.phase != "order"
        with torch.set_grad_enabled(learns and torch.is_grad_enabled()):
            features, scores = self.cnn.train(learns)(observation["overview"])
        scores = scores.flatten(2).mT.float()  # (N, cells, classes)
        state = {"scores": scores, "visits": torch.zeros_like(scores[:, :, 0])}
        if not (self.training and self.phase == "cnn"):
            state["keys"] = self.attention.keys(features.detach())
        return state

    def step(self, observation: Tensors, state: Tensors) -> Step:
        scores, cells = state["scores"], state["visits"].shape[1]
        here = cell_of(observation["location"], cells)
        visits = state["visits"].scatter_add(1, here, torch.ones_like(observation["time"]))
        state, no_baseline = state | {"visits": visits}, torch.zeros_like(visits[:, 0])
        if "keys" not in state:
            return Step(scores.mean(dim=1), Cells(-MASK * visits), no_baseline, state)

        logits = (scores * visits[:, :, None]).sum(dim=1) / visits.sum(dim=1, keepdim=True)
        return Step(logits, Cells(self.attention(state["keys"], visits)), no_baseline, state)

    def loss_terms(self, episodes: Episodes, recipe: Recipe) -> Tensors:
        terms = super().loss_terms(episodes, recipe)
        if self.phase == "order":
            scores = episodes.steps[0].state["scores"]
            predicted = scores.mean(dim=1).argmax(dim=1)
            telling = scores.take_along_dim(predicted[:, None, None], dim=2)[:, :, 0]
            surprises = []
            for step in episodes.steps:
                best = (telling - MASK * step.state["visits"]).argmax(dim=1)
                surprises.append(-step.fixation.log_prob(centre_of(best, telling.shape[1])))
            terms["order"] = torch.stack(surprises).mean()
        return terms

    def trace(self, state: Tensors) -> Tensors:
        return {"visits": state["visits"]}


class Representation(nn.Module):
    """A CNN that returns features (N, `width`, G, G) and class scores (N, classes, G, G)."""

    def __init__(self, spec: Spec, config: SaccaderConfig) -> None:
        super().__init__()
        # A ResNet then has stride 4, which gives 8 × 8 cells on CIFAR-10.
        small = spec.needed_overview < 128
        self.maps: nn.Module
        if config.encoder == "compact":
            layers: list[nn.Module] = []
            for inputs, outputs in pairwise([spec.channels, *config.channels]):
                layers += [nn.MaxPool2d(2, ceil_mode=True)] if layers else []
                layers += _convolution(inputs, outputs, 3)
            self.maps, self.width = nn.Sequential(*layers), config.channels[-1]
        else:
            dilated = {"output_stride": 8} if small and config.encoder == "resnet18" else {}
            keywords: dict[str, Any] = {"fine": small, "share": config.share, **dilated}
            self.maps = Backbone(config.encoder, spec.channels, config, **keywords)
            self.width = self.maps.map_width
        self.scores = nn.Conv2d(self.width, len(spec.classes), 1)

    def forward(self, overview: Tensor) -> tuple[Tensor, Tensor]:
        if isinstance(self.maps, Backbone):
            features = self.maps.maps(overview)
        else:
            pixels = standardized(overview).contiguous(memory_format=torch.channels_last)
            features = self.maps(pixels)
        return features, self.scores(features)


class Attention(nn.Module):
    """The attention network, which runs once, and the Saccader cell, which runs at each step."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.what = nn.Sequential(*_convolution(inputs, width, 1))
        self.where = nn.Sequential(
            *_convolution(inputs, width, 1),
            *_convolution(width, width, 3, dilation=2),
            *_convolution(width, width, 1),
            *_convolution(width, width, 3, dilation=2),
        )
        self.mix = nn.Conv2d(2 * width, width, 1)
        self.query = nn.Parameter(torch.randn(width))

    def keys(self, features: Tensor) -> Tensor:
        """Return the keys (N, cells, width), which the Saccader paper calls F."""
        both = torch.cat([self.what(features), self.where(features)], dim=1)
        return self.mix(both).flatten(2).mT

    def forward(self, keys: Tensor, visits: Tensor) -> Tensor:
        """Return the logits (N, cells) for the next cell to visit."""
        mask = MASK * visits
        weights = (keys @ self.query / math.sqrt(len(self.query)) - mask).softmax(dim=1)
        mixture = (weights[:, None] @ keys).softmax(dim=2)  # over channels
        return (keys @ mixture.mT)[:, :, 0].float() - mask


def _convolution(inputs: int, outputs: int, side: int, dilation: int = 1) -> list[nn.Module]:
    padding = dilation * (side // 2)
    convolution = nn.Conv2d(inputs, outputs, side, padding=padding, dilation=dilation, bias=False)
    return [convolution, nn.BatchNorm2d(outputs), nn.ReLU()]
