"""A feature extractor made for glimpses. The library's own CNN needs 36 × 36 pixels."""

import math

import torch
from gymnasium import spaces
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

from eva_agents.core.episodes import Tensors
from eva_agents.parts.cnn import standardized
from eva_agents.parts.encoder import every_scale

WHERE = 32  # features of the location and the time


class GlimpseExtractor(BaseFeaturesExtractor):
    """A CNN reads the canvas and a linear layer the glimpse; with no canvas, the CNN reads that."""

    def __init__(self, space: spaces.Dict, channels: tuple[int, int], hidden: int) -> None:
        super().__init__(space, hidden + WHERE)
        blank = {key: torch.zeros(1, *box.shape or ()) for key, box in space.items()}
        glimpse = every_scale(blank)
        picture = blank.get("canvas", glimpse)
        self.cnn = nn.Sequential(
            nn.Conv2d(picture.shape[1], channels[0], 4, stride=2, padding=1),
            nn.ReLU(),
            nn.Conv2d(*channels, 3, stride=2, padding=1),
            nn.ReLU(),
            nn.AdaptiveMaxPool2d(2),
            nn.Flatten(),
        )
        self.glimpse = nn.Linear(math.prod(glimpse.shape), hidden // 2)
        self.join = nn.Sequential(
            nn.Linear(4 * channels[1] + hidden // 2, hidden), nn.LayerNorm(hidden), nn.ReLU()
        )
        self.where = nn.Sequential(nn.Linear(4, WHERE), nn.ReLU())

    def forward(self, observation: Tensors) -> Tensor:
        glimpse, time = standardized(every_scale(observation)), observation["time"]
        picture = standardized(observation["canvas"]) if "canvas" in observation else glimpse
        shapes = self.cnn(picture.contiguous(memory_format=torch.channels_last))
        what = self.join(torch.cat([shapes, self.glimpse(glimpse.flatten(1)).relu()], dim=1))
        # Only the last action is paid for, so that step is marked.
        where = self.where(torch.cat([observation["location"], time, time.floor()], dim=1))
        return torch.cat([what, where], dim=1)
