"""The default training loss: equations 16 to 18 of the EVA paper."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from eva_agents.core.episodes import Episodes, Tensors
from eva_agents.core.recipe import Recipe

# Being right tells what the gains tell, with more noise. At a weight of 1, that noise takes the
# agent of train/custom_agent.py from 81% to 55% after two epochs.
USUAL_REWARD_WEIGHT = 0.1


def loss_terms(episodes: Episodes, recipe: Recipe) -> Tensors:
    """Scalars, each a mean over the batch, whose sum is the loss."""
    steps = episodes.steps
    logits = torch.stack([step.logits for step in steps]).float()  # (T, N, classes)
    has_classes = logits.shape[2] > 0
    terms = {"cross_entropy": cross_entropy(logits, episodes, recipe)} if has_classes else {}
    if auxiliary := [step.auxiliary_logits for step in steps if step.auxiliary_logits is not None]:
        terms["auxiliary"] = cross_entropy(torch.stack(auxiliary).float(), episodes, recipe)
    if episodes.log_probs is not None:
        terms |= reinforce(episodes.log_probs, returns(logits, episodes, recipe), episodes, recipe)
    if episodes.stop_log_probs is not None:
        terms["stop"] = sampled_stopping(episodes.stop_log_probs, episodes)
    elif len(steps) > 1 and steps[0].stop is not None and not episodes.stop_is_taught:
        terms["stop"] = stopping(episodes)
    for name in steps[0].losses:
        own = torch.stack([step.losses[name] for step in steps]).mean()
        terms[name] = own + terms.get(name, 0)
    return terms


def cross_entropy(logits: Tensor, episodes: Episodes, recipe: Recipe) -> Tensor:
    """Equation 17, which is the case of equal weights, for logits (T, N, classes)."""
    glimpses = len(logits)
    each = functional.cross_entropy(
        logits.flatten(0, 1),
        episodes.labels.repeat(glimpses),
        reduction="none",
        label_smoothing=recipe.label_smoothing,
    )
    weights = (episodes.last if recipe.step_weights == "last" else episodes.active)[-glimpses:]
    if recipe.step_weights == "rising":
        weights = weights * torch.arange(1, glimpses + 1, device=logits.device)[:, None]
        weights = weights / weights.sum(dim=0).clamp(min=1)
    return (weights * each.view(glimpses, -1)).sum(dim=0).mean()


def reinforce(log_probs: Tensor, returns: Tensor, episodes: Episodes, recipe: Recipe) -> Tensors:
    """Equation 16, its baseline's error and the entropy's reward. Both tensors are (T - 1, N)."""
    steps, moved = episodes.steps[:-1], episodes.active[1:]  # a last action's move goes nowhere
    count = moved.shape[1]
    if recipe.baseline == "batch":
        baselines = ((returns * moved).sum(dim=1) / moved.sum(dim=1).clamp(min=1))[:, None]
    else:
        baselines = torch.stack([step.baseline.reshape(count) for step in steps])
    advantages = (returns - baselines) * moved
    terms = {
        "reinforce": -recipe.policy_weight * (advantages.detach() * log_probs).sum() / count,
        "baseline": advantages.square().sum() / moved.sum().clamp(min=1),
    }
    if recipe.ent_coef:
        entropies = torch.stack([step.fixation.entropy().reshape(count, -1) for step in steps])
        bonus = (entropies.sum(dim=2) * moved).sum() / count
        terms["entropy"] = -recipe.policy_weight * recipe.ent_coef * bonus
    return terms


def stopping(episodes: Episodes) -> Tensor:
    """Optimal stopping by backward induction, as in Longstaff and Schwartz (2001).

    Training episodes never stop, so at each step both outcomes are known: that of answering now,
    and that of going on under the present rule. The better is the target, weighted by its lead.
    """
    assert episodes.right is not None
    right = episodes.right.float()
    value, total = right[-1], right.new_zeros(())
    for number in reversed(range(len(right) - 1)):
        stop: Any = episodes.steps[number].stop
        stop, going_on = stop.float().flatten(), value - episodes.glimpse_cost
        lead = (right[number] - going_on) * episodes.active[number + 1]
        total = total + (lead.abs() * functional.softplus(-lead.sign() * stop)).mean()
        value = torch.where((stop > 0) | ~episodes.active[number + 1], right[number], going_on)
    return total


def sampled_stopping(log_probs: Tensor, episodes: Episodes) -> Tensor:
    """REINFORCE for the stop, where only the environment knows what stopping would have paid."""
    returns, active = _rewards_to_go(episodes), episodes.active[:-1]
    means = (returns * active).sum(dim=1) / active.sum(dim=1).clamp(min=1)
    return -((returns - means[:, None]) * active * log_probs).sum(dim=0).mean()


def _rewards_to_go(episodes: Episodes) -> Tensor:
    return episodes.rewards.flip(0).cumsum(dim=0).flip(0)[:-1]


@torch.no_grad()
def returns(logits: Tensor, episodes: Episodes, recipe: Recipe) -> Tensor:
    """(T - 1, N): what each chosen fixation is credited with.

    That is the sum of the rewards from its step on. When the signal is gain, the discounted rises
    in log p(label) are added to it as shaping.
    """
    rewards_to_go = _rewards_to_go(episodes)
    if recipe.signal == "reward" or not logits.shape[2]:
        return rewards_to_go
    labels = episodes.labels
    belief = logits.log_softmax(dim=2)[:, torch.arange(len(labels), device=labels.device), labels]
    gains = belief.diff(dim=0)
    if not recipe.final_reward:
        gains, rewards_to_go = gains + episodes.rewards[:-1], torch.zeros_like(gains)
    gains = gains * episodes.active[1:]
    for glimpse in reversed(range(len(gains) - 1)):
        gains[glimpse] += recipe.gamma * gains[glimpse + 1]
    weight = recipe.reward_weight or (1 if episodes.reward_is_changed else USUAL_REWARD_WEIGHT)
    return weight * rewards_to_go + gains
