"""The default training loss: equations 16 to 18 of the EVA paper."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from eva_agents.core.episodes import Episodes, Tensors
from eva_agents.core.recipe import Recipe

# The reward carries the same information as the gains, with more noise. At a weight of 1, that
# noise lowers the accuracy of train/custom_agent.py from 81% to 55% after two epochs.
USUAL_REWARD_WEIGHT = 0.1


def loss_terms(episodes: Episodes, recipe: Recipe) -> Tensors:
    """Return the terms whose sum is the loss. Each is a scalar, averaged over the batch."""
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
    """Return the weighted cross-entropy of logits (T, N, classes). Equal weights give eq. 17."""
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
    """Return equation 16, the baseline's loss and the entropy bonus. Both inputs are (T - 1, N)."""
    steps, moved = episodes.steps[:-1], episodes.active[1:]  # the last action's move has no effect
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
    """Train the stop by backward induction, as in Longstaff and Schwartz (2001).

    Training episodes never stop, so each step has two known outcomes: answering now, and going on
    under the current rule. The better one is the target, weighted by their difference.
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
    """Train the stop by REINFORCE, for rewards that cannot be computed from the labels."""
    returns, active = _rewards_to_go(episodes), episodes.active[:-1]
    means = (returns * active).sum(dim=1) / active.sum(dim=1).clamp(min=1)
    return -((returns - means[:, None]) * active * log_probs).sum(dim=0).mean()


def _rewards_to_go(episodes: Episodes) -> Tensor:
    return episodes.rewards.flip(0).cumsum(dim=0).flip(0)[:-1]


@torch.no_grad()
def returns(logits: Tensor, episodes: Episodes, recipe: Recipe) -> Tensor:
    """Return the credit (T - 1, N) for each chosen fixation.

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
