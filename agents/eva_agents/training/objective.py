"""The training loss: equations 16 to 18 of the EVA paper."""

import torch
from torch import Tensor
from torch.nn import functional

from eva_agents.agent import Tensors
from eva_agents.recipe import Recipe
from eva_agents.training.episodes import Episodes


def loss_terms(episodes: Episodes, recipe: Recipe) -> Tensors:
    """Scalars, each a mean over the batch, whose sum is the loss."""
    steps, labels = episodes.steps, episodes.labels
    logits = torch.stack([step.logits for step in steps]).float()  # (T, N, classes)
    terms = {"cross_entropy": cross_entropy(logits, labels, recipe)}
    if auxiliary := [step.auxiliary_logits for step in steps if step.auxiliary_logits is not None]:
        terms["auxiliary"] = cross_entropy(torch.stack(auxiliary).float(), labels, recipe)
    if episodes.log_probs:
        baselines = torch.stack([step.baseline.reshape(len(labels)) for step in steps[:-1]])
        returns = episodes.rewards if recipe.signal == "reward" else gains(logits, labels, recipe)
        if recipe.baseline == "batch":
            baselines = returns.mean(dim=-1, keepdim=True).expand_as(baselines)
        advantages = returns - baselines  # (T - 1, N)
        scores = advantages.detach() * torch.stack(episodes.log_probs)
        terms["reinforce"] = -recipe.policy_weight * scores.sum(dim=0).mean()  # (16)
        terms["baseline"] = advantages.square().mean()
        if recipe.entropy:
            entropies = torch.stack([step.fixation.entropy().sum() for step in steps[:-1]])
            terms["entropy"] = (
                -recipe.policy_weight * recipe.entropy * entropies.sum() / len(labels)
            )
    for name in steps[0].losses:
        own = torch.stack([step.losses[name] for step in steps]).mean()
        terms[name] = own + terms.get(name, 0)
    return terms


def cross_entropy(logits: Tensor, labels: Tensor, recipe: Recipe) -> Tensor:
    """Equation 17, which is the case of equal weights, for logits (T, N, classes)."""
    glimpses = len(logits)
    each = functional.cross_entropy(
        logits.flatten(0, 1),
        labels.repeat(glimpses),
        reduction="none",
        label_smoothing=recipe.label_smoothing,
    )
    by_glimpse = each.view(glimpses, -1).mean(dim=1)
    if recipe.step_weights == "rising":
        numbers = torch.arange(1, glimpses + 1, device=logits.device)
        return (by_glimpse * numbers).sum() / numbers.sum()
    return by_glimpse.sum() if recipe.step_weights == "equal" else by_glimpse[-1]


@torch.no_grad()
def gains(logits: Tensor, labels: Tensor, recipe: Recipe) -> Tensor:
    """(T - 1, N): for each chosen fixation, the discounted rises in log p(label) that followed."""
    belief = logits.log_softmax(dim=2)[:, torch.arange(len(labels), device=labels.device), labels]
    returns = belief.diff(dim=0)
    for glimpse in reversed(range(len(returns) - 1)):
        returns[glimpse] += recipe.discount * returns[glimpse + 1]
    return returns
