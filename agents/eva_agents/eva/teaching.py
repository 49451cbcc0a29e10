"""What teaches a score map, and the evidence of single glimpses, in place of REINFORCE.

One reward an episode says almost nothing about thousands of places. So the map is regressed on
what each place is worth: whether a box lies there, or how much a glimpse of it told.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional

from eva_agents.core.episodes import Episodes, Tensors
from eva_agents.core.recipe import Recipe
from eva_agents.parts.places import focal_loss, heat_map, worths_of
from eva_agents.parts.score_map import axes_of
from eva_agents.parts.zoom import zoom_loss

# A glimpse shows a box whose centre is this near to its focus, and misses one that is this far, in
# radii of the box. In between it is not taught.
NEAR, FAR = 0.5, 1.0
UNTAUGHT = -100


def from_boxes(episodes: Episodes, recipe: Recipe) -> Tensors:
    """The map learns where boxes are, and each glimpse the class of the box that it is on."""
    states, boxes = [step.state for step in episodes.steps], episodes.boxes
    assert boxes is not None
    locations = _stacked(episodes.observations, "location")
    radii = states[0]["radius"].tile(2)[:, None]
    corners = (boxes[..., :4] - locations.tile(2)[:, :, None]) / radii
    # (T·N, K, 5), in the coordinates of each glimpse's fovea
    seen = torch.cat([corners, boxes[..., 4:].expand(len(states), -1, -1, -1)], 3).flatten(0, 1)
    evidence = _stacked(states, "evidence")  # (T, N, classes): logits against showing nothing
    terms, focus = {}, None
    if "guesses" in states[0]:
        focus, guesses = (_stacked(states, name).flatten(0, 1) for name in ("focus", "guesses"))
        fovea = episodes.observations[0]["fovea"].shape[-1]
        terms["zoom"] = zoom_loss(guesses, seen, fovea) / len(boxes)
    shown = _shown(seen, focus, nothing=evidence.shape[2]).view(len(states), -1)
    terms["evidence"] = _cross_entropy(functional.pad(evidence, (0, 1)), shown, recipe)
    if len(states) > 1:
        heat = heat_map(axes_of(states[0]), boxes, worths_of(boxes))[:, 0]
        worth = _stacked(states[:-1], "worth")
        unseen = (1 - _stacked(states[:-1], "visited")).clamp(min=0)
        terms["map"] = (unseen * focal_loss(worth, heat.expand_as(worth))).sum(dim=(2, 3)).mean()
    return terms


def from_labels(episodes: Episodes, recipe: Recipe) -> Tensors:
    """Each glimpse learns the image's label, and its place the information that it gave."""
    states = [step.state for step in episodes.steps]
    evidence = _stacked(states, "evidence")
    labels = episodes.labels.expand(len(states), -1)
    terms = {"evidence": _cross_entropy(evidence, labels, recipe)}
    if len(states) > 1:
        # The divergence from the mean belief is the gain in log p(label), without its noise.
        beliefs = evidence.detach().softmax(dim=2)
        ratios = beliefs / beliefs.mean(dim=(0, 1)).clamp(min=1e-12)
        gains = torch.xlogy(beliefs, ratios).sum(dim=2) / math.log(max(beliefs.shape[2], 2))
        moves = [seen["location"] for seen in episodes.observations[1:]]
        expected = torch.stack(list(map(_worth_at, states[:-1], moves)))
        terms["map"] = functional.binary_cross_entropy_with_logits(expected, gains[1:].clamp(0, 1))
    return terms


def _shown(boxes: Tensor, focus: Tensor | None, nothing: int) -> Tensor:
    """(N,): the class that each glimpse shows. Without a `focus` (N, 2), all the fovea is read."""
    low, high = boxes[..., :4].chunk(2, dim=2)
    offsets, radii = (low + high) / 2, (high - low) / 2
    relative = offsets / radii.clamp(min=1) if focus is None else (offsets - focus[:, None]) / radii
    distances = torch.where(boxes[..., 4] >= 0, relative.abs().amax(dim=2), math.inf)
    distance, nearest = distances.min(dim=1)
    kinds = boxes[..., 4].nan_to_num().long().gather(1, nearest[:, None])[:, 0]
    return torch.where(distance <= NEAR, kinds, torch.where(distance < FAR, UNTAUGHT, nothing))


def _worth_at(state: Tensors, locations: Tensor) -> Tensor:
    xs, ys = axes_of(state)
    column, row = (
        (a - x).abs().argmin(dim=1) for a, x in zip((xs, ys), locations.split(1, 1), strict=True)
    )
    return state["worth"][torch.arange(len(row), device=row.device), row, column]


def _cross_entropy(logits: Tensor, targets: Tensor, recipe: Recipe) -> Tensor:
    """Summed over the glimpses (T, N)."""
    how = {"ignore_index": UNTAUGHT, "label_smoothing": recipe.label_smoothing, "reduction": "sum"}
    total = functional.cross_entropy(logits.flatten(0, 1), targets.flatten(), **how)  # type: ignore[arg-type]
    return total / targets.shape[1]


def _stacked(entries: list[Tensors], name: str) -> Tensor:
    return torch.stack([each[name] for each in entries]).float()
