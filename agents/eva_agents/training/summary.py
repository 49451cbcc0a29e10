"""What a finished run records of its agent: accuracy, size and the cost of using it."""

import time
from typing import Any

import numpy as np

import eva_gym
from eva_agents.core.agent import Agent
from eva_agents.core.flops import flops_by_glimpse, parameter_count
from eva_agents.training.verdict import has_verdict, looking_outcomes, looking_verdict
from eva_gym.envs.core import core_of
from eva_gym.evaluation.controls import measures
from eva_gym.evaluation.learning import class_measures, stares


def summarize(agent: Agent, envs: Any | None, indices: Any, space: Any) -> dict[str, Any]:
    """Accuracies are those on `envs`, if there are any. `space` is that of an observation."""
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


def learning_measures(agent: Agent, rollouts: eva_gym.Rollouts) -> dict[str, Any]:
    """The measures by class, and `stares`, which is None for an agent that is not meant to look."""
    is_control = agent.fixations != "learned"
    # A whole-image agent asks for one glimpse, and stays where it is if it is given more.
    needs_one_glimpse = 1 in (agent.spec.glimpses, agent.default_sensing.get("glimpses"))
    fovea_holds_image = agent.spec.fovea >= rollouts.image_sizes.max()
    is_exempt = is_control or needs_one_glimpse or fovea_holds_image
    staring = None if is_exempt else stares(rollouts, agent.spec.fovea)
    return (class_measures(rollouts) if rollouts.classes else {}) | {"stares": staring}
