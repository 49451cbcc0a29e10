"""Visit the peaks of the scout's map, from the highest down."""

import torch
from torch import Tensor
from torch.nn import functional

from eva_agents.core.episodes import Tensors
from eva_agents.core.spec import Spec
from eva_agents.glance.networks import SCOUT_CELL, Scout
from eva_agents.parts.interfaces import Locator
from eva_agents.parts.priority import GaussianMixture
from eva_gym.envs.scene import margins

FLANK, NEVER = 100.0, 1e4  # penalties for a cell that is not a peak, and for one that is closed
VISITED = 1.5  # a fixation closes this many cells on each side


def peaks_of(maps: Tensor, radius: int = 1) -> tuple[Tensor, Tensor]:
    """Return each cell's logit (N, cells) as a place to look at, and the place (N, cells, 2).

    A cell that is not the highest within `radius` ranks below all that are. A place is (x, y) in
    cells from the top left corner, shifted towards the cell's higher neighbours.
    """
    _, height, width = maps.shape
    side, device = 2 * radius + 1, maps.device
    padded = functional.pad(maps, [radius] * 4, value=-NEVER)
    around = torch.stack(
        [
            padded[:, y : y + height, x : x + width].flatten(1)
            for y in range(side)
            for x in range(side)
        ],
        dim=1,
    )
    steps = torch.arange(-radius, radius + 1, device=device).float()
    shifts = torch.cartesian_prod(steps, steps).flip(1).T @ around.softmax(dim=1)
    rows, columns = (torch.arange(n, device=device).float() + 0.5 for n in (height, width))
    logits = maps.flatten(1)
    logits = logits - FLANK * (logits < around.amax(dim=1))
    return logits, torch.cartesian_prod(rows, columns).flip(1) + shifts.mT


def overview_frame(spec: Spec) -> tuple[tuple[float, float], tuple[float, float]]:
    """Return the overview's centre (x, y), and half of the picture's extent, in its pixels."""
    assert spec.image_size
    height, width = spec.needed_overview_shape
    is_stretched = isinstance(spec.overview, int)
    top, left = (0, 0) if is_stretched else margins(spec.image_size, (height, width))
    return (width / 2, height / 2), (width / 2 - left, height / 2 - top)


class PeakLocator(Locator):
    """A locator that visits peaks. Its state has each cell's `priority` and position `points`."""

    def __init__(self, spec: Spec, pretrained: bool) -> None:
        super().__init__()
        self.scout = Scout(pretrained)
        centre, half = map(torch.tensor, overview_frame(spec))
        self.origin: Tensor
        self.cell: Tensor
        self.register_buffer("origin", -centre / half, persistent=False)
        self.register_buffer("cell", SCOUT_CELL / half, persistent=False)

    def initial_state(self, observation: Tensors) -> Tensors:
        logits, cells = peaks_of(self.scout(observation["overview"]))
        points = self.origin + self.cell * cells
        return {"priority": logits - NEVER * (points.abs().amax(dim=2) > 1), "points": points}

    def forward(
        self, hidden: Tensor, sigma: Tensor, location: Tensor, state: Tensors
    ) -> tuple[GaussianMixture, Tensors]:
        points = state["points"]
        is_near = (points - location[:, None]).abs() < VISITED * self.cell
        priority = state["priority"] - NEVER * (is_near[..., 0] & is_near[..., 1])
        return GaussianMixture(priority, points, sigma), {"priority": priority}
