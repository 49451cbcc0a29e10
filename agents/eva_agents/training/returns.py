"""What REINFORCE credits each fixation with. The environment's own reward stays terminal."""

import torch
from torch import Tensor

from eva_agents.agent import Spec
from eva_agents.recipe import Recipe
from eva_agents.training.episodes import Episodes

PROBES = 16  # coverage is measured at this many points across and down the image


@torch.no_grad()
def returns(episodes: Episodes, logits: Tensor, recipe: Recipe, spec: Spec) -> Tensor:
    """(T - 1, N), for the fixations that the policy chose. `logits` is (T, N, classes)."""
    labels = episodes.labels
    belief = logits.log_softmax(dim=2)[:, torch.arange(len(labels), device=labels.device), labels]
    gains = belief.diff(dim=0) if recipe.signal == "gain" else torch.zeros_like(belief[1:])
    if recipe.coverage_bonus:
        gains += recipe.coverage_bonus * coverage(episodes.locations, spec).diff(dim=0)
    for glimpse in reversed(range(len(gains) - 1)):
        gains[glimpse] += recipe.discount * gains[glimpse + 1]
    return gains + episodes.rewards if recipe.signal == "reward" else gains


def coverage(locations: Tensor, spec: Spec) -> Tensor:
    """(T, N): the share of the image seen after each of `locations`, averaged over the scales."""
    probes = (2 * torch.arange(PROBES, device=locations.device) + 1) / PROBES - 1
    across, down = (locations[..., None] - probes).abs().unbind(dim=2)  # each (T, N, PROBES)
    (height, width), shares = spec.image_size, []
    for side in spec.retina.sides:
        seen = (down < side / height)[..., :, None] & (across < side / width)[..., None, :]
        for glimpse in range(1, len(seen)):
            seen[glimpse] |= seen[glimpse - 1]
        shares.append(seen.flatten(2).float().mean(dim=2))
    return torch.stack(shares).mean(dim=0)
