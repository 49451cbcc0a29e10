"""A fixation density in the style of DeepGaze IIE, and a transformer in that of Gazeformer.

Both read a frozen backbone's features (N, channels, G, G). Paths are (N, people, length, 2), and
NaN after their end. Every sampled path starts at the centre, as the agents' do.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from eva_agents.parts.cells import cell_of, centre_of
from eva_agents.parts.priority import draw

GRID = 14  # of the features
CELLS = 28  # on each side of the map from which a fixation is drawn
WIDTH = 48


class Density(nn.Module):
    """One map for an image: a readout of the features, and a learned centre bias."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.readout = nn.Sequential(
            nn.Dropout2d(0.2), nn.Conv2d(channels, 16, 1), nn.GELU(), nn.Conv2d(16, 4, 3, padding=1)
        )
        self.bias = nn.Parameter(torch.zeros(1, 1, 7, 7))

    def logits(self, features: Tensor) -> Tensor:
        """Return the logits (N, CELLS²) of each cell."""
        bias = functional.interpolate(self.bias, CELLS, mode="bilinear")
        return (functional.pixel_shuffle(self.readout(features), 2) + 4 * bias).flatten(1)

    def loss(self, features: Tensor, paths: Tensor) -> Tensor:
        later = paths[:, :, 1:].flatten(1, 2)
        return _surprise(self.logits(features)[:, None].expand(-1, later.shape[1], -1), later)

    def sample(self, features: Tensor, count: int, length: int) -> Tensor:
        drawn = draw(self.logits(features), (count, length - 1)).permute(2, 0, 1)
        return functional.pad(_inside(drawn), (0, 0, 1, 0))


class PathTransformer(nn.Module):
    """A transformer that reads the image and the path so far, and scores the next cell."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.density = Density(channels)
        self.tokens = nn.Sequential(nn.Dropout2d(0.2), nn.Conv2d(channels, WIDTH, 1))
        self.place = nn.Sequential(nn.Linear(2, WIDTH), nn.GELU(), nn.Linear(WIDTH, WIDTH))
        self.decoder = nn.TransformerDecoderLayer(WIDTH, 2, 2 * WIDTH, 0, batch_first=True)
        self.time = nn.Linear(2, WIDTH)
        self.query = nn.Linear(WIDTH, WIDTH + 2)

    def logits(self, features: Tensor, paths: Tensor) -> Tensor:
        """Return the logits (N, people·length, CELLS²) of the fixation after each given one."""
        _, people, length, _ = paths.shape
        device, points = paths.device, paths.nan_to_num().flatten(1, 2)
        places = self.place(3 * _centres(GRID, device))
        image = self.tokens(features).flatten(2).mT + places
        here = cell_of(points.flatten(0, 1), GRID**2).view(len(points), -1, 1)
        # All of an image's people form one sequence, in which each sees only their own past.
        step = torch.arange(people * length, device=device)
        hidden = (step[:, None] // length != step // length) | (step[:, None] < step)
        time = torch.stack([step % length / 10, step % length == 0], dim=1)
        seen = image.take_along_dim(here, dim=1) + self.place(3 * points) + self.time(time)
        query, weights = self.query(self.decoder(seen, image, hidden)).split([WIDTH, 2], dim=2)

        pointed = (query @ image.mT / WIDTH).unflatten(2, (GRID, GRID))
        pointed = pointed.repeat_interleave(2, 2).repeat_interleave(2, 3).flatten(2)
        distances = torch.cdist(points, _centres(CELLS, device)[None])
        nearness = weights[..., :1] * (distances + 0.05).log() + weights[..., 1:] * distances
        return self.density.logits(features)[:, None] + pointed + nearness

    def loss(self, features: Tensor, paths: Tensor) -> Tensor:
        return _surprise(self.logits(features, paths[:, :, :-1]), paths[:, :, 1:].flatten(1, 2))

    def sample(self, features: Tensor, count: int, length: int) -> Tensor:
        paths = features.new_zeros(len(features), count, 1, 2)
        for _ in range(length - 1):
            last = self.logits(features, paths).unflatten(1, (count, -1))[:, :, -1:]
            paths = torch.cat([paths, _inside(draw(last))], dim=2)
        return paths


def _surprise(logits: Tensor, fixations: Tensor) -> Tensor:
    made = ~fixations[..., 0].isnan()
    return functional.cross_entropy(logits[made], cell_of(fixations[made], CELLS**2)[:, 0])


def _centres(side: int, device: torch.device) -> Tensor:
    return centre_of(torch.arange(side**2, device=device), side**2)


def _inside(cells: Tensor) -> Tensor:
    """Sample a uniformly random point in each cell."""
    centres = centre_of(cells, CELLS**2)
    return centres + (2 * torch.rand_like(centres) - 1) / CELLS
