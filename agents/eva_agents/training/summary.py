"""What a finished run records of its agent: accuracy, size and the cost of using it."""

import time
from typing import Any

import numpy as np

import eva_gym
from eva_agents.core.agent import Agent
from eva_agents.core.flops import flops_by_glimpse, parameter_count
from eva_agents.training.verdict import (
    has_verdict,
    learning_measures,
    looking_outcomes,
    looking_verdict,
)
from eva_gym.envs.core import core_of
from eva_gym.evaluation.controls import measures


def summarize(agent: Agent, envs: Any | None, indices: Any, space: Any) -> dict[str, Any]:
    """Measure an agent's size and cost, and its accuracy on `envs` if there are any."""
    flops = np.array(flops_by_glimpse(agent, space))
    summary: dict[str, Any] = {"parameters": parameter_count(agent)}
    summary["inference_flops"] = float(flops[-1])
    if envs is not None:
        started = time.perf_counter()
        how: dict[str, Any] = {
            "deterministic": agent.deterministic,
            "traces": agent.traces_evidence,
        }
        rollouts = eva_gym.evaluate(agent, envs, indices=indices, **how)
        summary["inference_ms"] = 1000 * (time.perf_counter() - started) / len(rollouts.labels)
        summary["accuracy_by_glimpse"] = rollouts.accuracy_by_glimpse.tolist()
        summary |= learning_measures(agent, rollouts)
        if has_verdict(rollouts):
            summary["looking"] = looking_verdict(looking_outcomes(agent, envs, rollouts))
        if agent.spec.stop:
            summary["mean_glimpses"] = float(rollouts.lengths.mean())
            summary["inference_flops"] = float(flops[rollouts.lengths - 1].mean())
        if core_of(envs).catalog.is_search:
            summary["search"] = eva_gym.search_results(rollouts, core_of(envs).source)
        elif part := measures(rollouts).get("with_object"):
            summary["with_object"] = part
    return summary
