"""The parts with which a recurrent agent searches for the target that its observation shows."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from eva_agents.core.episodes import Episodes, Step, Tensors
from eva_agents.core.recipe import Recipe
from eva_agents.core.spec import Spec
from eva_agents.parts.interfaces import Encoder, Locator, Part
from eva_agents.parts.layers import mlp, zeros
from eva_agents.parts.places import cell_axes
from eva_agents.parts.priority import GaussianMixture
from eva_gym.envs.search import ABSENT, on_target

FILTERS, CELL_UNITS, CELL_FEATURES = 32, 16, 2
ON_TARGET, ELSEWHERE, NOWHERE = range(3)  # what a verifier tells apart
# It stops once it is this sure of its answer. With one item left of 16 and half of the targets
# absent, "absent" is right 94 times in 100, and one more saccade is still worth its cost.
SURE = 0.98


def cell_colours(observation: Tensors) -> Tensor:
    """Return (N, cells, 2C): each overview pixel's colour and the target's, brightened."""
    cells = observation["overview"].flatten(2).mT
    target = observation["target"].mean(dim=(2, 3))[:, None]
    cells, target = (x / x.amax(dim=(1, 2), keepdim=True).clamp(min=1e-6) for x in (cells, target))
    return torch.cat([cells, target.expand_as(cells)], dim=2)


class Matcher(nn.Module):
    """Compares the fovea with the target, wherever in the fovea an item lies."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.filters = nn.Conv2d(channels, FILTERS, 3)
        self.join = nn.Sequential(nn.Linear(3 * FILTERS, width), nn.ReLU())

    def forward(self, observation: Tensors) -> Tensor:
        seen, wanted = (self._read(observation[key]) for key in ("fovea", "target"))
        return self.join(torch.cat([seen, wanted, (seen - wanted).abs()], dim=1))

    def _read(self, pixels: Tensor) -> Tensor:
        maps = self.filters(4 * pixels.contiguous(memory_format=torch.channels_last))
        return functional.max_pool2d(maps, maps.shape[2:]).flatten(1).relu()


class SearchEncoder(Encoder):
    """An encoder whose features compare fovea and target, and whose context reads the overview."""

    def __init__(self, spec: Spec, features: int, context: int) -> None:
        super().__init__()
        self.width, self.context_width = features, context
        self.matcher = Matcher(spec.channels, features)
        self.cells = mlp(2 * spec.channels, CELL_UNITS, CELL_FEATURES)
        rows, columns = spec.needed_overview_shape
        periphery = spec.channels * (spec.scales - 1) * spec.fovea**2
        self.context = nn.Linear(rows * columns * CELL_FEATURES + periphery, context)
        self.location = nn.Linear(2, context)

    def forward(self, observation: Tensors) -> tuple[Tensor, Tensor]:
        afar = [self.cells(cell_colours(observation))]
        afar += [observation["periphery"]] if "periphery" in observation else []
        context = self.context(torch.cat([each.flatten(1) for each in afar], dim=1))
        return self.matcher(observation), (context + self.location(observation["location"])).relu()


class TargetMap(Locator):
    """Scores each pixel of the overview by its colour, the target's, and whether the eye was there.

    It learns by REINFORCE alone. Nothing tells it to prefer the target's colour or to avoid visited
    places.
    """

    points: Tensor
    radius: Tensor

    def __init__(self, inputs: int, spec: Spec, config: object) -> None:
        super().__init__()
        if not spec.has_target or spec.image_size is None:
            raise ValueError(
                'score_map="target" is for search in images of one size. Choose another score_map.'
            )
        extent = torch.tensor([spec.image_size[::-1]], dtype=torch.float32)
        xs, ys = cell_axes(extent, spec, 1, spec.needed_overview_shape)
        self.register_buffer("points", torch.cartesian_prod(ys[0], xs[0]).flip(1), persistent=False)
        self.register_buffer("radius", spec.fovea / extent[0], persistent=False)
        self.colours = nn.Linear(2 * spec.channels, CELL_UNITS)
        self.visit = nn.Parameter(torch.randn(CELL_UNITS) / 2)
        self.score = nn.Linear(CELL_UNITS, 1, bias=False)

    def initial_state(self, observation: Tensors) -> Tensors:
        colours = self.colours(cell_colours(observation))
        return zeros(observation, visited=len(self.points)) | {"colours": colours}

    def forward(
        self, hidden: Tensor, sigma: Tensor, location: Tensor, state: Tensors
    ) -> tuple[GaussianMixture, Tensors]:
        in_fovea = ((location[:, None] - self.points).abs() <= self.radius).all(dim=2)
        visited = torch.maximum(state["visited"], in_fovea.float())
        units = (state["colours"] + visited[..., None] * self.visit).relu()
        scores = self.score(units)[..., 0].float()
        return GaussianMixture(scores, self.points, sigma), {"visited": visited}


class Verifier(Part):
    """The part that ends a search. It learns from the labels whether the eye is on the target.

    If targets may be absent, it also learns whether there is one, and gives the answer. For that it
    reads the score of the best remaining place.
    """

    def __init__(self, features: int, states: int, hidden: int, spec: Spec) -> None:
        super().__init__()
        self.may_be_absent = bool(spec.classes)
        self.verdicts = mlp(features + states + 2, hidden, 2 + self.may_be_absent)

    def initial_state(self, observation: Tensors) -> Tensors:
        return zeros(observation, verdict=2 + self.may_be_absent)

    def forward(self, step: Step, glimpse: Tensors, *states: Tensor) -> Step:
        time = glimpse["time"]
        promise = getattr(step.fixation, "logits", 0 * time).detach().amax(dim=1, keepdim=True)
        inputs = torch.cat([glimpse["features"], *states, time, promise], dim=1)
        verdict = self.verdicts(inputs).float().log_softmax(dim=1)
        sureness, logits = verdict[:, ON_TARGET], step.logits
        if self.may_be_absent:
            logits = torch.stack([verdict[:, :NOWHERE].logsumexp(dim=1), verdict[:, NOWHERE]], 1)
            sureness = torch.maximum(sureness, verdict[:, NOWHERE])
        stop = sureness.exp().logit(1e-6) - sureness.new_full((), SURE).logit()
        return replace(step, logits=logits, stop=stop, state=step.state | {"verdict": verdict})

    def loss_terms(self, episodes: Episodes, recipe: Recipe) -> Tensors:
        boxes, active = episodes.boxes, episodes.active
        found = torch.stack([on_target(each["location"], boxes) for each in episodes.observations])
        otherwise = torch.where(episodes.labels == ABSENT, NOWHERE, ELSEWHERE)
        truth = torch.where(found, ON_TARGET, otherwise if self.may_be_absent else ELSEWHERE)
        log_probs = episodes.stacked("verdict").gather(2, truth[..., None])[..., 0]
        return {"verifier": -(log_probs * active).sum() / active.sum()}

    def trace(self, state: Tensors) -> Tensors:
        return {"on_target": state["verdict"][:, ON_TARGET].exp()}
