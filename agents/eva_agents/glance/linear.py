"""Fit a linear classifier to frozen features, when it is not known which place shows the class."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from eva_agents.glance.config import DownscaledRecipe
from eva_agents.glance.meter import Meter
from eva_agents.glance.networks import BEST_PLACES

WHITENING_SAMPLES = 20_000
FIRST_SHARE = 1 / 8  # of the places, over which a picture's score is pooled at first
Criterion = Callable[[Tensor, Tensor], Tensor]  # from logits and targets to each picture's loss


@dataclass(frozen=True)
class LinearFit:
    name: str
    ridge: float  # on the weights of the whitened features
    floor: float = 0.01  # is added to each variance in whitening
    rate: float = 0.02

    def __call__(
        self,
        features: Tensor,
        targets: Tensor,
        outputs: int,
        criterion: Criterion,
        recipe: DownscaledRecipe,
        meter: Meter,
    ) -> tuple[Tensor, Tensor]:
        """Return the weight (outputs, D) and the bias that score `features` (N, places, D).

        A picture's score is the mean of its k best places. Over the first half of training k falls
        to a few, so that the classifier settles on the places that tell most. Batches hold every
        class equally often.
        """
        mean, whitening = _whitening(features, self.floor)
        weight, bias = (
            mean.new_zeros(n, requires_grad=True) for n in ((outputs, len(mean)), outputs)
        )
        chances, updates, places = balancing(targets), recipe.head_updates, features.shape[1]
        fewest = min(BEST_PLACES, places)
        most = max(fewest, places * FIRST_SHARE)

        def loss_at(update: int) -> Tensor:
            best = round(fewest * (most / fewest) ** max(0, 1 - 2 * update / updates))
            rows, directions = (
                torch.multinomial(chances, recipe.batch_size, True),
                weight @ whitening.T,
            )
            pooled = _best_features(features, rows, directions.detach(), best)
            logits = ((pooled - mean) * directions).sum(dim=2) + bias
            return (
                criterion(logits, targets[rows].to(logits.device)).mean()
                + self.ridge * weight.square().sum()
            )

        optimizer = torch.optim.Adam([weight, bias])
        meter.descend(
            self.name,
            optimizer,
            lambda done: self.rate * (1 - done),
            updates,
            recipe.batch_size,
            loss_at,
        )
        directions = (weight @ whitening.T).detach()
        return directions, bias.detach() - directions @ mean


def balancing(labels: Tensor) -> Tensor:
    """Return weights (N,) that sum to 1, and under which every class counts the same."""
    weights = 1 / torch.bincount(labels)[labels]
    return weights / weights.sum()


def _best_features(features: Tensor, rows: Tensor, directions: Tensor, count: int) -> Tensor:
    """Return each output's mean features (rows, outputs, D) over its `count` best places."""
    found = []
    for part in rows.split(max(1, 2**19 // features[0].numel())):  # A part stays in the cache.
        own = features[part].to(directions)
        best = (directions @ own.mT).topk(count, sorted=False).indices
        chosen = own.new_zeros(*best.shape[:2], own.shape[1]).scatter_(2, best, 1 / count)
        found.append(chosen @ own)
    return torch.cat(found)


def _whitening(features: Tensor, floor: float) -> tuple[Tensor, Tensor]:
    """Return the features' mean, and the matrix that whitens them after centring."""
    rows, places = (torch.randint(n, (WHITENING_SAMPLES,)) for n in features.shape[:2])
    sample = features[rows, places].float()
    mean, deviation = sample.mean(dim=0), sample.std(dim=0)
    deviation = deviation + 1e-3 * deviation.mean() + 1e-12
    values, vectors = torch.linalg.eigh(torch.cov(((sample - mean) / deviation).T))
    return mean, vectors / (values.clamp(min=0) + floor).sqrt() / deviation[:, None]
