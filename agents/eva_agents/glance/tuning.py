"""Fine-tune the scout and the reader on crops around the teacher's places."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from eva_agents.glance.agent import EvaGlance
from eva_agents.glance.augmentation import around, blurred, warped_crops, with_ghosts
from eva_agents.glance.config import GlanceRecipe
from eva_agents.glance.locator import overview_frame
from eva_agents.glance.meter import Meter
from eva_agents.glance.networks import SCOUT_CELL
from eva_agents.glance.pictures import Pictures, as_overviews
from eva_agents.glance.teacher import CANDIDATES, Candidates

WEIGHT_DECAY, WARM_UP = 0.05, 0.1

SCOUT_CROP, SCOUT_SIGMA = 80, 2.5  # in the overview's pixels: a crop's side, and a bump's spread
SCOUT_ZOOM, SCOUT_SHIFT = (-0.4, 0.65), 0.35  # The shift is a share of the crop.
ANYWHERE = 0.25  # the share of the scout's crops that are cut at random
PEAK_WEIGHT = 4.0

READER_ZOOM, READER_SHIFT = (-0.6, 0.7), 1 / 6
SMOOTHING = 0.1
NOTHING_SHARE = 0.4  # of the reader's crops
REPICK_AT = (0.35, 0.65)  # shares of its training
DOUBT = -2.0  # the logit of a place that only the scout has proposed


@dataclass
class Tuning:
    agent: EvaGlance
    train: Pictures
    candidates: Candidates
    recipe: GlanceRecipe
    meter: Meter
    flip: bool

    def fit_scout(self, updates: int) -> None:
        """Train the scout to predict a bump at each candidate, as high as the teacher's belief."""
        found, count = self.candidates, max(2, round(0.75 * self.recipe.batch_size))
        overviews = as_overviews(self.train, self.agent.spec.overview)
        centre, half = map(torch.tensor, overview_frame(self.agent.spec))
        places = centre + half * (2 * found.places / self.train.extent - 1)
        worth = found.logits.sigmoid() + 1e-6
        worth[found.targets[:, 0] != found.nothing, 0] = 1
        scout, anywhere = self.agent.locator.scout, round(ANYWHERE * count)

        def loss_at(_: int) -> Tensor:
            drawn = torch.multinomial(worth.flatten(), count, True)
            rows = drawn // CANDIDATES
            centres = places.flatten(0, 1)[drawn] + around(SCOUT_SHIFT * SCOUT_CROP, count, 2)
            centres[:anywhere] = torch.rand(anywhere, 2) * overviews.extent
            crops, origins = warped_crops(
                overviews, rows, centres, SCOUT_CROP, SCOUT_ZOOM, self.flip
            )
            cells = functional.avg_pool2d(origins.movedim(3, 1), SCOUT_CELL)
            squares = (cells[:, None] - places[rows][..., None, None]).square().sum(dim=2)
            bumps = (-squares / (2 * SCOUT_SIGMA**2)).clamp(min=-30).exp()
            wanted = (bumps * worth[rows][..., None, None]).amax(dim=1).to(crops)
            with self.meter.autocast():
                logits = scout(crops)
            weight = wanted.new_tensor(PEAK_WEIGHT)
            return functional.binary_cross_entropy_with_logits(logits, wanted, pos_weight=weight)

        self._descend("scout", scout, updates, count, loss_at)

    def fit_reader(self, updates: int, side: int, scouted: Tensor) -> None:
        """Train the reader on crops of `side` pixels. `scouted` (N, K, 2) has the scout's places.

        At first, only a picture's best place gets its label. Later the reader adds the places that
        it reads as that label, and trains more on the empty places that fool it.
        """
        found, count = self._with_more(scouted), max(2, self.recipe.batch_size)
        is_empty, rank = found.targets == found.nothing, torch.arange(found.targets.shape[1])
        is_given = found.boxed | (rank == 0)
        chances = _balanced(torch.where(is_empty, 1 / (1 + rank % CANDIDATES), is_given), found)

        def draw(chances: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            drawn = torch.multinomial(chances.flatten(), count, True)
            return (
                drawn // len(rank),
                found.places.flatten(0, 1)[drawn],
                found.targets.flatten()[drawn],
            )

        def loss_at(update: int) -> Tensor:
            if update and update in [round(share * updates) for share in REPICK_AT]:
                chances.copy_(_repicked(self._beliefs(found.places, side), found, is_given))
            rows, places, targets = draw(chances)
            places = places + around(READER_SHIFT * side, count, 2)
            crops, _ = warped_crops(self.train, rows, places, side, READER_ZOOM, self.flip)
            ghosts = self.train.crops(*draw(chances * is_empty + 1e-12)[:2], side)
            crops = with_ghosts(blurred(crops), ghosts)
            with self.meter.autocast():
                logits = self.agent.reader.one_crop(crops)
            return functional.cross_entropy(
                logits, targets.to(logits.device), label_smoothing=SMOOTHING
            )

        self._descend("reader", self.agent.reader, updates, count, loss_at)

    def _with_more(self, scouted: Tensor) -> Candidates:
        """Add the scout's places. With no background class, add random ones as empty instead."""
        found = self.candidates
        targets = self.train.labels[:, None].expand(scouted.shape[:2])
        if found.nothing == len(self.agent.spec.classes):
            scouted = torch.rand_like(scouted) * self.train.extent
            targets = found.nothing.expand_as(targets)
        more = scouted, torch.full(targets.shape, DOUBT), targets, torch.zeros_like(targets).bool()
        places, logits, targets, boxed = (
            torch.cat(pair, dim=1) for pair in zip(found, more, strict=False)
        )
        return Candidates(places, logits, targets, boxed, found.nothing)

    @torch.no_grad()
    def _beliefs(self, places: Tensor, side: int) -> Tensor:
        """Return the reader's probabilities (N, K, outputs) at places (N, K, 2)."""
        reader, found = self.agent.reader.eval(), []
        for rows in torch.arange(len(places)).split(4):
            crops = self.train.crops(
                rows.repeat_interleave(places.shape[1]), places[rows].flatten(0, 1), side
            )
            with self.meter.autocast():
                found.append(reader.one_crop(crops).softmax(dim=1).cpu())
        reader.train()
        return torch.cat(found).unflatten(0, places.shape[:2])

    def _descend(
        self, name: str, net: nn.Module, updates: int, count: int, loss_at: Callable[[int], Tensor]
    ) -> None:
        def rate(done: float) -> float:
            falling = (1 + math.cos(math.pi * max(0, done - WARM_UP) / (1 - WARM_UP))) / 2
            return self.recipe.lr * min(0.04 + done / WARM_UP, falling)

        net.train().to(memory_format=torch.channels_last)
        optimizer = torch.optim.AdamW(net.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
        self.meter.descend(name, optimizer, rate, updates, count, loss_at)
        net.eval().zero_grad()


def _repicked(beliefs: Tensor, found: Candidates, is_given: Tensor) -> Tensor:
    own = beliefs.take_along_dim(found.targets[..., None], dim=2)[..., 0]
    agrees = (beliefs.argmax(dim=2) == found.targets) & (own > 0.4)
    added = agrees * own * (found.logits - DOUBT).sigmoid()
    shows_something = 1 - beliefs[..., int(found.nothing)]
    given = torch.where(found.boxed, 1, 0.1 + shows_something)
    fooled = 0.05 + (1 - own / (1 - SMOOTHING)).clamp(min=0)
    is_empty = found.targets == found.nothing
    return _balanced(torch.where(is_empty, fooled, torch.where(is_given, given, added)), found)


def _balanced(weights: Tensor, found: Candidates) -> Tensor:
    """Scale the weights (N, K) so that empty crops get NOTHING_SHARE and classes are equal."""
    totals = torch.bincount(found.targets.flatten(), weights.flatten()).clamp(min=1e-9)
    others = max(1, len(found.targets.unique()) - 1)
    shares = torch.where(
        found.targets == found.nothing, NOTHING_SHARE, (1 - NOTHING_SHARE) / others
    )
    return shares * weights / totals[found.targets]
