"""Heads that read a class from each single glimpse, and add the pooled evidence to the answer."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from eva_agents.core.episodes import Episodes, Tensors
from eva_agents.core.recipe import Recipe
from eva_agents.core.spec import Spec
from eva_agents.parts.interfaces import Head
from eva_agents.parts.layers import zeros
from eva_agents.parts.places import boxes_in_fovea

# A glimpse shows a box if its focus is within NEAR of the box's centre, and misses it beyond FAR,
# both in radii of the box. Glimpses in between are ignored by the loss.
NEAR, FAR = 0.5, 1.0
UNTAUGHT = -100


class Evidence(Head, nn.Linear):  # type: ignore[misc]
    """A head whose state has the last glimpse's `evidence` and the `pooled` evidence."""

    def __init__(self, features: int, spec: Spec) -> None:
        super().__init__(features, len(spec.classes))
        self.spec = spec

    def initial_state(self, observation: Tensors) -> Tensors:
        return zeros(observation, evidence=self.out_features, pooled=self.out_features)

    def read(self, glimpse: Tensors) -> Tensor:
        return functional.linear(glimpse["features"], self.weight, self.bias)


class EvidenceFromLabels(Evidence):
    """A head that learns the image's label from each glimpse, and sums the evidence."""

    def forward(self, logits: Tensor, glimpse: Tensors, state: Tensors) -> tuple[Tensor, Tensors]:  # type: ignore[override]
        evidence = self.read(glimpse)
        pooled = state["pooled"] + evidence
        return logits + pooled, {"evidence": evidence, "pooled": pooled}

    def loss_terms(self, episodes: Episodes, recipe: Recipe) -> Tensors:
        labels = episodes.labels.expand(len(episodes.steps), -1)
        return {"evidence": _cross_entropy(episodes.stacked("evidence"), labels, recipe)}


class EvidenceFromBoxes(Evidence):
    """A head that learns the class of the box in each glimpse, and keeps the strongest evidence."""

    needs_boxes = True

    def forward(self, logits: Tensor, glimpse: Tensors, state: Tensors) -> tuple[Tensor, Tensors]:  # type: ignore[override]
        evidence = self.read(glimpse)
        pooled = torch.maximum(state["pooled"], evidence)
        # Boxes teach the evidence better than a scene's label can, so it gets no gradient here.
        return logits + pooled.detach(), {"evidence": evidence, "pooled": pooled}

    def loss_terms(self, episodes: Episodes, recipe: Recipe) -> Tensors:
        evidence = episodes.stacked("evidence")  # (T, N, classes): logits against showing nothing
        has_zoom = "focus" in episodes.steps[0].state
        focus = episodes.stacked("focus").flatten(0, 1) if has_zoom else None
        shown = class_shown(boxes_in_fovea(episodes, self.spec), focus, nothing=self.out_features)
        logits = functional.pad(evidence, (0, 1))
        return {"evidence": _cross_entropy(logits, shown.view(len(evidence), -1), recipe)}


def class_shown(boxes: Tensor, focus: Tensor | None, nothing: int) -> Tensor:
    """Return the class (N,) that each glimpse shows, given `boxes` in its fovea's coordinates.

    Without a `focus` (N, 2), the whole fovea is read.
    """
    low, high = boxes[..., :4].chunk(2, dim=2)
    offsets, radii = (low + high) / 2, (high - low) / 2
    relative = offsets / radii.clamp(min=1) if focus is None else (offsets - focus[:, None]) / radii
    distances = torch.where(boxes[..., 4] >= 0, relative.abs().amax(dim=2), math.inf)
    distance, nearest = distances.min(dim=1)
    kinds = boxes[..., 4].nan_to_num().long().gather(1, nearest[:, None])[:, 0]
    return torch.where(distance <= NEAR, kinds, torch.where(distance < FAR, UNTAUGHT, nothing))


def _cross_entropy(logits: Tensor, targets: Tensor, recipe: Recipe) -> Tensor:
    """Return the cross-entropy for targets (T, N), summed over glimpses and averaged over N."""
    how = {"ignore_index": UNTAUGHT, "label_smoothing": recipe.label_smoothing, "reduction": "sum"}
    total = functional.cross_entropy(logits.flatten(0, 1), targets.flatten(), **how)  # type: ignore[arg-type]
    return total / targets.shape[1]
