"""Feature extractors for glimpses, which are too small for Stable-Baselines3's own CNN.

That CNN needs at least 36 × 36 pixels.
"""

import math

import torch
from gymnasium import spaces
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

from eva_agents.core.episodes import Tensors
from eva_agents.parts.cnn import WhitenedConv2d, standardized
from eva_agents.parts.encoder import every_scale
from eva_agents.parts.layers import mlp
from eva_agents.parts.pooling import MaxPoolTo
from eva_agents.parts.search import CELL_UNITS, Matcher, cell_colours

WHERE = 32  # features of the location and the time
CLOCK = 4.0  # the scale of the one-hot step number, so that it stands out among the features


class GlimpseExtractor(BaseFeaturesExtractor):
    """A CNN on the canvas, or else on the glimpse, and a linear layer on the glimpse."""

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
            MaxPoolTo(2),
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
        # Only the last action is rewarded, so a feature marks that step.
        where = self.where(torch.cat([observation["location"], time, time.floor()], dim=1))
        return torch.cat([what, where], dim=1)


class TowerExtractor(BaseFeaturesExtractor):
    """Separate CNNs on the canvas and on the glimpse, without pooling, followed by one layer.

    It has more weights than `GlimpseExtractor`, and learns where things are as well as what they
    are. The step number is appended as a one-hot vector. Without it, a policy cannot learn a
    sequence of locations, and keeps returning to the best one or two.
    """

    def __init__(
        self,
        space: spaces.Dict,
        channels: tuple[int, int],
        hidden: int,
        glimpses: int,
        scale: float = 1,
    ) -> None:
        super().__init__(space, hidden + glimpses)
        self.glimpses, self.scale = glimpses, scale
        pictures = self._pictures(
            {key: torch.zeros(1, *box.shape or ()) for key, box in space.items()}
        )
        self.towers = nn.ModuleList(_tower(picture.shape[1], channels) for picture in pictures)
        width = sum(tower(x).numel() for tower, x in zip(self.towers, pictures, strict=True))
        self.what, self.where = nn.Linear(width, hidden), nn.Linear(3, hidden, bias=False)
        self.output = nn.Sequential(nn.LayerNorm(hidden), nn.ReLU())

    def forward(self, observation: Tensors) -> Tensor:
        pairs = zip(self.towers, self._pictures(observation), strict=True)
        maps = torch.cat([tower(x).permute(0, 2, 3, 1).flatten(1) for tower, x in pairs], dim=1)
        where = torch.cat([observation["location"], 2 * observation["time"] - 1], dim=1)
        numbers = torch.arange(1, self.glimpses + 1, device=maps.device)
        clock = (observation["time"] * self.glimpses).round() == numbers
        features = self.output(self.what(maps) + self.where(where))
        return self.scale * torch.cat([features, CLOCK * clock], dim=1)

    def _pictures(self, observation: Tensors) -> list[Tensor]:
        pictures = [every_scale(observation), *[x for k, x in observation.items() if k == "canvas"]]
        return [(4 * x - 1).contiguous(memory_format=torch.channels_last) for x in pictures]


class SearchExtractor(BaseFeaturesExtractor):
    """A feature for each cell of the overview, and some that compare the fovea with the target.

    A cell's feature is computed from its colour, the target's colour, and how much of the cell has
    been seen.
    """

    def __init__(self, space: spaces.Dict, hidden: int) -> None:
        channels, rows, columns = space["overview"].shape or ()
        super().__init__(space, rows * columns + hidden)
        self.grid = rows, columns
        self.cells, self.matcher = mlp(2 * channels + 1, CELL_UNITS, 1), Matcher(channels, hidden)

    def forward(self, observation: Tensors) -> Tensor:
        seen = observation.get("canvas", 0 * observation["overview"])[:, -1:]
        seen = nn.functional.adaptive_avg_pool2d(seen, self.grid).flatten(2).mT
        cells = self.cells(torch.cat([cell_colours(observation), seen], dim=2))[..., 0]
        return torch.cat([cells, self.matcher(observation)], dim=1)


def _tower(inputs: int, channels: tuple[int, int]) -> nn.Sequential:
    first = WhitenedConv2d(inputs, channels[0], 4, 2, 1)
    return nn.Sequential(first, nn.ReLU(), nn.Conv2d(*channels, 3, stride=2, padding=1), nn.ReLU())
