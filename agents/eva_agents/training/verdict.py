"""Judge whether an agent has learned the classes, and whether its glimpses helped."""

from typing import Any

import numpy as np

import eva_gym
from eva_agents.core.agent import Agent
from eva_gym.basics.arrays import derangement
from eva_gym.evaluation.learning import class_measures, stares
from eva_gym.evaluation.statistics import balanced_paired_interval, balanced_share, paired_interval

Outcomes = dict[str, np.ndarray]  # the `labels`, and for each way of answering whether it was right


def learning_measures(agent: Agent, rollouts: eva_gym.Rollouts) -> dict[str, Any]:
    """Return the measures by class, and `stares`, which is None if the agent need not move."""
    is_control = agent.fixations != "learned"
    # A whole-image agent asks for one glimpse, and stays where it is if it is given more.
    needs_one_glimpse = 1 in (agent.spec.glimpses, agent.default_sensing.get("glimpses"))
    fovea_holds_image = agent.spec.fovea >= rollouts.image_sizes.max()
    is_exempt = is_control or needs_one_glimpse or fovea_holds_image
    staring = None if is_exempt else stares(rollouts, agent.spec.fovea)
    return (class_measures(rollouts) if rollouts.classes else {}) | {"stares": staring}


def looking_outcomes(agent: Agent, envs: Any, own: eva_gym.Rollouts) -> Outcomes:
    """Return which images each way of answering gets right. `own` must have traces."""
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
