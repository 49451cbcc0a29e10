"""Whether looking paid, for an agent whose overview gives an answer of its own."""

from typing import Any

import numpy as np

import eva_gym
from eva_agents.core.agent import Agent
from eva_gym.basics.arrays import derangement
from eva_gym.evaluation.statistics import balanced_paired_interval, balanced_share, paired_interval

Outcomes = dict[str, np.ndarray]  # the `labels`, and for each way of answering whether it was right


def looking_outcomes(agent: Agent, envs: Any, own: eva_gym.Rollouts) -> Outcomes:
    """`own` are the agent's rollouts on `envs`, with their traces."""
    donors = derangement(len(own.labels), np.random.default_rng(0))
    swapped = eva_gym.evaluate(agent, envs, fixations=own.fixations[donors], indices=own.indices)
    return {
        "labels": own.labels,
        "overview": own.traces["glance"][:, 0].argmax(axis=1) == own.labels,
        "agent": own.right,
        "swapped": swapped.right,
    }


def has_verdict(rollouts: eva_gym.Rollouts) -> bool:
    return "glance" in rollouts.traces and min(rollouts.fixations.shape[:2]) > 1


def looking_verdict(outcomes: Outcomes) -> dict[str, Any]:
    """Return each way's accuracies, and the agent's lead over it with paired 95% intervals."""
    labels, own = outcomes["labels"], outcomes["agent"]
    ways = {"majority": labels == np.bincount(labels).argmax()} | outcomes
    del ways["labels"]
    found: dict[str, Any] = {}
    for name, right in ways.items():
        accuracy, balanced = float(right.mean()), balanced_share(right, labels)
        found[name] = {"accuracy": accuracy, "balanced_accuracy": balanced}
        if name != "agent":
            found[name] |= {
                "lead": float(own.mean()) - accuracy,
                "lead_interval": paired_interval(own, right),
                "balanced_lead": balanced_share(own, labels) - balanced,
                "balanced_lead_interval": balanced_paired_interval(own, right, labels),
            }
    return found
